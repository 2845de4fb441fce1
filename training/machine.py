"""Getting the most out of the machine that trains."""

import os

import torch

from core.allocator import keep_freed_memory
from core.generation.hardware import usable_cores


def prepare_process() -> None:
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    keep_freed_memory()
    # Left alone, torch keeps a compiled kernel for each shape of batch, which takes gigabytes.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "48")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively, several times faster than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    enabled = fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16 if enabled else None, enabled=enabled)
