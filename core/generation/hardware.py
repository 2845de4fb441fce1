"""What this machine offers, found out without importing torch where that can be avoided."""

import math
import os
import shutil
from pathlib import Path
from typing import Literal

from core.errors import ChinwagError
from core.generation.options import Device

CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise ChinwagError(
            "No CUDA device is available. Use --device cpu, or install NVIDIA's driver "
            "and the CUDA build of torch."
        )
    return "cpu"


def usable_cores() -> int:
    """The cores that this process may use, which in a container are fewer than the host's."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    if CGROUP_QUOTA.exists():
        quota, period = CGROUP_QUOTA.read_text().split()
        if quota != "max":
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
