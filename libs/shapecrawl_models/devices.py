"""What a model runs on."""

import functools
import math
import os
import sys
from pathlib import Path

# NVIDIA's, AMD's and WSL's.
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@functools.cache
def gpu() -> str | None:
    """Torch's name for the GPU, if there is one that it can use."""
    # Importing torch takes seconds, so it is asked only where the answer could be yes.
    if sys.platform == "linux" and not any(map(os.path.exists, _GPU_DEVICES)):
        return None
    import torch

    device = torch.accelerator.current_accelerator(check_available=True)
    return device.type if device else None


def threads() -> int:
    """The cores that this process may use, unless OMP_NUM_THREADS says otherwise."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container sees all of its host's cores, whatever its limit.
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # No such file, or "max".
        return cores
    return min(cores, math.ceil(quota / period))
