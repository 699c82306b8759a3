"""What a process of ours uses: CPU time, memory, descriptors, and the run time of its BPF programs."""

import contextlib
import ctypes
import os
import platform
import re
import time
from collections.abc import Iterator
from pathlib import Path

SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
BPF_ENABLE_STATS = 32
CPUCLOCK_SCHED = 2


def cpu_ns(pid: int) -> int:
    """Of all threads. The clock's id is what clock_getcpuclockid gives."""
    return time.clock_gettime_ns(~pid << 3 | CPUCLOCK_SCHED)


def numbers_in(path: Path) -> dict[str, int]:
    return {key: int(value) for key, value in re.findall(r"^(\w+):\s+(\d+)", path.read_text(), re.MULTILINE)}


def status(pid: int) -> dict[str, int]:
    return numbers_in(Path(f"/proc/{pid}/status"))


def megabytes(pid: int, key: str) -> float:
    return status(pid)[key] * 1024 / 1e6


def descriptors(pid: int) -> list[dict[str, int]]:
    found = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(numbers_in(path))
    return found


def bpf_maps(pid: int) -> list[dict[str, int]]:
    return list({info["map_id"]: info for info in descriptors(pid) if "map_type" in info}.values())


def bpf_run_ns(pid: int) -> int:
    return sum(
        {info["prog_id"]: info["run_time_ns"] for info in descriptors(pid) if "run_time_ns" in info}.values()
    )


@contextlib.contextmanager
def bpf_timed() -> Iterator[None]:
    """The kernel times BPF programs while this descriptor is open. That slows them: time nothing else."""
    libc = ctypes.CDLL(None, use_errno=True)
    run_time = ctypes.c_uint32(0)
    descriptor = libc.syscall(SYS_BPF, BPF_ENABLE_STATS, ctypes.byref(run_time), ctypes.sizeof(run_time))
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "the kernel refuses BPF_ENABLE_STATS")
    try:
        yield
    finally:
        os.close(descriptor)
