"""Mixed-precision training: matrix multiplications in 16 bits, with float32 weights."""

import torch

from fairseq_syntax.runtime.hardware import has_fast_bf16


def create_training_autocast(
    mode: str, device: torch.device, uses_fp16: bool, uses_amp: bool
) -> torch.autocast:
    """Create the context for ``--autocast`` `mode`. ``--fp16`` and ``--amp`` take precedence."""
    # The cast cache is disabled, because a cached cast would be missing from a captured graph.
    if uses_amp:
        return torch.autocast("cuda", torch.float16, cache_enabled=False)
    uses_bf16 = mode == "bf16" or (mode == "auto" and has_fast_bf16(device))
    return torch.autocast(
        device.type, torch.bfloat16, enabled=uses_bf16 and not uses_fp16, cache_enabled=False
    )
