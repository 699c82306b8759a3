"""Beside six CPU hogs, `gate --max 50ms` must pass clean code and fail a 100 ms spin or sleep, every time."""

import argparse
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "live"))

from gate_server import CLEAN_LOAD, cpu_hogs, gate_server  # noqa: E402

CASES: dict[str, tuple[list[str], int]] = {
    "clean": ([], 0),
    "100 ms spin": (["/spin"], 1),
    "100 ms sleep": (["/sleep"], 1),
}
LONGEST_TURN = re.compile(r"longest turn +50\.0 ms +([\d.]+ m?s) +([\d.]+ m?s)")


def milliseconds(text: str) -> float:
    number, unit = text.split()
    return float(number) * (1000 if unit == "s" else 1)


def span(values: list[float]) -> str:
    return f"{min(values):.0f} to {max(values):.0f} ms" if values else "none"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    wrong = 0
    print("| Code | Right verdicts | Longest turn, own time | Longest turn, wall time |\n|---|---|---|---|")
    for name, (paths, status) in CASES.items():
        right, own, wall = 0, [], []
        for _ in range(runs):
            with cpu_hogs():
                result = gate_server("--max", "50ms", paths=CLEAN_LOAD + paths)
            if result.returncode == status:
                right += 1
            else:
                print(result.stdout, result.stderr, file=sys.stderr)
            if row := LONGEST_TURN.search(result.stdout):
                own.append(milliseconds(row[1]))
                wall.append(milliseconds(row[2]))
        wrong += runs - right
        print(f"| {name} | {right} of {runs} | {span(own)} | {span(wall)} |", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
