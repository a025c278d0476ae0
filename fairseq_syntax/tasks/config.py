"""The config dataclasses that define the flags of both tasks."""

from dataclasses import Field, dataclass, field, fields
from typing import Any, Optional

from fairseq.dataclass import ChoiceEnum
from fairseq.tasks.translation import TranslationConfig
from omegaconf import II

from fairseq_syntax.errors import InputError
from fairseq_syntax.modules.config import format_flag
from fairseq_syntax.search.precision import PRECISIONS
from fairseq_syntax.text.vocabulary import MAX_POSITIONS

AutocastChoice: Any = ChoiceEnum(["auto", "bf16", "off"])
PrecisionChoice: Any = ChoiceEnum(["auto", *PRECISIONS])


@dataclass
class TaskConfig(TranslationConfig):
    left_pad_source: bool = field(default=False, metadata={"help": "pad the source on the left"})
    max_source_positions: int = field(
        default=MAX_POSITIONS, metadata={"help": "maximum number of tokens in a source sentence"}
    )
    max_target_positions: int = field(
        default=MAX_POSITIONS, metadata={"help": "maximum number of tokens in a target sentence"}
    )
    upsample_primary: int = field(
        default=1,
        metadata={"help": "upsampling factor of the train split relative to train1, train2, etc."},
    )
    autocast: AutocastChoice = field(
        default="auto",
        metadata={
            "help": "train with bfloat16 matrix multiplication; 'auto' enables it on hardware "
            "where it is fast"
        },
    )
    precision: PrecisionChoice = field(
        default="auto",
        metadata={
            "help": "precision of matrix multiplication in the fast search; 'auto' selects the "
            "fastest"
        },
    )
    fairseq_generator: bool = field(
        default=False, metadata={"help": "use fairseq's generator instead of the fast search"}
    )
    plain_layers: bool = field(
        default=False,
        metadata={"help": "train and decode with plain PyTorch layers instead of custom kernels"},
    )
    cuda_graphs: bool = field(
        default=False, metadata={"help": "replay training steps and search steps as CUDA graphs"}
    )
    spelling_noise: float = field(
        default=0.0,
        metadata={"help": "fraction of Traditional-script source words to misspell in each epoch"},
    )
    seed: int = II("common.seed")
    fp16: bool = II("common.fp16")
    amp: bool = II("common.amp")
    bf16: bool = II("common.bf16")
    post_process: Optional[str] = II("common_eval.post_process")  # noqa: UP045
    max_tokens: Optional[int] = II("dataset.max_tokens")  # noqa: UP045
    batch_size: Optional[int] = II("dataset.batch_size")  # noqa: UP045
    world_size: int = II("distributed_training.distributed_world_size")
    ddp_backend: Any = II("distributed_training.ddp_backend")
    finetune_from_model: Optional[str] = II("checkpoint.finetune_from_model")  # noqa: UP045
    save_dir: str = II("checkpoint.save_dir")
    no_save: bool = II("checkpoint.no_save")


@dataclass
class DependencyTranslationConfig(TaskConfig):
    no_eval_bleu: bool = field(
        default=False, metadata={"help": "do not compute BLEU during validation"}
    )
    eval_bleu_args: str = field(
        default="{}",
        metadata={"help": 'generation flags for validation BLEU, as JSON (default: {"beam": 1})'},
    )
    piece_sampling: float = field(
        default=0.0,
        metadata={
            "help": "resample the source's subword segmentation in each epoch, in proportion to "
            "its probability raised to this power"
        },
    )
    aligned_start: bool = field(
        default=False,
        metadata={"help": "initialize a new model from the word alignment of the training corpus"},
    )
    no_aligned_start: bool = field(
        default=False, metadata={"help": "initialize randomly, overriding --aligned-start"}
    )
    shuffle_trees: bool = field(
        default=False,
        metadata={"help": "as a control, pair each sentence with the tree of another sentence"},
    )


def get_plugin_flags(config_class: type[TaskConfig]) -> list[Field[Any]]:
    """Return the flags of `config_class` that fairseq's `translation` task does not define."""
    fairseq_flag_names = {flag.name for flag in fields(TranslationConfig)}
    return [
        flag
        for flag in fields(config_class)
        if flag.metadata and flag.name not in fairseq_flag_names
    ]


_CHARACTER_BLEU_REASON = "validation BLEU is always computed on characters"
_UNSUPPORTED_FLAGS = {
    "bf16": "in fairseq it implies a TPU. On a CPU or GPU, pass --autocast bf16",
    "load_alignments": "the alignment files contain trees, which --syntax loads",
    "num_batch_buckets": "it is only for TPUs",
    "eval_bleu_detok": _CHARACTER_BLEU_REASON,
    "eval_bleu_detok_args": _CHARACTER_BLEU_REASON,
    "eval_bleu_remove_bpe": _CHARACTER_BLEU_REASON,
    "eval_tokenized_bleu": _CHARACTER_BLEU_REASON,
}

UNSUPPORTED_CONVERSION_FLAGS = {
    "eval_bleu": "validation computes word and character error rates",
    "left_pad_source": "words are always padded on the right",
    "left_pad_target": "words are always padded on the right",
}


def reject_unsupported_flags(
    config: TaskConfig, reason_by_flag: dict[str, str] = _UNSUPPORTED_FLAGS
) -> None:
    """Raise `InputError` if a flag in `reason_by_flag` is neither False nor its default."""
    for flag_name, reason in reason_by_flag.items():
        if getattr(config, flag_name) not in (False, getattr(TaskConfig, flag_name)):
            raise InputError(f"{format_flag(flag_name)} is not supported: {reason}")
