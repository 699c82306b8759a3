"""Builds the native targets in the ways that programs are shipped, and finds their stalls in a report."""

import subprocess
from pathlib import Path

from harness import TARGETS
from truth import Json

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


def own_stack(stall: Json) -> list[Json]:
    """Also where a crowded machine took most of the stall, so that it has no culprit."""
    stack: list[Json] = stall["stack"] or stall["profile"][0]["stack"]
    return stack


def program_frames(stall: Json) -> list[tuple[str, str, int | None]]:
    """Innermost first, so the first is to blame."""
    return [place(frame) for frame in own_stack(stall) if frame["owner"] != "system"]
