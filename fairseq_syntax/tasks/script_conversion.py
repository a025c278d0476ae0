"""The task for character-level conversion of words between Cyrillic and Traditional Mongolian."""

from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from fairseq.sequence_scorer import SequenceScorer
from fairseq.tasks import register_task
from fairseq.tasks.translation import load_langpair_dataset

from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK
from fairseq_syntax.checkpoints.paths import CONVERTER_FILES, LEXICON_FILE, get_transducer_path
from fairseq_syntax.data.manifest_inference import read_or_infer_manifest
from fairseq_syntax.data.word_datasets import (
    REFERENCE_SEPARATOR_ID,
    MultiReferenceWordDataset,
    WordPairDataset,
)
from fairseq_syntax.errors import InputError
from fairseq_syntax.metrics.error_rates import count_errors_by_script
from fairseq_syntax.mongolian.character_tokenizer import CharacterTokenizer
from fairseq_syntax.mongolian.lexicon import (
    LexiconEntry,
    load_entries,
    pairs_to_entries,
    write_entries,
)
from fairseq_syntax.mongolian.lexicon_hints import ExampleRetriever, WordPair
from fairseq_syntax.mongolian.words import normalize_word
from fairseq_syntax.tasks.base import PluginTask, Sample, get_data_directory
from fairseq_syntax.tasks.config import (
    UNSUPPORTED_CONVERSION_FLAGS,
    TaskConfig,
    reject_unsupported_flags,
)
from fairseq_syntax.tasks.conversion_wer import MultiReferenceDictionary, WordCodec
from fairseq_syntax.text.scripts import OTHER_SCRIPT
from fairseq_syntax.text.vocabulary import MAX_POSITIONS
from fairseq_syntax.training import validation


