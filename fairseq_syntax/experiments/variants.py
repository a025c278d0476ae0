"""The TOML files that list the model variants for `ablate` to compare."""

import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines

PAPER_VARIANTS_PATH = Path(__file__).with_name("table7.toml")

_DEFAULT_CONFIG: dict[str, Any] = {"recipe": "default", "flags": "", "beam": 5}
_TYPE_BY_KEY: dict[str, Any] = {"recipe": str, "flags": str, "beam": int, "reported": int | float}


class Variant(NamedTuple):
    """A model configuration. `reported_score` is a published BLEU, shown next to the results."""

    name: str
    recipe: str
    flags: list[str]
    beam_size: int
    reported_score: float | None


def _validate_table(table: Any, error_prefix: str) -> dict[str, Any]:
    """Check the keys and types of a TOML table and return it. Any other value means `flags`."""
    table = table if isinstance(table, dict) else {"flags": table}
    for key, value in table.items():
        if key not in _TYPE_BY_KEY:
            raise ValueError(
                f"{error_prefix}unknown key {key!r}; the keys are {', '.join(_TYPE_BY_KEY)}"
            )
        if not isinstance(value, _TYPE_BY_KEY[key]):
            raise ValueError(f"{error_prefix}the value {value!r} has the wrong type for {key}")
    return table


def _parse_variant(name: str, table: Any, shared_config: dict[str, Any]) -> Variant:
    """Merge `table` into `shared_config`. Its flags are appended, and its other values override."""
    table = _validate_table(table, f"variant {name!r}: ")
    flags = shlex.split(f"{shared_config['flags']} {table.get('flags', '')}")
    config = shared_config | table
    return Variant(name, config["recipe"], flags, config["beam"], config.get("reported"))


@dataclass(frozen=True)
class VariantSet:
    """The variants and seeds of an ablation. The first variant is the baseline."""

    variants: list[Variant]
    seeds: list[int]

    @classmethod
    def read(cls, path: Path) -> Self:
        text = "\n".join(read_lines(path))
        try:
            document = tomllib.loads(text)
            tables, seeds = document.pop("variants", None), document.pop("seeds", [1, 2, 3])
            if not (isinstance(tables, dict) and tables):
                raise ValueError("expected a table [variants], with each variant's flags")
            if not (isinstance(seeds, list) and seeds and all(type(seed) is int for seed in seeds)):
                raise ValueError("seeds must be a non-empty list of integers")
            shared_config = _DEFAULT_CONFIG | _validate_table(document, "")
            return cls(
                [_parse_variant(name, table, shared_config) for name, table in tables.items()],
                seeds,
            )
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
