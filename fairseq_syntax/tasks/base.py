"""The base class of both tasks: setup, the model directory, training and validation."""

import math
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from fairseq import utils
from fairseq.logging import metrics
from fairseq.tasks import FairseqTask
from omegaconf import OmegaConf, open_dict
from torch import Tensor

from fairseq_syntax.checkpoints.directory import (
    compute_fingerprint,
    copy_model_files,
    require_same_vocabulary,
)
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.paths import get_dictionary_path
from fairseq_syntax.data.batching import BucketedDataset
from fairseq_syntax.data.collation import BatchShape, collate_static_batch
from fairseq_syntax.errors import InputError
from fairseq_syntax.fairseq_patches.patching import PluginTaskMarker
from fairseq_syntax.fairseq_patches.resume_validation import CORPUS_FINGERPRINT_KEY
from fairseq_syntax.fairseq_patches.resuming import EARLY_STOPPING_KEY, get_early_stopping_state
from fairseq_syntax.models.transformer import SyntaxTransformer
from fairseq_syntax.runtime.hardware import tune_process
from fairseq_syntax.tasks.config import TaskConfig, reject_unsupported_flags
from fairseq_syntax.tasks.inference import InferenceTask, Sample
from fairseq_syntax.text.vocabulary import MAX_POSITIONS, Vocabulary
from fairseq_syntax.training import validation
from fairseq_syntax.training.autocast import create_training_autocast
from fairseq_syntax.training.device_step import get_loss_scale
from fairseq_syntax.training.fused_cross_entropy import LossConfig
from fairseq_syntax.training.step_selection import (
    TrainStep,
    build_logging_output,
    create_train_step,
)


def get_data_directory(cfg: TaskConfig) -> Path:
    """Return the first directory of `cfg.data`, which may list several shards."""
    return Path(utils.split_paths(cfg.data)[0])


@contextmanager
def _capture_model_output(model: Any) -> Iterator[dict[str, Any]]:
    """Yield a dict that receives the logits and extra outputs of each forward pass of `model`.

    A criterion runs the forward pass itself and does not return them.
    """
    model_output: dict[str, Any] = {}

    def store_output(_module: Any, _inputs: Any, output: tuple[Tensor, dict[str, Any]]) -> None:
        model_output.update(output[1] if isinstance(output[1], dict) else {}, logits=output[0])

    with model.register_forward_hook(store_output):
        yield model_output


