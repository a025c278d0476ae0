"""`Recipe`, a set of `fairseq-train` flags that the user's flags override, and flag parsing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import regex

Flags = Mapping[str, Any]
"""A mapping from flag names to values. A flag that takes no value maps to True."""

_FLAG_PATTERN = regex.compile(
    r"(?P<name>--[a-z][\w-]*|-[ast])(?:=(?P<value>.*))?|(?P<name>-[ast])(?P<value>.+)", regex.DOTALL
)
_FLAG_ALIASES = {
    "-a": "--arch",
    "-s": "--source-lang",
    "-t": "--target-lang",
    "--max-sentences": "--batch-size",
    "--max-sentences-valid": "--batch-size-valid",
}
_CONFLICTING_FLAGS = {
    "--max-epoch": "--max-update",
    "--max-update": "--max-epoch",
    "--max-tokens": "--batch-size",
    "--batch-size": "--max-tokens",
    "--max-tokens-valid": "--batch-size-valid",
    "--batch-size-valid": "--max-tokens-valid",
    "--no-epoch-checkpoints": "--keep-last-epochs",
}
"""A mapping from a recipe flag to the user flag whose effect it would limit or cancel."""


def parse_flags(arguments: Sequence[str]) -> dict[str, Any]:
    """Map each flag in `arguments` to its last value as a string, or to True if it has none."""
    flags: dict[str, Any] = {}
    name = None
    for argument in arguments:
        if match := _FLAG_PATTERN.fullmatch(argument):
            name = _FLAG_ALIASES.get(match["name"], match["name"])
            flags[name] = match["value"] or True
        elif name and flags[name] is True:
            flags[name] = argument
    return flags


def flags_to_arguments(flags: Flags) -> list[str]:
    arguments = []
    for name, value in flags.items():
        arguments += [name] if value is True else [name, str(value)]
    return arguments


def _negate_flag(name: str) -> str:
    """Convert ``--name`` to ``--no-name``, and ``--no-name`` to ``--name``."""
    return "--" + name[5:] if name.startswith("--no-") else "--no-" + name[2:]


@dataclass(frozen=True)
class Recipe:
    """Groups of `fairseq-train` flags.

    In each group except `other_flags`, the first flag selects a component, such as
    ``--optimizer adamw``, and the remaining flags configure that component.
    """

    arch: Flags
    criterion: Flags
    optimizer: Flags
    lr_scheduler: Flags
    validation: Flags
    other_flags: Flags = field(default_factory=dict)

    def set_flags(self, flags: Flags) -> Self:
        """Return a copy with the values of `flags`. New flags are appended to `other_flags`."""
        groups = {
            group_name: {name: flags.get(name, value) for name, value in group.items()}
            for group_name, group in vars(self).items()
        }
        existing_names = {name for group in groups.values() for name in group}
        groups["other_flags"] |= {
            name: value for name, value in flags.items() if name not in existing_names
        }
        return replace(self, **groups)

    def remove_flags(self, *names: str) -> Self:
        """Return a copy without the flags in `names`."""
        groups = {
            group_name: {name: value for name, value in group.items() if name not in names}
            for group_name, group in vars(self).items()
        }
        return replace(self, **groups)

    def resolve_flags(self, user_flags: Flags) -> dict[str, Any]:
        """Return the recipe's flags that `user_flags` neither set, negate nor conflict with.

        If the user selects a different component, the whole group of that component is omitted.
        """
        recipe_flags: dict[str, Any] = {}
        for group in self.arch, self.criterion, self.optimizer, self.lr_scheduler, self.validation:
            selector = next(iter(group), None)
            if selector and user_flags.get(selector, group[selector]) == group[selector]:
                recipe_flags |= group
        return {
            name: value
            for name, value in (recipe_flags | dict(self.other_flags)).items()
            if user_flags.keys().isdisjoint(
                (name, _negate_flag(name), _CONFLICTING_FLAGS.get(name))
            )
        }
