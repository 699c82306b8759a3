"""What the tests and the benchmark of JavaScript frames share."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import NODE, TARGETS, Processes, Recorder, Target
from truth import Json

CHURN = [NODE, "--expose-gc", "--compact-on-every-full-gc", TARGETS / "churn.js"]
CHURN_LINES = {"inner": {3}, "middle": {4}, "outer": {1, 2, 3, 4, 5, 6}, "(anonymous)": {1, 6}}
CHURN_CALLERS = {"inner": "middle", "middle": "outer"}
# At the loop's own priority, looplag or the collector's threads could take half of a stall from it.
LOOP_NICENESS, LOOPLAG_NICENESS, HELPER_NICENESS = -20, -14, -8


def guilty_lines(*paths: Path) -> dict[str, int]:
    """The lines that end with the comment "guilty: NAME"."""
    lines = (line for path in paths for line in enumerate(path.read_text().splitlines(), 1))
    return {found[1]: number for number, text in lines if (found := re.search(r"// guilty: (\w+)$", text))}


def favour(pid: int, niceness: int) -> None:
    """Lets a process's main thread win the CPU: no line is blamed for a stall spent waiting for one."""
    for tid in (int(thread.name) for thread in Path(f"/proc/{pid}/task").iterdir()):
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, tid, niceness if tid == pid else HELPER_NICENESS)
    with contextlib.suppress(FileNotFoundError):
        Path(f"/proc/{pid}/autogroup").write_text(str(niceness))


def attach(processes: Processes, targets: list[Target], *options: str) -> Recorder:
    recorder: Recorder = processes.record(*options, *(target.pid for target in targets), loops=len(targets))
    favour(recorder.process.pid, LOOPLAG_NICENESS)
    for target in targets:
        favour(target.pid, LOOP_NICENESS)
    return recorder


def profiles(events: list[Json]) -> Iterator[tuple[Json, list[tuple[list[Json], float]]]]:
    """Each ended stall of a recording, with its stacks and their milliseconds."""
    frames, stacks = {}, {}
    for event in events:
        if event["type"] == "frame":
            frames[event["id"]] = event
        elif event["type"] == "stack":
            stacks[event["id"]] = [frames[number] for number in event["frames"]]
        elif event["type"] == "stall" and not event["ongoing"]:
            yield event, [(stacks[number], ms) for number, ms in event["profile"]]


def is_true_of_churn(stack: list[Json]) -> bool:
    """Whether churn.js can have this stack."""
    scripts = [frame for frame in stack if frame["kind"] == "js" and frame["owner"] == "app"]
    for frame, caller in zip(scripts, scripts[1:], strict=False):
        if not frame["file"].startswith("/churn/"):
            continue
        number = Path(frame["file"]).stem
        role = frame["function"].removesuffix(number)
        if frame["line"] not in CHURN_LINES.get(role, ()):
            return False
        callers = [CHURN_CALLERS[role] + number] if role in CHURN_CALLERS else ["churnOnce"]
        # Code that has moved is named without what was inlined into it.
        if caller["precision"] == "line" and caller["function"] not in callers:
            return False
    return True


def judge_churn(events: list[Json], pid: int) -> tuple[int, dict[str, float], list[list[Json]]]:
    """The number of samples, their time by the culprit's precision, and the stacks that cannot be true."""
    samples, wrong = 0, []
    time_ms: dict[str, float] = defaultdict(float)
    for stall, profile in profiles(events):
        if stall["pid"] != pid:
            continue
        samples += stall["samples"]
        for stack, ms in profile:
            culprit = next((frame for frame in stack if frame["owner"] != "system"), None)
            time_ms[culprit["precision"] if culprit else "none"] += ms
            if not is_true_of_churn(stack):
                wrong.append(stack)
    return samples, time_ms, wrong
