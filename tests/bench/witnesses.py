"""Runs tests/targets/stalls.js under each tool, and puts what the tool says of a stall into one form."""

import contextlib
import itertools
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import rivals
from rig import CORES, Rig, harness
from rivals import Launch

STALLS_JS = harness.TARGETS / "stalls.js"
# How long after a stall's end a tool's log line may come.
REPORT_DELAY_NS = 100_000_000


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int | None = None


Stack = tuple[Frame, ...]  # innermost first


class Window(NamedTuple):
    """A stall by the target's own clock. One that never ended counts up to when the target was killed."""

    start_ns: int
    end_ns: int

    @property
    def length_ms(self) -> float:
        return (self.end_ns - self.start_ns) / 1e6


@dataclass
class Testimony:
    stacks: dict[Stack, float] = field(default_factory=dict)
    length_ms: float | None = None
    cause: str | None = None


Question = Callable[[Window], Testimony | None]
# A witness starts the target. Once its context has ended, the question can be asked.
Witness = Callable[[Rig], contextlib.AbstractContextManager[tuple[harness.Target, Question]]]
Hearing = Iterator[tuple[harness.Target, Question]]


def start(rig: Rig, launch: Launch) -> harness.Target:
    cores = ",".join(map(str, CORES))
    return rig.target("taskset", "-c", cores, harness.NODE, *launch.flags, STALLS_JS, env=launch.env)


@contextlib.contextmanager
def looplag(rig: Rig) -> Hearing:
    def question(window: Window) -> Testimony | None:
        def overlap_ns(stall: dict[str, Any]) -> float:
            end_ns = stall["start_ns"] + stall["duration_ms"] * 1e6
            return float(min(end_ns, window.end_ns) - max(stall["start_ns"], window.start_ns))

        stall = max(stalls, key=overlap_ns, default=None)
        if not stall or overlap_ns(stall) < window.length_ms * 1e6 / 2:
            return None
        culprit = stall["culprit"]
        stack = (Frame(culprit["function"], culprit["file"] or "", culprit["line"]),) if culprit else ()
        return Testimony({stack: 1}, stall["duration_ms"], stall["cause"])

    target = start(rig, Launch())
    with rig.looplag(target.pid, "--threshold", "2ms") as recorder:
        yield target, question
    stalls = harness.report(recorder.path)["stalls"]


def from_log(log: Path) -> Question:
    def question(window: Window) -> Testimony | None:
        entries = [
            entry
            for entry in map(json.loads, log.read_text().splitlines() if log.exists() else [])
            if window.start_ns < entry["time_ns"] < window.end_ns + REPORT_DELAY_NS
            and (entry["length_ms"] is None or entry["length_ms"] >= window.length_ms / 2)
        ]
        if not entries:
            return None
        entry = min(entries, key=lambda entry: abs(entry["time_ns"] - window.end_ns))
        return Testimony({tuple(Frame(*frame) for frame in entry["frames"]): 1}, entry["length_ms"])

    return question


def logging_peer(peer: str) -> Witness:
    @contextlib.contextmanager
    def witness(rig: Rig) -> Hearing:
        log = rig.directory / "peer.jsonl"
        yield start(rig, rivals.preloaded(peer, PEER_LOG=log)), from_log(log)

    return witness


@contextlib.contextmanager
def sentry(rig: Rig) -> Hearing:
    log = rig.directory / "sentry.jsonl"
    target = start(rig, rivals.sentry(rig, log))

    def has_reported() -> bool:
        target.ask("atomics", 150)
        return log.exists()

    harness.wait_until(has_reported, "Sentry's watchdog to start")
    yield target, from_log(log)


Samples = list[tuple[float, float, Stack]]  # when, for how many nanoseconds, where


def from_samples(threads: list[Samples], window: Window) -> Testimony | None:
    """A profiler is told when the stall was. It saw it if a thread's samples fill half of that time."""
    weights: list[dict[Stack, float]] = [{}]
    for samples in threads:
        weights.append({})
        for time_ns, weight_ns, stack in samples:
            if window.start_ns <= time_ns <= window.end_ns:
                weights[-1][stack] = weights[-1].get(stack, 0) + weight_ns
    stacks = max(weights, key=lambda stacks: sum(stacks.values()))
    return Testimony(stacks) if sum(stacks.values()) >= window.length_ms * 1e6 / 2 else None


def read_cpuprofile(path: Path) -> Samples:
    profile = json.loads(path.read_text())
    stacks: dict[int, Stack] = {}
    for node in profile["nodes"]:  # parents come first
        # Only time in the function itself has a line.
        ticks = {tick["line"]: tick["ticks"] for tick in node.get("positionTicks", [])}
        line = max(ticks, key=ticks.__getitem__, default=None)
        frame = Frame(node["callFrame"]["functionName"], node["callFrame"]["url"], line)
        stacks[node["id"]] = (frame, *stacks.get(node["id"], ()))
        stacks |= dict.fromkeys(node.get("children", []), stacks[node["id"]])
    times_us = itertools.accumulate(profile["timeDeltas"])
    return [
        ((profile["startTime"] + time_us) * 1000, delta_us * 1000, stacks[node])
        for node, time_us, delta_us in zip(profile["samples"], times_us, profile["timeDeltas"], strict=True)
        if stacks[node][0].function != "(idle)"
    ]


@contextlib.contextmanager
def cpu_prof(rig: Rig) -> Hearing:
    target = start(rig, rivals.cpu_prof(rig.directory))
    yield target, lambda window: from_samples(threads, window)
    target.process.stdin.close()
    target.process.wait(harness.PATIENCE_S)
    threads = [read_cpuprofile(path) for path in rig.directory.glob("*.cpuprofile")]


def read_perf(path: Path) -> list[Samples]:
    argv = ["perf", "script", "-i", str(path), "--no-inline", "-F", "tid,time,ip,sym"]
    text = subprocess.run(argv, check=True, capture_output=True, text=True, errors="replace").stdout
    threads: dict[str, Samples] = {}
    for tid, seconds, frames in re.findall(r"^ *(\d+) +([\d.]+):.*\n((?:\t.*\n)*)", text, re.MULTILINE):
        stack = tuple(Frame(line.split(maxsplit=1)[-1]) for line in frames.splitlines())
        threads.setdefault(tid, []).append((float(seconds) * 1e9, 1e9 / rivals.PERF_HZ, stack))
    return list(threads.values())


@contextlib.contextmanager
def perf(rig: Rig) -> Hearing:
    target, output = start(rig, Launch()), rig.directory / "perf.data"
    with rivals.perf_record(rig, target.pid, output):
        yield target, lambda window: from_samples(threads, window)
    threads = read_perf(output)


WITNESSES: dict[str, Witness] = {
    "looplag, 2 ms": looplag,
    "`monitorEventLoopDelay`, 1 ms": logging_peer("monitorEventLoopDelay"),
    "blocked-at, 2 ms": logging_peer("blocked-at"),
    "`node --cpu-prof`": cpu_prof,
    "Sentry's block detector, 50 ms": sentry,
    "`perf record -g -p`": perf,
}
