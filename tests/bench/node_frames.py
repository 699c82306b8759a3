"""How often a stall in Node is named, how soon, and whether ever wrongly. See docs/runtimes.md."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "live"))

from harness import LOOPLAG, NODE, TARGETS, Processes, wait_until
from node_naming import CHURN, LOOP_NICENESS, LOOPLAG_NICENESS, attach, favour, judge_churn
from truth import Json, stall_during

SAMPLES = 10_000
STALL_MS = 16
KINDS = [
    "busy",
    "pbkdf2",
    "regexp",
    "json",
    "atomics",
    "exec",
    "nexttick",
    "promises",
    "callbacks",
    "a_then_b",
]


def moving_heap(processes: Processes) -> None:
    target = processes.target(*CHURN)
    recorder = attach(processes, [target], "--threshold", "2ms")
    while sum(stall["samples"] for stall in recorder.events("stall") if not stall["ongoing"]) < SAMPLES:
        for _ in range(50):
            target.ask("churn", 30)
    recorder.stop()
    samples, time_ms, wrong = judge_churn(recorder.events(), target.pid)
    shares = ", ".join(f"{name} {ms / sum(time_ms.values()):.2%}" for name, ms in sorted(time_ms.items()))
    print(f"node {target.ready['node']}, moving heap: {samples} samples, {len(wrong)} wrong stacks; {shares}")
    for stack in wrong:
        print("  ", [(frame["function"], frame["line"]) for frame in stack if frame["kind"] == "js"])


def share_named(processes: Processes) -> None:
    target = processes.target(NODE, TARGETS / "stalls.js")
    recorder = attach(processes, [target])
    spans = [target.ask(kind, STALL_MS) for _ in range(30) for kind in KINDS]
    report = recorder.stop()
    stalls = [stall_during(report, span, target.pid) for span in spans]
    own = [stall for stall in stalls if stall["cause"] != "runqueue"]
    named = [stall for stall in own if stall["culprit"] and stall["culprit"]["precision"] != "unresolved"]
    print(f"own stalls over 15 ms: {len(named)} of {len(own)} named; {len(stalls)} in all")


def latency(processes: Processes) -> None:
    target = processes.target(NODE, TARGETS / "stalls.js")
    watch = processes.start(LOOPLAG, "watch", "--json", target.pid, stdout=subprocess.PIPE)
    arrivals: list[tuple[int, Json]] = []

    def listen() -> None:
        assert watch.stdout
        for line in watch.stdout:
            arrivals.append((time.monotonic_ns(), json.loads(line)))

    threading.Thread(target=listen, daemon=True).start()
    favour(target.pid, LOOP_NICENESS)
    favour(watch.pid, LOOPLAG_NICENESS)
    wait_until(lambda: any(event["type"] == "loop" for _, event in arrivals), "the loop")
    spans = [target.ask(kind, STALL_MS) for _ in range(10) for kind in ("busy", "pbkdf2", "atomics", "exec")]
    watch.terminate()
    watch.wait()
    stalls = [{**event, "at_ns": at_ns} for at_ns, event in arrivals if event["type"] == "stall"]
    ended = {"stalls": [stall for stall in stalls if not stall["ongoing"]]}
    first, *later = (
        (stall_during(ended, span, target.pid)["at_ns"] - span["end_ns"]) / 1e6 for span in spans
    )
    print(f"named after: first {first:.1f} ms, then a median of {statistics.median(later):.1f}")
    print(
        "over 20 ms:",
        ", ".join(f"stall {i} at {ms:.0f}" for i, ms in enumerate(later, 2) if ms > 20) or "none",
    )


if __name__ == "__main__":
    for measure in moving_heap, share_named, latency:
        with tempfile.TemporaryDirectory() as directory, Processes(Path(directory)) as started:
            measure(started)
