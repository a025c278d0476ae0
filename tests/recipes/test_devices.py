import shutil
from dataclasses import replace

import pytest
import torch

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.recipes.flags import parse_flags


@pytest.fixture
def build_flags(data_directory, tmp_path):
    """A function that returns the training flags for a corpus size and a GPU count."""
    data_copy = shutil.copytree(data_directory, tmp_path / "data")

    def build_training_flags(token_count, gpu_count, recipe="default", user_flags=""):
        replace(Manifest.read_optional(data_copy), train_tokens=token_count).write(data_copy)
        command = build_training_command(data_copy, tmp_path, recipe, user_flags.split(), gpu_count)
        return parse_flags(command.arguments)

    return build_training_flags


def compute_effective_batch_size(flags):
    size_per_gpu = int(flags.get("--max-tokens") or flags["--batch-size"])
    update_freq = int(flags.get("--update-freq", 1))
    return size_per_gpu * update_freq * int(flags.get("--distributed-world-size", 1))


@pytest.mark.parametrize(
    ("token_count", "recipe", "expected_size"),
    [
        (200_000, "default", 1024),
        (5_000_000, "default", 8192),
        (50_000_000, "default", 16384),
        (50_000_000, "paper", 120),
    ],
)
def test_effective_batch_size_is_independent_of_the_gpu_count(
    build_flags, token_count, recipe, expected_size
):
    flag_sets = [build_flags(token_count, gpu_count, recipe) for gpu_count in (1, 2, 3, 8)]
    assert set(map(compute_effective_batch_size, flag_sets)) == {expected_size}
    assert len({flags["--lr"] for flags in flag_sets}) == 1
    assert flag_sets[-1]["--distributed-world-size"] == ("1" if expected_size == 1024 else "8")


def test_gpu_raises_the_learning_rate_and_worker_count_unless_overridden(build_flags):
    cpu_flags, gpu_flags = (build_flags(5_000_000, gpu_count) for gpu_count in (0, 1))
    assert (compute_effective_batch_size(cpu_flags), cpu_flags["--lr"]) == (4096, "0.0015")
    assert (gpu_flags["--lr"], gpu_flags["--num-workers"]) == ("0.0021", "2")
    flags = build_flags(5_000_000, 8, user_flags="--max-tokens 999")
    assert (compute_effective_batch_size(flags), flags["--lr"]) == (999, "0.0015")
    assert build_flags(200_000, 8, user_flags="--distributed-world-size 4")["--max-tokens"] == "256"


@pytest.mark.parametrize(("previous_max_tokens", "gpu_count"), [(4096, 8), (8192, 0)])
def test_resumed_run_keeps_its_batch_size_on_different_hardware(
    build_flags, model_directory, tmp_path, previous_max_tokens, gpu_count
):
    state = torch.load(model_directory / "checkpoint_last.pt")
    state["cfg"]["dataset"]["max_tokens"] = previous_max_tokens
    torch.save(state, tmp_path / "checkpoint_last.pt")
    assert compute_effective_batch_size(build_flags(5_000_000, gpu_count)) == previous_max_tokens
