"""Builds the native targets in the ways that programs are shipped, and finds their stalls in a report."""

import subprocess
from pathlib import Path
from typing import Any

from harness import TARGETS, Processes, Recorder, wait_until

Json = dict[str, Any]

SOURCE = TARGETS / "native_stalls.c"
STALL_MS = 120


def build(output: Path, *options: str, compiler: str = "gcc", source: Path = SOURCE) -> Path:
    subprocess.run([compiler, "-O2", "-fomit-frame-pointer", *options, "-o", output, source], check=True)
    return output


def marked_line(source: Path, mark: str) -> int:
    lines = source.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.removesuffix(" */").endswith(mark))
    return number


def place(frame: Json) -> tuple[str, str, int | None]:
    return frame["function"], frame["file"], frame["line"]


def blame(function: str, kind: str) -> tuple[str, str, int]:
    return function, str(SOURCE), marked_line(SOURCE, f"blame: {kind}")


def watch(processes: Processes, *args: object, loops: int = 1, **options: Any) -> Recorder:
    """Starts recording, and waits until that many loops are being measured."""
    recorder: Recorder = processes.record(*args, **options)
    wait_until(lambda: len(recorder.events("loop")) >= loops, "the loops")
    return recorder


def stall_of(report: Json, pid: int, span: Json, clock_offset_ns: int = 0) -> Json:
    """The stall in the middle of the span that the target measured."""
    middle_ns = (span["start_ns"] + span["end_ns"]) // 2 - clock_offset_ns
    stalls: list[Json] = [stall for stall in report["stalls"] if stall["pid"] == pid]
    (stall,) = (s for s in stalls if 0 <= middle_ns - s["start_ns"] <= s["duration_ms"] * 1e6)
    return stall


def own_stack(stall: Json) -> list[Json]:
    """Also where a crowded machine took most of the stall, so that it has no culprit."""
    stack: list[Json] = stall["stack"] or stall["profile"][0]["stack"]
    return stack


def program_frames(stall: Json) -> list[tuple[str, str, int | None]]:
    """Innermost first, so the first is to blame."""
    return [place(frame) for frame in own_stack(stall) if frame["owner"] != "system"]
