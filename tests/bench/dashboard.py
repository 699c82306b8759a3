"""Measures the dashboard at 200x60: how soon a key is answered, its CPU at rest, and its memory over time.

Usage: dashboard.py [keys] [storm] [rest] [memory]
"""

import contextlib
import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(os.environ.get("LOOPLAG_BUILD", Path(__file__).resolve().parents[2] / "build"))
LOOPLAG = BUILD / "cmd" / "looplag"
CLEAR_SCREEN = b"\x1b[2J"
# Every view in every window, with moving, opening, sorting, folding and filtering.
TOUR = "".join(f"1jjo2jjGg\n3jj45jjlff2/menu\n3/\x15\n+-{window}" for window in "wwww")
IDLE_TARGET = "setInterval(() => {}, 100); console.log()"
STORM_TARGET = """
const cell = new Int32Array(new SharedArrayBuffer(4));
const stall = () => { Atomics.wait(cell, 0, 0, 1.2); setImmediate(stall); };
stall(); console.log();
"""


class Dashboard:
    def __init__(self, pid: int, terminal: int) -> None:
        self.pid = pid
        self.terminal = terminal

    def read_until(self, wanted: bytes) -> None:
        seen = b""
        while wanted not in seen:
            assert select.select([self.terminal], [], [], 120)[0], "the dashboard drew nothing"
            seen += os.read(self.terminal, 1 << 16)

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                os.read(self.terminal, 1 << 16)

    def cpu_ms(self) -> float:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e6

    def rss_mb(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    def wait_for_rest(self) -> None:
        before_ms = 0.0
        while self.cpu_ms() > before_ms:
            before_ms = self.cpu_ms()
            self.watch(1)

    def time_key(self, key: str) -> tuple[float, float]:
        """Wall and CPU time. Ctrl-L makes the answer a whole frame, which no other frame can be taken for."""
        self.watch(0.03)
        start, start_cpu_ms = time.monotonic(), self.cpu_ms()
        os.write(self.terminal, key.encode() + b"\f")
        self.read_until(CLEAR_SCREEN)
        wall_ms = 1000 * (time.monotonic() - start)
        self.watch(0.01)
        return wall_ms, self.cpu_ms() - start_cpu_ms

    def time_tour(self, title: str) -> None:
        times = [self.time_key(key) for key in TOUR]
        for name, values in zip(("wall", "CPU"), zip(*times, strict=True), strict=True):
            slowest = max(range(len(TOUR)), key=values.__getitem__)
            print(
                f"{title}, {name}: median {statistics.median(values):.1f} ms, "
                f"worst {values[slowest]:.1f} ms ({TOUR[slowest]!r}), of {len(TOUR)} keys"
            )


@contextlib.contextmanager
def dashboard(*arguments: object) -> Iterator[Dashboard]:
    terminal, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
    environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    with subprocess.Popen(
        [LOOPLAG, *map(str, arguments)], stdin=inner, stdout=inner, env=environment
    ) as process:
        os.close(inner)
        try:
            opened = Dashboard(process.pid, terminal)
            opened.read_until(b"utilized")
            yield opened
        finally:
            process.kill()
            os.close(terminal)


@contextlib.contextmanager
def node(script: str) -> Iterator[int]:
    with subprocess.Popen(["node", "-e", script], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline()
            yield process.pid
        finally:
            process.kill()


def measure_keys() -> None:
    with tempfile.NamedTemporaryFile() as recording:
        subprocess.run([BUILD / "tests" / "bench" / "synthesize", "storm"], stdout=recording, check=True)
        with dashboard("replay", recording.name) as opened:
            opened.time_tour("256 loops, 100,000 stalls seen")
            os.write(opened.terminal, b"<")
            opened.wait_for_rest()
            os.write(opened.terminal, b" ")
            opened.time_tour("the same, with 330 more stalls a second")


def measure_storm() -> None:
    with node(STORM_TARGET) as pid, dashboard(pid, "--threshold", "1ms") as opened:
        opened.watch(15)
        opened.time_tour("live, in a storm of stalls")


def measure_rest() -> None:
    with node(IDLE_TARGET) as pid, dashboard(pid) as opened:
        opened.watch(3)
        start_ms = opened.cpu_ms()
        opened.watch(20)
        print(f"at rest, measuring included: {(opened.cpu_ms() - start_ms) / 200:.2f}% of a core")


def measure_memory() -> None:
    with node(STORM_TARGET) as pid, dashboard(pid, "--threshold", "1ms") as opened:
        for minute in range(1, 7):
            opened.watch(60)
            print(f"resident memory after {minute} min of a storm: {opened.rss_mb():.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {"keys": measure_keys, "storm": measure_storm, "rest": measure_rest, "memory": measure_memory}
    for part in sys.argv[1:] or parts:
        parts[part]()
