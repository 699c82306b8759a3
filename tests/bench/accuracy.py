"""Scores looplag and its peers on 18 kinds of stall: seen, function, line, cause and length."""

import os
import re
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from paired import print_table
from rig import harness, new_rig, parse_options, print_machine
from witnesses import REPORT_DELAY_NS, STALLS_JS, WITNESSES, Frame, Testimony, Window, Witness

STALL_MS = 200
ENDLESS_S = 1.2
LARGE_FILE_MB = 200
Provoke = Callable[[harness.Target, Path], list[Window]]


def asked(command: str, *lengths_ms: int) -> Provoke:
    return lambda target, _: [Window(**target.ask(command, ms)) for ms in lengths_ms or [STALL_MS]]


def read_large_file(target: harness.Target, folder: Path) -> list[Window]:
    with (folder / "large").open("wb") as file:
        file.writelines(bytes(1_000_000) for _ in range(LARGE_FILE_MB))
    return [Window(**target.ask("file", 0, folder / "large"))]


def read_slow_fifo(target: harness.Target, folder: Path) -> list[Window]:
    os.mkfifo(folder / "fifo")
    target.tell("file", 0, folder / "fifo")
    with (folder / "fifo").open("wb"):
        time.sleep(STALL_MS / 1000)
    return [Window(**target.answer())]


def stop_while_busy(target: harness.Target, _: Path) -> list[Window]:
    target.tell("busy", 100)
    time.sleep(0.06)
    os.kill(target.pid, signal.SIGSTOP)
    time.sleep(2 * STALL_MS / 1000)
    os.kill(target.pid, signal.SIGCONT)
    return [Window(**target.answer())]


def loop_for_ever(target: harness.Target, _: Path) -> list[Window]:
    start_ns = time.monotonic_ns()
    target.tell("endless")
    time.sleep(ENDLESS_S)
    target.process.kill()
    return [Window(start_ns, time.monotonic_ns())]


class Kind(NamedTuple):
    provoke: Provoke
    mark: str | None  # of the guilty line in stalls.js; none where no code is to blame
    cause: str
    telltale: str  # frames that give the cause away in a tool that names none


KINDS = {
    "busy loop": Kind(asked("busy"), "busy", "cpu", "busyLoop"),
    "`JSON.parse`": Kind(asked("json"), "json", "cpu", "JsonPars|^parse$"),
    "`pbkdf2Sync`": Kind(asked("pbkdf2"), "pbkdf2", "cpu", "(?i)pbkdf2|sha512"),
    "backtracking": Kind(asked("regexp"), "regexp", "cpu", "RegExp"),
    "sort": Kind(asked("sort"), "sort", "cpu", "SortFast|__introsort|^sort$"),
    "200 MB read": Kind(read_large_file, "file", "file", "readFileSync|sys_read"),
    "slow FIFO": Kind(read_slow_fifo, "file", "file", "readFileSync|sys_read"),
    "`execSync`": Kind(asked("exec"), "exec", "child", "execSync|SyncProcessRunner"),
    "`deflateSync`": Kind(asked("deflate"), "deflate", "cpu", "(?i)deflate|zlib|longest_match"),
    "`Atomics.wait`": Kind(asked("atomics"), "atomics", "lock", "^wait$|Futex|AtomicsWait"),
    "`nextTick` chain": Kind(asked("nexttick"), "nexttick", "cpu", "processTicks"),
    "promise chain": Kind(asked("promises"), "promises", "cpu", "Microtasks"),
    "GC": Kind(asked("gc"), "gc", "gc", "garbage collector|^gc$|CollectGarbage|Marking"),
    "SIGSTOP": Kind(stop_while_busy, None, "stopped", "do_signal_stop"),
    "500 callbacks": Kind(asked("callbacks"), "callbacks", "cpu", "shortCallback"),
    "3 and 8 ms": Kind(asked("busy", 3, 8), "busy", "cpu", "busyLoop"),
    "in a worker": Kind(asked("worker"), "busy", "cpu", "busyLoop"),
    "endless loop": Kind(loop_for_ever, "endless", "cpu", "endlessLoop"),
}
ENDLESS = "endless loop"
QUICK_KINDS = ("busy loop", "`execSync`")
POINTS = ("seen", "function", "line", "cause")


class Score(NamedTuple):
    points: frozenset[str]
    errors_ms: list[float]


def guilty_frame(mark: str) -> Frame:
    before = STALLS_JS.read_text().partition(f"// guilty: {mark}\n")[0]
    return Frame(re.findall(r"^function (\w+)", before, re.MULTILINE)[-1], line=before.count("\n") + 1)


