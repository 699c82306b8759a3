"""Where the benchmarks run: targets on one core; the load, looplag and every other tool on another."""

import argparse
import contextlib
import os
import platform
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import usage

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "live"))

import harness  # noqa: E402

HERE = Path(__file__).resolve().parent
BUILT = harness.BUILD / "tests" / "bench"
CORES = sorted(os.sched_getaffinity(0))
LOAD_CORE, SERVER_CORE = CORES[0], CORES[-1]
PINNING = "The target has one core; the load and looplag share another."
INTERVALS = "Medians, with 95% bootstrap intervals."


def parse_options(description: str | None, **sizes: tuple[float, float, str]) -> argparse.Namespace:
    """Each size is its default, its value with --quick, and its help."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="only show that the benchmark runs")
    parser.add_argument("--only", default="", metavar="REGEX", help="measure only the rows that match")
    for name, (default, _, meaning) in sizes.items():
        parser.add_argument(f"--{name}", type=type(default), help=f"{meaning} (default {default})")
    options = parser.parse_args()
    for name, (default, quick, _) in sizes.items():
        if getattr(options, name) is None:
            setattr(options, name, quick if options.quick else default)
        if getattr(options, name) <= 0:
            parser.error(f"--{name} must be above 0")
    options.wants = re.compile(options.only, re.IGNORECASE).search
    return options


class Rig(harness.Processes):
    def pinned(self, *argv: object, **options: Any) -> harness.Target:
        return self.target("taskset", "-c", SERVER_CORE, *argv, **options)

    @contextlib.contextmanager
    def looplag(
        self, *args: object, loops: int = 1, stir: Callable[[], object] = lambda: None
    ) -> Iterator[harness.Recorder]:
        """Records, from when the loops are found and their symbols read. stir() makes them turn."""
        recorder = self.record(*args)

        def has_loops() -> bool:
            stir()
            return len({loop["id"] for loop in recorder.events("loop")}) >= loops

        harness.wait_until(has_loops, f"looplag to find {loops} loops")
        harness.wait_until(lambda: is_resting(recorder.process.pid), "looplag to settle")
        yield recorder
        recorder.process.send_signal(signal.SIGINT)
        _, complaint = recorder.process.communicate(timeout=harness.PATIENCE_S)
        assert recorder.process.returncode == 0, complaint


def is_resting(pid: int) -> bool:
    before_ns = usage.cpu_ns(pid)
    time.sleep(0.02)
    return usage.cpu_ns(pid) - before_ns < 2e6


@contextlib.contextmanager
def new_rig() -> Iterator[Rig]:
    if len(CORES) < 2 or os.geteuid() != 0:
        sys.exit("The benchmarks need root and two cores. Run them with ./dev bench.")
    os.sched_setaffinity(0, {LOAD_CORE})
    # What was started is ended on the way out, which SIGTERM would skip.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="looplag-bench-") as folder, Rig(Path(folder)) as rig:
        yield rig


def print_machine() -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{model[1] if model else platform.machine()}, {len(CORES)} cores, Linux {platform.release()}; "
        f"load average {os.getloadavg()[0]:.1f} at the start.",
        flush=True,
    )
