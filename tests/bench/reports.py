#!/usr/bin/env python3
"""Times every report format on a day's recording and on ten days'.

Usage: tests/bench/reports.py [DAYS...]
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("LOOPLAG_BUILD", Path(__file__).resolve().parents[2] / "build"))
LOOPLAG = BUILD / "cmd" / "looplag"
RUNS_OF_A_DAY = 3


def formats() -> list[str]:
    usage = subprocess.run([LOOPLAG, "report", "--help"], check=True, capture_output=True, text=True).stdout
    return str(re.findall(r"--format=NAME +(.*)", usage)[0]).split(", ")


def measure(recording: Path, name: str, output: Path) -> tuple[float, float]:
    """CPU seconds, and the peak resident size in MB."""
    argv = [str(LOOPLAG), "report", str(recording), "--format", name]
    to_output = (os.POSIX_SPAWN_OPEN, 1, str(output), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    _, status, usage = os.wait4(os.posix_spawn(argv[0], argv, os.environ, file_actions=[to_output]), 0)
    if status != 0:
        sys.exit(f"--format {name} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        recording, output = Path(folder, "days.jsonl"), Path(folder, "report")
        for days in sys.argv[1:] or ["1", "10"]:
            with recording.open("wb") as file:
                subprocess.run([BUILD / "tests/bench/synthesize", "day", days], check=True, stdout=file)
            print(
                f"\n{days} x one loop for a day with 10,000 stalls: {recording.stat().st_size / 1e6:.1f} MB"
            )
            print(f"{'format':<12}{'CPU s':>8}{'peak MB':>9}{'output MB':>11}")
            for name in formats():
                runs = [measure(recording, name, output) for _ in range(RUNS_OF_A_DAY if days == "1" else 1)]
                seconds, peak_mb = map(statistics.median, zip(*runs, strict=True))
                print(
                    f"{name:<12}{seconds:>8.2f}{peak_mb:>9.0f}{output.stat().st_size / 1e6:>11.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