def blamed_frame(testimony: Testimony) -> Frame | None:
    """The program's own innermost frame that has the most weight."""
    weights: dict[Frame | None, float] = {}
    for stack, weight in testimony.stacks.items():
        frame = next((frame for frame in stack if frame.file.endswith(STALLS_JS.name)), None)
        weights[frame] = weights.get(frame, 0) + weight
    return max(weights, key=lambda frame: weights[frame])


def shows_cause(kind: Kind, testimony: Testimony) -> bool:
    if testimony.cause:
        return testimony.cause == kind.cause
    telling = sum(
        weight
        for stack, weight in testimony.stacks.items()
        if any(re.search(kind.telltale, frame.function) for frame in stack)
    )
    return telling >= sum(testimony.stacks.values()) / 2


def points_for(kind: Kind, testimony: Testimony | None) -> frozenset[str]:
    if not testimony:
        return frozenset()
    blamed, guilty = blamed_frame(testimony), guilty_frame(kind.mark) if kind.mark else None
    function = bool(blamed and guilty and blamed.function.split(".")[-1] == guilty.function)
    line = bool(function and blamed and guilty and blamed.line == guilty.line)
    earned = (True, function, line, shows_cause(kind, testimony))
    return frozenset(point for point, is_earned in zip(POINTS, earned, strict=True) if is_earned)


def hear(witness: Witness, names: list[str]) -> Iterator[tuple[str, Score]]:
    windows = {}
    with new_rig() as rig:
        with witness(rig) as (target, question):
            for name in names:
                windows[name] = KINDS[name].provoke(target, rig.directory)
                time.sleep(REPORT_DELAY_NS / 1e9)
        for name in names:
            heard = [(window, question(window)) for window in windows[name]]
            points = frozenset.intersection(*(points_for(KINDS[name], said) for _, said in heard))
            errors_ms = [
                said.length_ms - window.length_ms for window, said in heard if said and said.length_ms
            ]
            yield name, Score(points, [] if name == ENDLESS else errors_ms)


def examine(witness: Witness, names: list[str], runs: int) -> dict[str, Score]:
    """Each point by the majority of the runs, and each kind's median error."""
    scores: dict[str, list[Score]] = {name: [] for name in names}
    # The endless loop has a target of its own, since a tool may lose everything when that is killed.
    groups = [[name for name in names if name != ENDLESS], [name for name in names if name == ENDLESS]]
    for group in filter(None, groups * runs):
        for name, score in hear(witness, group):
            scores[name].append(score)

    def settle(tries: list[Score]) -> Score:
        points = frozenset(point for point in POINTS if 2 * sum(point in one.points for one in tries) > runs)
        errors_ms = [error for one in tries for error in one.errors_ms]
        return Score(points, [median(errors_ms)] if errors_ms and points else [])

    return {name: settle(tries) for name, tries in scores.items()}


def total_row(tool: str, scores: dict[str, Score]) -> list[object]:
    errors_ms = [error for score in scores.values() for error in score.errors_ms]
    span = f"{min(errors_ms):+.1f} to {max(errors_ms):+.1f} ms" if errors_ms else "gives none"
    return [tool, *(sum(point in score.points for score in scores.values()) for point in POINTS), span]


def cell(score: Score) -> str:
    letters = "".join(point[0].upper() for point in POINTS if point in score.points)
    return " ".join([letters or "-", *(f"{error:+.1f}" for error in score.errors_ms)])


def main() -> None:
    options = parse_options(__doc__, runs=(3, 1, "runs of each tool; the majority counts"))
    print_machine()
    names = list(QUICK_KINDS if options.quick else KINDS)
    blamable = sum(KINDS[name].mark is not None for name in names)
    results: dict[str, dict[str, Score]] = {}
    print_table(
        [
            "Tool",
            f"Seen, of {len(names)}",
            f"Function, of {blamable}",
            f"Line, of {blamable}",
            f"Cause, of {len(names)}",
            "Length is off by",
        ],
        (
            total_row(tool, results.setdefault(tool, examine(witness, names, options.runs)))
            for tool, witness in WITNESSES.items()
            if options.wants(tool)
        ),
        f"The majority of {options.runs} runs; lengths against the target's own clock. The profilers are "
        "told each stall's true window. looplag must name the cause; a peer earns it if half of its "
        "stacks show a frame that gives the cause away. No code is to blame for SIGSTOP.",
    )
    print_table(
        ["Stall", *results],
        ([name, *(cell(scores[name]) for scores in results.values())] for name in names),
        "S seen, F function, L line, C cause; then the error of the length in ms.",
    )


if __name__ == "__main__":
    main()