@register_task(CONVERSION_TASK, dataclass=TaskConfig)
class ScriptConversionTask(PluginTask):
    """A task that is bidirectional with a joined dictionary, unless ``-s`` or ``-t`` is passed.

    The two scripts have no letter in common, so a source word needs no direction tag.
    """

    can_look_up_hints = True
    model_file_patterns = CONVERTER_FILES

    def __init__(self, cfg: TaskConfig) -> None:
        reject_unsupported_flags(cfg, UNSUPPORTED_CONVERSION_FLAGS)
        data_directory = get_data_directory(cfg)
        manifest = read_or_infer_manifest(data_directory, task=CONVERSION_TASK)
        super().__init__(
            cfg, manifest.select_direction(cfg.source_lang, cfg.target_lang, data_directory)
        )
        self.tokenizer = WordCodec()
        self.source_tokenizer = CharacterTokenizer(self.source_vocabulary)
        self.target_tokenizer = CharacterTokenizer(self.target_vocabulary)
        self._lexicon_path = data_directory / LEXICON_FILE
        self._hint_count: int | None = None

    @classmethod
    def load_dictionary(cls, filename: str) -> MultiReferenceDictionary:
        return MultiReferenceDictionary.load(filename)

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, task_cfg: Any = None, **_: Any
    ) -> None:
        if task_cfg is not None:
            self._select_checkpoint_direction(task_cfg)
        pairs = self._add_reversed_pairs(self._load_word_pairs(split, combine))
        if split == self.cfg.train_subset and task_cfg is None:
            self.datasets[split] = WordPairDataset(
                pairs, self.example_retriever, self.cfg.seed, self.cfg.spelling_noise
            )
        else:
            self.datasets[split] = MultiReferenceWordDataset(pairs, self.example_retriever)

    def _select_checkpoint_direction(self, task_cfg: Any) -> None:
        """Restrict the task to the direction in `task_cfg`, the task config of a checkpoint."""
        model_manifest = self.manifest.select_direction(
            task_cfg.source_lang, task_cfg.target_lang, self.data_directory
        )
        if model_manifest.langs != self.manifest.langs and not self.manifest.both_directions:
            raise InputError("the model was trained with -s {} -t {}".format(*model_manifest.langs))
        self.manifest = model_manifest

    def _load_word_pairs(self, split: str, combine: bool) -> list[WordPair]:
        """Load the binarized `split` as words. Missing targets become empty strings."""
        source_lang, target_lang = self.manifest.langs
        try:
            dataset = load_langpair_dataset(
                self.data_directory,
                split,
                source_lang,
                self.src_dict,
                target_lang,
                self.tgt_dict,
                combine,
                dataset_impl=self.cfg.dataset_impl,
                upsample_primary=self.cfg.upsample_primary,
                left_pad_source=False,
                left_pad_target=False,
                max_source_positions=MAX_POSITIONS,
                max_target_positions=MAX_POSITIONS,
            )
        except FileNotFoundError:
            raise InputError(f"{self.data_directory} has no split named {split}") from None
        return [
            (
                self.source_tokenizer.decode_ids(dataset.src[i].tolist()),
                self.target_tokenizer.decode_ids(dataset.tgt[i].tolist()) if dataset.tgt else "",
            )
            for i in range(len(dataset))
        ]

    def _add_reversed_pairs(self, pairs: list[WordPair]) -> list[WordPair]:
        """Return `pairs`, followed by their reversals if the task is bidirectional."""
        if not self.manifest.both_directions:
            return pairs
        return pairs + [(target, source) for source, target in pairs if target]

    @cached_property
    def _lexicon(self) -> list[LexiconEntry]:
        if self._lexicon_path.exists():
            return load_entries(self._lexicon_path)
        return pairs_to_entries(self._load_word_pairs(self.cfg.train_subset, combine=True))

    @cached_property
    def example_retriever(self) -> ExampleRetriever:
        target_script = self.manifest.target_script
        entries = self._lexicon if self._hint_count else []
        pairs = [
            (entry.get_spelling(OTHER_SCRIPT[target_script]), entry.get_spelling(target_script))
            for entry in entries
        ]
        return ExampleRetriever(
            self._add_reversed_pairs(pairs),
            self.source_tokenizer,
            self.target_tokenizer,
            self._hint_count or 0,
        )

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        hint_count = getattr(cfg, "lexicon_hints", 0)
        if self._hint_count not in (None, hint_count):
            raise InputError("the models of an ensemble must have the same --lexicon-hints")
        self._hint_count = hint_count
        return super().build_model(cfg, from_checkpoint)

    def require_compatible_save_directory(self, model_directory: Path, hint: str) -> None:
        super().require_compatible_save_directory(model_directory, hint)
        saved_lexicon_path = model_directory / LEXICON_FILE
        if (
            self._lexicon_path.exists()
            and saved_lexicon_path.exists()
            and self._lexicon_path.read_bytes() != saved_lexicon_path.read_bytes()
        ):
            raise InputError(f"{saved_lexicon_path} differs from {self._lexicon_path}; {hint}")
        if any(get_transducer_path(model_directory, script).exists() for script in OTHER_SCRIPT):
            raise InputError(f"{model_directory} contains a joint-sequence model; {hint}")

    def copy_model_files(self, model_directory: Path) -> None:
        super().copy_model_files(model_directory)
        if not self._lexicon_path.exists():  # `fairseq-preprocess` writes no lexicon
            write_entries(model_directory / LEXICON_FILE, self._lexicon)

    def compute_validation_counts(self, sample: Sample, model: Any) -> dict[str, int]:
        decode_word = self.target_tokenizer.decode_ids
        references = [
            [
                decode_word(token_ids)
                for is_separator, token_ids in groupby(
                    joined_ids, lambda token_id: token_id == REFERENCE_SEPARATOR_ID
                )
                if not is_separator
            ]
            for joined_ids in sample["references"].tolist()
        ]
        hypotheses = list(map(decode_word, self.decode_validation_batch(sample, model)))
        return validation.flatten_error_counts(count_errors_by_script(hypotheses, references))

    def inference_step(self, generator: Any, models: Any, sample: Sample, **kwargs: Any) -> Any:
        """Generate hypotheses, then replace the target in `sample` with all of its references.

        `fairseq-generate` prints and scores the target after this call.
        """
        nbest_lists = super().inference_step(generator, models, sample, **kwargs)
        if "references" in sample and not isinstance(generator, SequenceScorer):
            sample["target"] = sample["references"]
        return nbest_lists

    def encode_source_line(self, line: str) -> list[int]:
        return self.example_retriever.encode_words([normalize_word(line)])[0].tolist()
