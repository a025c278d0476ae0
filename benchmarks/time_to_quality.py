"""Train the default recipe and stock fairseq, and print test BLEU against training time."""

import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.timing import STOCK_COMMAND, run_command
from fairseq_syntax import Translator
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.metrics.bleu import create_character_bleu
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.text import chinese

_PLUGIN_SYSTEM = "ours"
_SYSTEM_NAMES = [_PLUGIN_SYSTEM, "stock"]
_START_MARKER_FILE = "start"
_STOCK_TRAINING_FLAGS = (
    "--arch transformer --encoder-layers 3 --decoder-layers 3 --encoder-embed-dim 256 "
    "--encoder-ffn-embed-dim 1024 --encoder-attention-heads 4 --decoder-attention-heads 4 "
    "--encoder-normalize-before --decoder-normalize-before --share-decoder-input-output-embed "
    "--dropout 0.3 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 "
    "--optimizer adam --adam-betas (0.9,0.98) --lr 0.002 --lr-scheduler inverse_sqrt "
    "--warmup-updates 400 --max-tokens 2048 --max-epoch 40"
)


def train_system(system_name: str, data_directory: Path, model_directory: Path) -> None:
    """Train a model and keep the checkpoint of every epoch.

    A checkpoint's training time is its modification time minus that of `_START_MARKER_FILE`.
    """
    if system_name == _PLUGIN_SYSTEM:
        arguments = build_training_command(data_directory, model_directory, "default", []).arguments
        arguments.remove("--no-epoch-checkpoints")
        command = [sys.executable, "-m", "fairseq_cli.train", *arguments]
    else:
        command = [*STOCK_COMMAND, "train", str(data_directory), "--save-dir", str(model_directory)]
        command += _STOCK_TRAINING_FLAGS.split()
    model_directory.mkdir(parents=True)
    (model_directory / _START_MARKER_FILE).write_text(time.ctime())
    subprocess.run(command, check=True, stdout=sys.stderr)


def translate_test_set(
    system_name: str, data_directory: Path, checkpoint_path: Path, source_lines: list[str]
) -> list[str]:
    """Translate `source_lines` with the plugin, or the binarized test split with stock fairseq."""
    if system_name == _PLUGIN_SYSTEM:
        return Translator.load(checkpoint_path.parent, checkpoint_path).translate(source_lines)
    # With --required-batch-size-multiple above 1, fairseq drops the last batch.
    flags = "--path", checkpoint_path, "--beam", 5, "--required-batch-size-multiple", 1
    log_text = run_command(*STOCK_COMMAND, "generate", data_directory, *flags).output
    indexed_hypotheses = re.findall(r"(?m)^H-(\d+)\t.*\t(.*)$", log_text)
    indexed_hypotheses.sort(key=lambda indexed_hypothesis: int(indexed_hypothesis[0]))
    return [chinese.join_tokens(hypothesis.split()) for _, hypothesis in indexed_hypotheses]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("data", type=Path, help="data directory with a test split")
    add_argument("--test", required=True, metavar="PREFIX", help="raw test set: PREFIX.{mn,zh}")
    add_argument("--work", type=Path, required=True, help="directory for the checkpoints")
    add_argument(
        "--epochs", type=int, nargs="+", default=list(range(4, 41, 4)), help="epochs to evaluate"
    )
    add_argument(
        "--only", nargs="+", choices=_SYSTEM_NAMES, default=_SYSTEM_NAMES, help="systems to run"
    )
    args = parser.parse_args()
    source_lines = list(read_lines(Path(f"{args.test}.mn")))
    references = list(read_lines(Path(f"{args.test}.zh")))
    for system_name in args.only:
        if not (args.work / system_name).exists():
            train_system(system_name, args.data, args.work / system_name)
    print("| System | Epoch | Minutes | Test, char BLEU |\n|---|---|---|---|")
    for system_name in args.only:
        model_directory = args.work / system_name
        start_time = (model_directory / _START_MARKER_FILE).stat().st_mtime
        for epoch in args.epochs:
            checkpoint_path = model_directory / f"checkpoint{epoch}.pt"
            training_minutes = (checkpoint_path.stat().st_mtime - start_time) / 60
            translations = translate_test_set(system_name, args.data, checkpoint_path, source_lines)
            bleu = create_character_bleu().corpus_score(translations, [references]).score
            print(f"| {system_name} | {epoch} | {training_minutes:.1f} | {bleu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