class PluginTask(PluginTaskMarker, InferenceTask):
    """A task that trains with the plugin's train step and writes a standalone model directory."""

    uses_ema = True  # with --store-ema, fairseq then passes the EMA model to `valid_step`
    can_translate_lines = False
    """Whether fairseq's hub interface can call the task's `translate_lines`."""
    model_file_patterns: tuple[str, ...] = ()
    """Globs of the data files that are copied to the model directory, besides the vocabulary."""

    def __init__(self, cfg: TaskConfig, manifest: Manifest) -> None:
        PluginTaskMarker.has_instance = True
        reject_unsupported_flags(cfg)
        tune_process()
        self.data_directory, self.manifest = get_data_directory(cfg), manifest
        paths = [get_dictionary_path(self.data_directory, lang) for lang in manifest.langs]
        if missing_paths := [path for path in paths if not path.exists()]:
            raise InputError(f"{missing_paths[0]} does not exist")
        super().__init__(cfg, *(self.load_dictionary(str(path)) for path in paths))
        self.source_vocabulary = Vocabulary(self.src_dict.symbols, self.src_dict.count)
        self.target_vocabulary = Vocabulary(self.tgt_dict.symbols, self.tgt_dict.count)
        self._validation_generator: Any = None
        self._position_limits = self.max_positions()
        self._plugin_model: Any = None  # the model in training, if it is a `SyntaxTransformer`
        self._criterion: Any = None
        self._train_step: TrainStep | None = None
        self._should_copy_model_files = not cfg.no_save

    @classmethod
    def setup_task(cls, cfg: TaskConfig, **_: Any) -> Self:
        return cls(cfg)  # type: ignore[call-arg]  # each subclass reads the manifest itself

    @cached_property
    def corpus_fingerprint(self) -> str:
        return compute_fingerprint(self.data_directory)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        model = FairseqTask.build_model(self, cfg, from_checkpoint)
        if self.cfg.plain_layers and isinstance(model, SyntaxTransformer):
            model.use_plain_layers()
            with open_dict(cfg) if OmegaConf.is_config(cfg) else nullcontext():
                cfg.plain_layers = True  # saved in checkpoints, so decoding uses them too
        self._position_limits = utils.resolve_max_positions(
            self._position_limits, model.max_positions()
        )
        if not from_checkpoint:
            self._plugin_model = model if isinstance(model, SyntaxTransformer) else None
            if self._plugin_model:
                model.can_extend_vocabulary = bool(self.cfg.finetune_from_model)
            if not self.cfg.no_save:
                self.require_compatible_save_directory(
                    Path(self.cfg.save_dir), "choose another --save-dir"
                )
        return model

    def require_compatible_save_directory(self, model_directory: Path, hint: str) -> None:
        """Reject a `model_directory` that has a different vocabulary or target language.

        `hint` is appended to the error message.
        """
        require_same_vocabulary(self.data_directory, model_directory, self.manifest, hint)
        saved_manifest = Manifest.read_optional(model_directory)
        if saved_manifest and saved_manifest.target_langs != self.manifest.target_langs:
            raise InputError(
                f"{model_directory} contains a model whose target is "
                f"{' and '.join(saved_manifest.target_langs)}; {hint}"
            )

    def filter_indices_by_size(
        self,
        indices: np.ndarray,
        dataset: Any,
        max_positions: Any = None,
        ignore_invalid_inputs: bool = False,
    ) -> np.ndarray:
        """Reject overlong sentences, or skip them if the user has set a length limit.

        `max_positions` is ignored, because the trainer includes ``--max-tokens`` in it. The
        trainer also always sets `ignore_invalid_inputs`.
        """
        _, overlong_indices = dataset.filter_indices_by_size(indices, self._position_limits)
        has_user_limit = min(self.max_positions()) < MAX_POSITIONS
        if len(overlong_indices) and not (ignore_invalid_inputs and has_user_limit):
            lengths = tuple(map(int, dataset.size(overlong_indices[0])))
            raise InputError(
                f"sentence {overlong_indices[0] + 1} has {lengths} tokens, which exceeds the limit "
                f"of {self._position_limits}; split it, or set --max-source-positions and "
                "--max-target-positions"
            )
        return super().filter_indices_by_size(indices, dataset, self._position_limits, True)

    def build_criterion(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        self._criterion = super().build_criterion(cfg, from_checkpoint)
        return self._criterion

    def get_batch_iterator(self, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        """Create the train step and configure the training set's collation, then build batches.

        The train step is created here because the model is on its device by the first call.
        """
        if (
            isinstance(dataset, BucketedDataset)
            and dataset.is_training_set
            and self._plugin_model
            and self._criterion
        ):
            self._train_step = self._train_step or create_train_step(
                self.cfg, self._plugin_model, self._criterion
            )
            dataset.collation_config = (
                self._train_step.collation_config if self._train_step else None
            )
            # --plain-layers uses the same batches as the kernels, so the two runs are comparable.
            dataset.uses_buckets = LossConfig.from_criterion(self._criterion) is not None
        return super().get_batch_iterator(dataset, *args, **kwargs)

    def begin_epoch(self, epoch: int, model: Any) -> None:
        if self._should_copy_model_files:
            self.copy_model_files(Path(self.cfg.save_dir))
            self._should_copy_model_files = False

    def copy_model_files(self, model_directory: Path) -> None:
        copy_model_files(
            self.data_directory, model_directory, self.manifest, *self.model_file_patterns
        )

    def get_checkpoint_dict(self) -> dict[str, Any]:
        """Return the entries that fairseq adds to a checkpoint's `extra_state`."""
        return {
            EARLY_STOPPING_KEY: dict(get_early_stopping_state()),
            CORPUS_FINGERPRINT_KEY: self.corpus_fingerprint,
        }

    def train_step(
        self,
        sample: Sample,
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
        ema_model: Any = None,
    ) -> tuple[Tensor, int, dict[str, Any]]:
        device = sample["target"].device
        if self._train_step is not None:
            loss_scale = get_loss_scale(optimizer, device) * (0 if ignore_grad else 1)
            # The dummy batch of a rank that has run out of data may be a validation batch.
            if "static_batches" not in sample:
                static_batches = collate_static_batch(
                    utils.move_to_cpu(sample), BatchShape(), self._train_step.collation_config
                )
                sample["static_batches"] = utils.apply_to_sample(
                    lambda tensor: tensor.to(device), static_batches
                )
            loss_sums = self._train_step(model, sample["static_batches"], loss_scale)
            return loss_sums[0], *build_logging_output(
                loss_sums, sample, criterion, self._plugin_model
            )
        model.set_num_updates(update_num)
        autocast = create_training_autocast(
            str(self.cfg.autocast), device, self.cfg.fp16, self.cfg.amp
        )
        with autocast, _capture_model_output(model) as model_output:
            loss, sample_size, logging_output = criterion(model, sample)
        if (syntax_loss := model_output.get("syntax_loss")) is not None:
            loss, logging_output["syntax_loss"] = loss + syntax_loss, syntax_loss.detach()
        optimizer.backward(loss * 0 if ignore_grad else loss)
        return loss, sample_size, logging_output

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        self._validation_generator = None  # its copy of the weights is stale

    @torch.no_grad()
    def valid_step(
        self, sample: Sample, model: Any, criterion: Any, ema_model: Any = None
    ) -> tuple[Tensor, int, dict[str, Any]]:
        model = model if ema_model is None else ema_model
        # R-Drop's criterion duplicates the batch in place.
        sample_copy = sample | {"net_input": dict(sample["net_input"])}
        with _capture_model_output(model) as model_output:
            loss, sample_size, logging_output = FairseqTask.valid_step(
                self, sample_copy, model, criterion
            )
        logits = model_output["logits"][: len(sample["target"])]
        logging_output |= validation.count_correct_tokens(
            logits, sample["target"], self.tgt_dict.pad()
        )
        return loss, sample_size, logging_output | self.compute_validation_counts(sample, model)

    def compute_validation_counts(self, sample: Sample, model: Any) -> dict[str, int]:
        """Return the sufficient statistics of the task's validation metric for one batch."""
        raise NotImplementedError

    def decode_validation_batch(
        self, sample: Sample, model: Any, **generation_flags: Any
    ) -> list[list[int]]:
        """Return the token IDs of each source's best hypothesis.

        The search is greedy unless `generation_flags` overrides that.
        """
        if self._validation_generator is None:
            greedy_flags = {"beam": 1, "nbest": 1, "max_len_b": self.manifest.max_output_length}
            self._validation_generator = self.build_generator(
                [model], Namespace(**greedy_flags | generation_flags)
            )
        nbest_lists = self.inference_step(self._validation_generator, [model], sample)
        return [hypotheses[0]["tokens"].tolist() for hypotheses in nbest_lists]

    def reduce_metrics(self, logging_outputs: Sequence[dict[str, Any]], criterion: Any) -> None:
        FairseqTask.reduce_metrics(self, logging_outputs, criterion)
        validation.log_scores(logging_outputs)
        if syntax_losses := [
            output["syntax_loss"] for output in logging_outputs if "syntax_loss" in output
        ]:
            sample_size = sum(output.get("sample_size", 0) for output in logging_outputs)
            metrics.log_scalar(
                "syntax_loss", sum(syntax_losses) / sample_size / math.log(2), sample_size, round=3
            )
