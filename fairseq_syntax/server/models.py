"""The registry of loaded models, which selects the model for a language pair."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_syntax.api.converter import Converter
from fairseq_syntax.api.translator import Translator
from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, Manifest
from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.menksoft import (
    detect_language_script,
    has_mongolian,
    menksoft_to_unicode,
)
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.server.languages import AUTO, CODES, MONGOLIAN, NAMES
from fairseq_syntax.server.routes import (
    RequestOptions,
    Route,
    create_conversion_route,
    create_translation_route,
)
from fairseq_syntax.tables.word_pairs import read_corrections
from fairseq_syntax.text.scripts import (
    CHINESE,
    CYRILLIC,
    OTHER_SCRIPT,
    TRADITIONAL,
    detect_main_script,
    find_scripts,
)

# The invented words make a converter load the models for native words and for loanwords.
_WARMUP_TEXTS = {
    CHINESE: "你好",
    CYRILLIC: "сайн бабаб жолгумдах кревфонт",
    TRADITIONAL: from_latin("sayin babab jqlgvmdahv krEwfqnt"),
}


class ServerOptions(NamedTuple):
    """The flags of `translate` and `convert` that apply to every request."""

    glossary: Path | None = None
    memory: Sequence[Path] = ()
    corrections: Path | None = None
    mvs: bool = False


def load_routes(
    model_directories: Sequence[Path], options: ServerOptions, **load_options: Any
) -> dict[tuple[str, str], Route]:
    """Return the route of each (source script, target script). The first model for a pair wins."""
    converter_directories = [
        directory
        for directory in model_directories
        if (manifest := Manifest.read_optional(directory)) and manifest.task == CONVERSION_TASK
    ]
    if (options.corrections or options.mvs) and not converter_directories:
        raise InputError("--corrections and --mvs need a conversion model")
    if (options.glossary or options.memory) and converter_directories == list(model_directories):
        raise InputError("--glossary and --memory need a translation model")
    corrections = read_corrections(options.corrections) if options.corrections else []
    routes: dict[tuple[str, str], Route] = {}
    for directory in model_directories:
        if directory in converter_directories:
            converter = Converter.load(directory, **load_options)
            for script in sorted(converter.scripts):
                route = create_conversion_route(converter, script, corrections, options.mvs)
                routes.setdefault((OTHER_SCRIPT[script], script), route)
            continue
        translator = Translator.load(
            directory, converter=next(iter(converter_directories), None), **load_options
        )
        route = create_translation_route(
            translator, glossary=options.glossary, memory=options.memory
        )
        for script in sorted(translator.scripts):
            routes.setdefault(
                (script, CHINESE) if translator.has_chinese_target else (CHINESE, script), route
            )
    for (source, _), route in routes.items():  # This triggers lazy loading and compilation.
        route.get_batch_function(RequestOptions())([_WARMUP_TEXTS[source]])
    return routes


class ModelRegistry:
    def __init__(self, routes: dict[tuple[str, str], Route]) -> None:
        self._routes = routes

    def list_languages(self) -> list[dict[str, Any]]:
        """Return the response of `/languages`.

        It includes the code mn, which means either script, for clients without script subtags.
        """
        pairs = set(self._routes) | {
            (CHINESE, MONGOLIAN) if source == CHINESE else (MONGOLIAN, target)
            for source, target in self._routes
        }
        return [
            {
                "code": code,
                "name": NAMES[language],
                "targets": sorted(CODES[target] for source, target in pairs if source == language),
            }
            for language, code in CODES.items()
            if any(language in pair for pair in pairs)
        ]

    def _list_pairs(self, target: str) -> list[tuple[str, str]]:
        targets = list(OTHER_SCRIPT) if target == MONGOLIAN else [target]
        if pairs := [pair for pair in self._routes if pair[1] in targets]:
            return pairs
        raise InputError(f"no loaded model translates into {NAMES[target]}")

    def list_source_languages(self, source: str, target: str) -> list[str]:
        """Return the languages in which a file's source text may be, the preferred one first."""
        sources = [pair[0] for pair in self._list_pairs(target)] if source == AUTO else [source]
        return sorted({"Chinese" if s == CHINESE else "Mongolian" for s in sources}, reverse=True)

    def find_target_script(self, source: str, target: str) -> str | None:
        """Return the script of the output, or None if that depends on the text."""
        if target != MONGOLIAN:
            return target
        return next((pair[1] for pair in self._list_pairs(target) if pair[0] == source), None)

    def get_text_predicate(self, target: str) -> Callable[[str], bool]:
        """Return whether any model for `target` may change or flag a text."""
        routes = dict.fromkeys(self._routes[pair] for pair in self._list_pairs(target))
        return lambda text: has_mongolian(text) or any(r.accepts_text(text) for r in routes)

    def _detect_source(self, source: str, target: str, text: str) -> str | None:
        """Return the script of the part of `text` that is not yet in `target`, if there is one."""
        text, pairs = menksoft_to_unicode(text), self._list_pairs(target)
        if target == CHINESE:
            return detect_main_script(text)
        if source == CHINESE:
            return CHINESE
        scripts = find_scripts(text)
        if target == MONGOLIAN:  # the other script than the declared or the main one
            script = source if source in scripts else detect_main_script(text)
        else:
            script = OTHER_SCRIPT[target] if OTHER_SCRIPT[target] in scripts else None
        can_translate = any(pair[0] == CHINESE for pair in pairs)
        if source == AUTO and detect_language_script(text) == CHINESE:
            return CHINESE if can_translate or not script else script
        return script

    def find_route(self, source: str, target: str, text: str) -> Route | None:
        """Return the route that serves `text`, or None if `text` needs no model.

        The Mongolian script is detected from `text`, regardless of `source`.
        """
        pairs, script = self._list_pairs(target), self._detect_source(source, target, text)
        if script is None:  # A translator reports the words that it cannot read.
            return self._routes[pairs[0]] if target == CHINESE else None
        if route := next((self._routes[pair] for pair in pairs if pair[0] == script), None):
            return route
        raise InputError(
            f"the text is in {NAMES[script]}, and no loaded model translates that into "
            f"{NAMES[OTHER_SCRIPT.get(script, target) if target == MONGOLIAN else target]}"
        )

    def find_line_route(self, text_route: Route, line: str) -> Route:
        """Return the route for one `line` of a text, whose script may need another model."""
        if text_route.target_script != CHINESE:
            return text_route
        script = detect_main_script(menksoft_to_unicode(line))
        return self._routes.get((script or "", CHINESE), text_route)
