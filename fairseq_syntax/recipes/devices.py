"""Adjustment of a recipe's batch size, learning rate and worker count for GPUs."""

import math
from pathlib import Path

lazy import torch

from fairseq_syntax.checkpoints.paths import BEST_CHECKPOINT, LAST_CHECKPOINT, find_checkpoint
from fairseq_syntax.recipes.flags import Flags, Recipe
lazy from fairseq_syntax.checkpoints.serialization import (
    get_effective_batch_size,
    read_checkpoint_state,
)

_WORLD_SIZE_FLAG = "--distributed-world-size"
# Recipes with smaller batches are for small corpora, where the update count outweighs the speed.
_MIN_TOKENS_FOR_DOUBLING = 4096
_GPU_BATCH_SIZE_RANGES = {"--max-tokens": (1024, 8192), "--batch-size": (15, 240)}
"""The minimum and the maximum batch size of one forward pass on one GPU."""


def count_gpus(user_flags: Flags) -> int:
    return 0 if "--cpu" in user_flags else torch.cuda.device_count()


def _read_previous_max_tokens(model_directory: Path) -> int | None:
    """Read the maximum token count per update of the run in `model_directory`, if there is one."""
    if path := find_checkpoint(model_directory, LAST_CHECKPOINT, BEST_CHECKPOINT):
        return get_effective_batch_size(read_checkpoint_state(path)["cfg"])["max_tokens"]
    return None


def scale_batch_for_gpus(
    recipe: Recipe, user_flags: Flags, gpu_count: int, model_directory: Path
) -> Recipe:
    """Double the batch size on GPUs, with √2 times the learning rate and half the warm-up.

    A run that resumes from `model_directory` keeps its batch size, whatever `gpu_count` is.
    """
    max_tokens = recipe.resolve_flags(user_flags).get("--max-tokens", 0)
    if max_tokens < _MIN_TOKENS_FOR_DOUBLING:
        return recipe
    previous_max_tokens = _read_previous_max_tokens(model_directory)
    if previous_max_tokens == max_tokens or (
        not gpu_count and previous_max_tokens != 2 * max_tokens
    ):
        return recipe
    return recipe.set_flags(
        {
            "--max-tokens": 2 * max_tokens,
            "--lr": round(recipe.other_flags["--lr"] * 2**0.5, 4),
            "--warmup-updates": recipe.lr_scheduler["--warmup-updates"] // 2,
        }
    )


def distribute_batch(recipe: Recipe, user_flags: Flags, gpu_count: int) -> Recipe:
    """Split the recipe's batch over GPUs and accumulation steps, keeping the size of an update.

    A batch size in `user_flags` is not split: it applies to each GPU.
    """
    if not gpu_count:
        return recipe
    recipe = recipe.set_flags({"--num-workers": 2})
    recipe_flags = recipe.resolve_flags(user_flags)
    size_flag = next((name for name in _GPU_BATCH_SIZE_RANGES if name in recipe_flags), None)
    if size_flag is None:
        return recipe
    total_size = recipe_flags[size_flag]
    min_size, max_size = _GPU_BATCH_SIZE_RANGES[size_flag]
    if str(user_flags.get(_WORLD_SIZE_FLAG)).isdecimal():
        world_size = int(user_flags[_WORLD_SIZE_FLAG])
    else:
        max_world_size = max(1, min(gpu_count, total_size // min_size))
        world_size = max(
            divisor for divisor in range(1, max_world_size + 1) if total_size % divisor == 0
        )
    size_per_gpu = total_size / max(1, world_size)
    update_freq = 1 if "--update-freq" in user_flags else math.ceil(size_per_gpu / max_size)
    return recipe.set_flags(
        {
            size_flag: math.ceil(size_per_gpu / update_freq),
            "--update-freq": update_freq,
            _WORLD_SIZE_FLAG: world_size,
            "--required-batch-size-multiple": 1,  # or fairseq would round the batch size down
            "--ddp-backend": "legacy_ddp",  # PyTorch's DDP does not work with CUDA graph replay
        }
    )
