"""Correctness checks for training and beam search on the GPU, or on the CPU if there is no GPU."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks.timing import BenchmarkError, build_fairseq_command, run_command
from fairseq_syntax import Translator
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.search.config import BeamSearchConfig, SearchFunction
from fairseq_syntax.search.device import DeviceSearch
from fairseq_syntax.search.inference_layers import optimize_for_inference

HAS_GPU = torch.cuda.is_available()
_SMALL_MODEL_FLAGS = (
    "--arch syntax_transformer --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 64 "
    "--encoder-ffn-embed-dim 64 --optimizer adamw --lr 0.005 --max-tokens 512 --num-workers 0 "
    "--criterion label_smoothed_cross_entropy_with_rdrop --rdrop-alpha 1 --log-format json "
    f"--max-update {200 if HAS_GPU else 30} --log-interval 10 --no-epoch-checkpoints "
    "--save-interval 99 --validate-interval 99 --distributed-world-size 1"
)
_DATA_NAME_AND_FLAGS_BY_TASK = {
    "dependency_translation": ("data", "--syntax bias"),
    "script_conversion": ("lexicon", "--lexicon-hints 2"),
}
# fairseq flattens 16-bit gradients, and recovers from their overflow, only on a GPU.
_FP16_FLAGS = "--fp16" if HAS_GPU else "--fp16 --fp16-no-flatten-grads --fp16-init-scale 1"
_PRECISION_FLAGS_BY_LABEL = {
    "autocast": "--autocast bf16",
    "`--fp16`": _FP16_FLAGS,
    "`--amp`": "--amp",
}
_MIN_AGREEMENT_FRACTION = 0.98  # below 1, because rounding can break a tie differently

type Check = Callable[[], str]
"""A function that returns a summary of its result, or raises `BenchmarkError`."""


def _check_training(
    work_directory: Path, task_name: str, flags: str, reference_losses: dict[str, float]
) -> str:
    """Train a small model, and check that its loss decreases and ends near the reference loss.

    The first run of a task whose loss decreases stores its final loss in `reference_losses`.
    """
    data_name, task_flags = _DATA_NAME_AND_FLAGS_BY_TASK[task_name]
    model_directory = work_directory / task_name
    if task_name in reference_losses:
        run_index = len(list(work_directory.glob(f"{task_name}*")))
        model_directory = work_directory / f"{task_name}-{run_index}"
    command = *build_fairseq_command("train", task_name), work_directory / data_name
    arguments = f"{_SMALL_MODEL_FLAGS} {task_flags} {flags}".split()
    log_text = run_command(*command, "--save-dir", model_directory, *arguments).output
    initial_loss, *_, final_loss = map(float, re.findall(r'"loss": "([^"]+)"', log_text))
    summary = f"loss from {initial_loss:.2f} to {final_loss:.2f}"
    if final_loss < 0.95 * initial_loss:
        reference_loss = reference_losses.setdefault(task_name, final_loss)
        if abs(final_loss - reference_loss) < 0.1 * initial_loss:
            return summary
    raise BenchmarkError(summary)


def _check_search(work_directory: Path, *flags: str) -> str:
    """Run `_compare_searches` in a subprocess, and return its last line of output.

    A failed CUDA graph capture can leave the GPU unusable for the process that attempted it.
    """
    output = run_command(sys.executable, "-m", __name__, work_directory, *flags).output
    return output.split("\n")[-2]


def iter_checks(work_directory: Path) -> Iterator[tuple[str, Check | None]]:
    """Yield each label with its check, or with None if it needs a GPU and there is none."""
    reference_losses: dict[str, float] = {}
    for graph_flag, label_suffix in (("", ""), ("--cuda-graphs", ", CUDA graphs")):
        can_run_graph_mode = HAS_GPU or not graph_flag
        for task_name in _DATA_NAME_AND_FLAGS_BY_TASK:
            for precision_label, precision_flags in _PRECISION_FLAGS_BY_LABEL.items():
                flags = f"{precision_flags} {graph_flag}"
                check = partial(_check_training, work_directory, task_name, flags, reference_losses)
                can_run = can_run_graph_mode and (HAS_GPU or precision_flags != "--amp")
                yield f"`{task_name}`, {precision_label}{label_suffix}", check if can_run else None
        check = partial(_check_search, work_directory, *graph_flag.split())
        label = f"Device beam search equals CPU beam search{label_suffix}"
        yield label, check if can_run_graph_mode else None


def _compare_searches(work_directory: Path, uses_cuda_graphs: bool) -> None:
    """Exit with status 1 unless the CPU and device searches agree on almost all best scores."""
    model_directory = work_directory / "dependency_translation"
    cpu_translator = Translator.load(model_directory, device="cpu", precision="fp32")
    device_search: SearchFunction
    if HAS_GPU:
        device_search = Translator.load(
            model_directory, device="cuda", precision="fp32", cuda_graphs=uses_cuda_graphs
        ).pipeline.model.search
    else:
        network = cpu_translator.pipeline.model.network
        encoder, decoder = (
            optimize_for_inference(stack, "fp32", is_cpu=False)
            for stack in (network.encoder, network.decoder)
        )
        device_search = DeviceSearch([encoder], [decoder], torch.float32, torch.device("cpu"), None)
    lines = list(read_lines(work_directory / "test.mn"))[:200]
    tokenized_lines = map(cpu_translator.pipeline.model.tokenizer.tokenize_source, lines)
    source_ids = list(
        map(cpu_translator.pipeline.model.source_vocabulary.encode_tokens, tokenized_lines)
    )
    config = BeamSearchConfig(
        nbest=2,
        max_len_a=1,
        max_len_b=5,
        suppressed_token_ids=cpu_translator.pipeline.model.target_vocabulary.non_text_ids,
    )
    device_search(source_ids, config)  # captures any CUDA graphs, which the second call replays
    nbest_pairs = zip(
        cpu_translator.pipeline.model.search(source_ids, config),
        device_search(source_ids, config),
        strict=True,
    )
    agreement_count = sum(
        abs(cpu_hypotheses[0].score - device_hypotheses[0].score) < 1e-3
        for cpu_hypotheses, device_hypotheses in nbest_pairs
    )
    print(f"{agreement_count} of {len(source_ids)} best scores agree")
    sys.exit(agreement_count < _MIN_AGREEMENT_FRACTION * len(source_ids))


if __name__ == "__main__":
    _compare_searches(Path(sys.argv[1]), "--cuda-graphs" in sys.argv)
