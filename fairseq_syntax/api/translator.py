"""`Translator`: translation of lines and documents, without the slow import of fairseq."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from fairseq_syntax.api.translation_job import DEFAULT_CHUNK_LINE_COUNT, TranslationJob
from fairseq_syntax.checkpoints.directory import require_same_vocabulary
from fairseq_syntax.checkpoints.manifest import TRANSLATION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import get_dictionary_path, select_checkpoint
from fairseq_syntax.checkpoints.serialization import read_checkpoint
from fairseq_syntax.documents.pipeline import FilePath, rewrite_file
from fairseq_syntax.documents.source import DEFAULT_SYSTEM, System
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import UTF_8, get_input_name
from fairseq_syntax.loading.search import load_search
from fairseq_syntax.runtime.progress import LineProgress
from fairseq_syntax.search.config import SearchFunction
from fairseq_syntax.text.scripts import OTHER_SCRIPT
from fairseq_syntax.translation.assembly import ScoredTranslation
from fairseq_syntax.translation.decoding import DecodingOptions
from fairseq_syntax.translation.glossary import Glossary, Terms
from fairseq_syntax.translation.memory import MemorySource, TranslationMemory
from fairseq_syntax.translation.model import ModelVocabularies, TranslationModel
from fairseq_syntax.translation.pipeline import Pipeline
from fairseq_syntax.translation.report import ReportCallback
from fairseq_syntax.translation.script_adapter import ConvertTexts, ScriptAdapter
lazy from fairseq_syntax.api.converter import Converter


def _find_ensemble_checkpoint(member_path: Path, model_directory: Path, manifest: Manifest) -> Path:
    """Return the checkpoint at `member_path`, after checking that it matches `model_directory`."""
    member_directory = member_path.parent if member_path.is_file() else member_path
    if Manifest.read(member_directory, "model", TRANSLATION_TASK).langs != manifest.langs:
        raise InputError(
            f"{member_directory} and {model_directory} translate in different directions"
        )
    hint = "an ensemble's models must be trained on one data directory"
    require_same_vocabulary(model_directory, member_directory, manifest, hint)
    require_same_vocabulary(member_directory, model_directory, manifest, hint)
    return member_path if member_path.is_file() else select_checkpoint(member_directory, None)


def _load_converter(directory: Path, **loading_options: Any) -> ConvertTexts:
    return Converter.load(directory, **loading_options).convert_plain_texts


class Translator:
    """A loaded model that translates Mongolian to Chinese, or Chinese to Mongolian.

    The output has exactly one line for each input line, in the same order.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    @classmethod
    def load(
        cls,
        model: FilePath,
        checkpoint: FilePath | None = None,
        device: str | None = None,
        precision: str = "auto",
        converter: FilePath | None = None,
        cuda_graphs: bool = False,
        ensemble: Sequence[FilePath] = (),
        plain_layers: bool = False,
    ) -> Self:
        """Load the model directory `model`, by default with its best checkpoint, on a GPU if any.

        `converter` is the directory of a conversion model, for input in the other Mongolian script.
        `ensemble` lists further model directories or checkpoints with the same vocabulary.
        `plain_layers` runs the PyTorch layers under fairseq's generator, without the kernels.
        """
        checkpoint, converter = (Path(path) if path else None for path in (checkpoint, converter))
        directory = Path(model)
        manifest = Manifest.read(directory, "model", TRANSLATION_TASK)
        vocabularies = ModelVocabularies.load(directory, manifest)
        checkpoint_paths = [select_checkpoint(directory, checkpoint)] + [
            _find_ensemble_checkpoint(Path(path), directory, manifest) for path in ensemble
        ]
        loaded_search = load_search(
            [read_checkpoint(path) for path in checkpoint_paths],
            [get_dictionary_path(directory, lang) for lang in manifest.langs],
            (len(vocabularies.source_vocabulary), len(vocabularies.target_vocabulary)),
            device,
            precision,
            cuda_graphs,
            plain_layers,
        )
        loaded_model = TranslationModel(manifest, *vocabularies, *loaded_search)
        load_converter = partial(
            _load_converter, device=device, precision=precision, cuda_graphs=cuda_graphs
        )
        adapter = ScriptAdapter(directory, loaded_model.direction, converter, load_converter)
        return cls(Pipeline(loaded_model, adapter))

    @classmethod
    def from_search(
        cls, search: SearchFunction, max_source_positions: int, directory: Path, manifest: Manifest
    ) -> Self:
        """Wrap `search`, whose models are already loaded and use the vocabulary in `directory`."""
        vocabularies = ModelVocabularies.load(directory, manifest)
        model = TranslationModel(manifest, *vocabularies, search, max_source_positions)
        return cls(
            Pipeline(model, ScriptAdapter(directory, model.direction, None, _load_converter))
        )

    @property
    def has_chinese_target(self) -> bool:
        return self.pipeline.model.direction.has_chinese_target

    @property
    def scripts(self) -> set[str]:
        """The Mongolian scripts that the translator reads, or that it writes from Chinese."""
        if self.has_chinese_target:
            return OTHER_SCRIPT.keys() - {self.pipeline.script_adapter.unreadable_script}
        return self.pipeline.model.target_vocabulary.scripts

    def create_job(
        self,
        count: int = 1,
        beam: int = 5,
        chunk: int = DEFAULT_CHUNK_LINE_COUNT,
        name: str = "input",
        glossary: Terms | None = None,
        lenpen: float = 1.0,
        sampling: int = 0,
        temperature: float = 1.0,
        seed: int = 1,
        progress: LineProgress | None = None,
        raw: bool = False,
        report: ReportCallback | None = None,
        memory: MemorySource | Sequence[MemorySource] = (),
        suggest: bool = True,
    ) -> TranslationJob:
        """Validate the options for translating one input, and read its glossary and memory.

        `chunk` is the number of lines that are read at a time, and `name` names the input in
        messages. A positive `sampling` selects top-k sampling with that k. `raw` turns masking and
        repair off. `report` is called with each segment that a reviser should read. `memory` has
        stored translations: a file, a mapping, or a list of those. `suggest` searches it for
        near matches, which are passed to `report`.
        """
        if count < 1 or sampling < 0 or (sampling and count > 1):
            raise InputError(
                "--nbest must be at least 1, and exactly 1 with --sampling, which must not be "
                f"negative; got --nbest {count} and --sampling {sampling}"
            )
        if raw and (glossary is not None or memory):
            flag = "--memory" if memory else "--glossary"
            raise InputError(f"--raw does not edit the model's output, so it cannot use {flag}")
        model, adapter = self.pipeline.model, self.pipeline.script_adapter
        config = replace(
            model.create_search_config(1 if sampling else max(beam, count)),
            nbest=count,
            lenpen=lenpen,
            sampling_top_k=sampling,
            temperature=temperature,
            on_progress=progress.advance if progress else None,
        )
        terms = (
            None
            if glossary is None
            else Glossary(glossary, model.direction, adapter.convert_sources)
        )
        stored_pairs = TranslationMemory(memory, model.direction) if memory else None
        options = DecodingOptions(config, terms, raw, stored_pairs, suggest and report is not None)
        return TranslationJob(self.pipeline, options, name, chunk, seed, progress, report)

    def translate(
        self, lines: Iterable[str], beam: int = 5, glossary: Terms | None = None, **options: Any
    ) -> list[str]:
        """Return the best translation of each line. `options` are those of `create_job`.

        `glossary` maps terms to their required translations, or is the path of a table.
        """
        return list(self.stream(lines, beam, glossary=glossary, **options))

    def stream(
        self,
        lines: Iterable[str],
        beam: int = 5,
        chunk: int = DEFAULT_CHUNK_LINE_COUNT,
        name: str = "input",
        glossary: Terms | None = None,
        **options: Any,
    ) -> Iterator[str]:
        """Yield translations, reading `chunk` lines at a time. `name` is the input's in errors."""
        nbest_lists = self.nbest(lines, 1, beam, chunk, name, glossary, **options)
        return (translations[0].text for translations in nbest_lists)

    def nbest(
        self,
        lines: Iterable[str],
        count: int,
        beam: int = 5,
        chunk: int = DEFAULT_CHUNK_LINE_COUNT,
        name: str = "input",
        glossary: Terms | None = None,
        **options: Any,
    ) -> Iterator[list[ScoredTranslation]]:
        """Yield up to `count` distinct translations of each line, in order of decreasing score."""
        job = self.create_job(count, beam, chunk, name, glossary, **options)
        return (line.nbest for line in job.translate_lines(lines))

    def translate_document(
        self,
        source: FilePath | None,
        out: FilePath | None,
        format: str | None = None,
        column: str | int | None = None,
        encoding: str = UTF_8,
        system: System = DEFAULT_SYSTEM,
        keep_layout: bool = False,
        **options: Any,
    ) -> None:
        """Translate the document `source` into `out`; None selects standard input or output.

        `format` defaults to that of the file extension. `keep_layout` keeps the text direction,
        fonts and language tags. `options` are those of `translate`.
        """
        options.setdefault("name", get_input_name(None if source is None else Path(source)))
        rewrite_file(
            source,
            out,
            self.create_job(**options).translate_document_texts,
            format,
            column,
            self.pipeline.accepts_text,
            encoding=encoding,
            system=system,
            languages=["Mongolian" if self.has_chinese_target else "Chinese"],
            keep_layout=keep_layout,
            target_script=self.pipeline.model.direction.target_script,
        )
