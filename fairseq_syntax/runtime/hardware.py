"""Detection of fast numeric types, and process-wide performance tuning."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

lazy import torch

from fairseq_syntax.runtime.processes import get_core_count

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_MALLOC_THRESHOLD_BYTES = 2**30


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def has_avx512_vnni(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_vnni_supported()


def has_fast_int8(device: torch.device) -> bool:
    """Return whether `device` is a CPU with int8 vector instructions: x86 with AVX2, or ARM64."""
    is_arm = platform.machine() in ("arm64", "aarch64")
    return device.type == "cpu" and (is_arm or torch.cpu._is_avx2_supported())


@cache
def tune_process() -> None:
    """Call `tune_memory_management`, and limit PyTorch's threads to the available cores.

    Call it before any matrix multiplication. It does not import PyTorch. The commands and the
    fairseq task call it, and `Translator` does not.
    """
    tune_memory_management()
    if "OMP_NUM_THREADS" in os.environ:
        return
    # PyTorch's default thread count ignores CPU quotas.
    if "torch" not in sys.modules:
        if get_core_count() < (os.cpu_count() or 1):
            os.environ["OMP_NUM_THREADS"] = str(get_core_count())
    elif torch.get_num_threads() > get_core_count():
        torch.set_num_threads(get_core_count())


def tune_memory_management() -> None:
    """Tune the garbage collector and malloc for the whole process."""
    gc.set_threshold(50_000)  # a full collection traverses all of PyTorch's objects
    if platform.libc_ver()[0] == "glibc":
        # By default glibc unmaps a freed tensor at once, which causes page faults in every step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _MALLOC_THRESHOLD_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, _MALLOC_THRESHOLD_BYTES)


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Skip the collections that the allocation of many long-lived objects would trigger."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
