"""The model sizes, and the data and models, of the speed benchmarks."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import STOCK_COMMAND, build_cli_command, build_fairseq_command, run_command


class ModelFlags(NamedTuple):
    """Flags for the plugin's model, and for a plain Transformer of equal size."""

    plugin_flags: str
    baseline_flags: str

    @property
    def plugin_baseline_flags(self) -> str:
        """Flags for the plain Transformer in the plugin's layers, which can export it."""
        return f"--arch syntax_transformer_baseline --no-output-bias {self.baseline_flags}"


def _format_baseline_flags(
    encoder_layer_count: int, decoder_layer_count: int, ffn_embed_dim: int, num_heads: int
) -> str:
    layer_counts = {"encoder": encoder_layer_count, "decoder": decoder_layer_count}
    return "--dropout 0.2 --activation-fn relu " + " ".join(
        f"--{side}-layers {layer_count} --{side}-embed-dim 256 "
        f"--{side}-ffn-embed-dim {ffn_embed_dim} --{side}-attention-heads {num_heads}"
        for side, layer_count in layer_counts.items()
    )


MODEL_FLAGS_BY_SIZE = {
    "default": ModelFlags(
        "--arch syntax_transformer",
        _format_baseline_flags(3, 2, 512, 4)
        + " --encoder-normalize-before --decoder-normalize-before "
        "--share-decoder-input-output-embed --attention-dropout 0.1 --activation-dropout 0.1",
    ),
    "paper": ModelFlags(
        "--arch syntax_transformer_enc_dec_ez", _format_baseline_flags(5, 5, 2048, 8)
    ),
}
LABEL_SMOOTHING_FLAGS = "--criterion label_smoothed_cross_entropy --label-smoothing 0.1"
_SINGLE_UPDATE_FLAGS = (
    f"{LABEL_SMOOTHING_FLAGS} --optimizer adamw --lr 0.0001 --max-tokens 512 --max-update 1 "
    "--disable-validation --distributed-world-size 1 --no-epoch-checkpoints"
)


class ModelPair(NamedTuple):
    plugin_directory: Path
    baseline_directory: Path


def build_model_pair(
    data_directory: Path, output_directory: Path, model_flags: ModelFlags
) -> ModelPair:
    """Write both models after one update, unless they exist, and export the baseline.

    At a fixed output length, the decoding time does not require trained weights.
    """
    models = ModelPair(output_directory / "plugin", output_directory / "baseline")
    if not (models.baseline_directory / "stock.pt").exists():
        architectures = model_flags.plugin_flags, model_flags.plugin_baseline_flags
        for model_directory, flags in zip(models, architectures, strict=True):
            command = *build_fairseq_command("train"), data_directory, "--save-dir", model_directory
            run_command(*command, *f"{flags} {_SINGLE_UPDATE_FLAGS}".split())
        run_command(*STOCK_COMMAND, "export", models.baseline_directory)
    return models


@dataclass(frozen=True)
class Workload:
    """A corpus and a model size. `work_directory` keeps their data and models between runs.

    `corpus_directory` has the train and test splits, and optionally train.zh.conllu.
    """

    corpus_name: str
    corpus_directory: Path
    output_length: int
    size: str
    work_directory: Path

    @property
    def label(self) -> str:
        return f"{self.corpus_name} input, {self.size} size"

    @property
    def source_path(self) -> Path:
        return self.corpus_directory / "test.mn"

    def prepare_data(self) -> Path:
        """Return the data directory, running `prepare` if it does not exist."""
        data_directory = self.work_directory / f"data-{self.corpus_name}"
        if not data_directory.exists():
            has_trees = (self.corpus_directory / "train.zh.conllu").exists()
            run_command(
                *build_cli_command("prepare", f"--destdir={data_directory}"),
                f"--trainpref={self.corpus_directory / 'train'}",
                f"--testpref={self.corpus_directory / 'test'}",
                f"--parser={'conllu' if has_trees else 'none'}",
            )
        return data_directory

    def build_models(self) -> ModelPair:
        output_directory = self.work_directory / f"{self.corpus_name}-{self.size}"
        return build_model_pair(
            self.prepare_data(), output_directory, MODEL_FLAGS_BY_SIZE[self.size]
        )
