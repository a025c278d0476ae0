"""The task for Mongolian-Chinese translation, in either direction.

Training into Chinese can use the dependency trees of the target sentences.
"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from fairseq.tasks import register_task

from fairseq_syntax.checkpoints.history import BLEU_BY_LENGTH_KEY
from fairseq_syntax.checkpoints.manifest import TRANSLATION_TASK
from fairseq_syntax.checkpoints.paths import CONVERTER_DIRECTORY
from fairseq_syntax.data.manifest_inference import read_or_infer_manifest
from fairseq_syntax.data.resampling import SourceResampler
from fairseq_syntax.data.sentence_datasets import SentencePairDataset, TrainingPairDataset
from fairseq_syntax.data.tokenizer import Tokenizer
from fairseq_syntax.data.trees import load_trees
from fairseq_syntax.errors import InputError
from fairseq_syntax.runtime import hooks
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis
from fairseq_syntax.tasks.base import PluginTask, Sample, get_data_directory
from fairseq_syntax.tasks.config import DependencyTranslationConfig
from fairseq_syntax.tasks.fairseq_search import convert_fairseq_hypotheses
from fairseq_syntax.text.scripts import OTHER_SCRIPT, detect_main_script, format_script_mismatch
from fairseq_syntax.training import validation
from fairseq_syntax.training.aligned_start import initialize_from_alignment

logger = logging.getLogger(__name__)


@register_task(TRANSLATION_TASK, dataclass=DependencyTranslationConfig)
class DependencyTranslationTask(PluginTask):
    cfg: DependencyTranslationConfig
    tokenizer: Tokenizer
    can_load_trees = True
    model_file_patterns = (f"{CONVERTER_DIRECTORY}/*",)

    def __init__(self, cfg: DependencyTranslationConfig) -> None:
        data_directory = get_data_directory(cfg)
        manifest = read_or_infer_manifest(
            data_directory, cfg.source_lang, cfg.target_lang, TRANSLATION_TASK
        ).select_direction(cfg.source_lang, cfg.target_lang, data_directory)
        cfg.source_lang, cfg.target_lang = manifest.langs
        super().__init__(cfg, manifest)
        self.tokenizer = Tokenizer.from_model(
            data_directory, manifest, self.source_vocabulary, self.target_vocabulary
        )
        self.can_translate_lines = not self.tokenizer.is_externally_tokenized
        self._uses_trees = False

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        model = super().build_model(cfg, from_checkpoint)
        if not from_checkpoint:
            self._uses_trees = self._plugin_model is not None and model.needs_trees
            if self._uses_trees and not self.manifest.has_chinese_target:
                raise InputError("dependency trees require a Chinese target; pass --syntax off")
            if self.cfg.shuffle_trees and not self._uses_trees:
                raise InputError("--shuffle-trees needs --syntax bias or supervise")
            if self.cfg.aligned_start and not (self._plugin_model or self.cfg.no_aligned_start):
                logger.warning("ignoring --aligned-start, which needs the plugin's Transformer")
        return model

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, task_cfg: Any = None, **_: Any
    ) -> None:
        try:
            super().load_dataset(split, epoch, combine)
        except FileNotFoundError:
            raise InputError(f"{self.cfg.data} has no split named {split}") from None
        dataset = self.datasets[split] = SentencePairDataset(self.datasets[split])
        if split == self.cfg.train_subset and task_cfg is None:
            trees = None
            if self._uses_trees:
                shards = utils.split_paths(self.cfg.data)
                shard_directory = Path(shards[(epoch - 1) % len(shards)])
                trees = load_trees(
                    shard_directory, split, "-".join(self.manifest.langs), dataset.tgt
                )
            self.datasets[split] = TrainingPairDataset(
                dataset, trees, self._create_resampler(), self.cfg.seed, self.cfg.shuffle_trees
            )

    def get_batch_iterator(self, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        """Apply ``--aligned-start`` to a model with random weights, then build batches.

        The trainer first calls this after loading any checkpoint and before it has an optimizer.
        """
        if (
            self.cfg.aligned_start
            and not self.cfg.no_aligned_start
            and isinstance(dataset, TrainingPairDataset)
            and self._plugin_model
            and self._criterion
            and self._plugin_model.has_random_weights
        ):
            initialize_from_alignment(self._plugin_model, dataset)
            self._plugin_model.has_random_weights = False
        return super().get_batch_iterator(dataset, *args, **kwargs)

    def _create_resampler(self) -> SourceResampler | None:
        """Create the resampler for ``--piece-sampling`` and ``--spelling-noise``, if either is set.

        Return None for a Chinese source, which has only one segmentation and spelling.
        """
        sampling_power, noise_probability = self.cfg.piece_sampling, self.cfg.spelling_noise
        if not (self.manifest.has_chinese_target and (sampling_power or noise_probability)):
            return None
        return SourceResampler(
            self.tokenizer.mongolian_tokenizer,
            self.source_vocabulary,
            sampling_power,
            noise_probability,
        )

    def _detokenize_target(self, token_ids: list[int]) -> str:
        return self.tokenizer.detokenize_target(self.target_vocabulary.decode_ids(token_ids))

    def compute_validation_counts(self, sample: Sample, model: Any) -> dict[str, int]:
        if self.cfg.no_eval_bleu:
            return {}
        hypothesis_ids = self.decode_validation_batch(
            sample, model, **json.loads(self.cfg.eval_bleu_args)
        )
        hypotheses = list(map(self._detokenize_target, hypothesis_ids))
        references = list(map(self._detokenize_target, sample["target"].tolist()))
        if self.cfg.eval_bleu_print_samples:
            logger.info("example output: %s, reference: %s", hypotheses[0], references[0])
        return validation.count_bleu_statistics(hypotheses, references)

    def post_validate(self, model: Any, stats: dict[str, Any], meters: Any) -> None:
        if "bleu" in stats:
            stats[BLEU_BY_LENGTH_KEY] = validation.read_bleu_by_length(meters)

    def encode_source_line(self, line: str) -> list[int]:
        script = detect_main_script(line)
        if (
            self.manifest.has_chinese_target
            and script
            and self.source_vocabulary.scripts == {OTHER_SCRIPT[script]}
        ):
            raise InputError(format_script_mismatch(script))
        tokens = self.tokenizer.split_pretokenized(line)
        return self.source_vocabulary.encode_tokens(
            self.tokenizer.tokenize_source(line) if tokens is None else tokens
        )

    def translate_lines(
        self, hub: Any, lines: Sequence[str], beam_size: int, generation_flags: dict[str, Any]
    ) -> list[str]:
        """Translate `lines` with a `Translator` that searches through `hub`, the hub interface."""

        def run_search(sources: Sequence[Any], config: BeamSearchConfig) -> list[list[Hypothesis]]:
            if not sources:
                return []
            hub_flags = {"max_len_b": config.max_len_b, "nbest": config.nbest} | generation_flags
            nbest_lists = hub.generate(
                list(map(torch.tensor, sources)), config.beam_size, **hub_flags
            )
            return list(map(convert_fairseq_hypotheses, nbest_lists))

        return hooks.create_translator(
            run_search, hub.max_positions[0], self.data_directory, self.manifest
        ).translate(lines, beam_size)
