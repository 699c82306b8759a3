"""Holds what looplag reported against what a target measured by its own clock."""

from pathlib import Path
from typing import Any

from harness import BUILT_TARGETS, NODE, TARGETS, Recorder, wait_until

Json = dict[str, Any]

LOOP = BUILT_TARGETS / "loop"
POLLERS = BUILT_TARGETS / "pollers"
SERVICE = (NODE, TARGETS / "service.js")
MACHINE_CAUSES = ("runqueue", "throttled", "stopped")


def length_ms(span: Json) -> float:
    return float(span["end_ns"] - span["start_ns"]) / 1e6


def own_ms(stall: Json) -> float:
    return float(sum(ms for cause, ms in stall["time_ms"].items() if cause not in MACHINE_CAUSES))


def own_cause(stall: Json) -> str:
    """A busy machine may take the largest share of any stall."""
    return str(max(stall["time_ms"].keys() - MACHINE_CAUSES, key=stall["time_ms"].get))


def own_stalls(result: Json, over_ms: float = 10) -> list[Json]:
    """Leaves out the stalls that a busy machine adds."""
    return [stall for stall in result["stalls"] if own_ms(stall) > over_ms]


def stalls_during(result: Json, span: Json, clock_offset_ns: int = 0) -> list[Json]:
    """Those in the middle of a span that the target measured."""
    middle_ns = (span["start_ns"] + span["end_ns"]) // 2 - clock_offset_ns
    return [s for s in result["stalls"] if 0 <= middle_ns - s["start_ns"] <= s["duration_ms"] * 1e6]


def stall_during(result: Json, span: Json, tid: int | None = None, clock_offset_ns: int = 0) -> Json:
    found = [stall for stall in stalls_during(result, span, clock_offset_ns) if tid in (None, stall["tid"])]
    assert len(found) == 1, (span, result["stalls"])
    return found[0]


def assert_length(stall: Json, truth_ms: float, around_ms: float = 0) -> None:
    """Within 1 ms + 1%. A target cannot time its wait for a CPU, nor `around_ms` of other work."""
    tolerance_ms = 1 + truth_ms / 100
    assert stall["duration_ms"] >= truth_ms - tolerance_ms, stall
    assert own_ms(stall) <= truth_ms + tolerance_ms + around_ms, stall


def delay_ms(turns_ms: list[float], window_ms: float, rank: float) -> float:
    """The definition: the x at which the sum of max(turn - x, 0) is (1 - rank) of the window."""
    low, high = 0.0, max(turns_ms, default=0.0)
    for _ in range(60):
        middle = (low + high) / 2
        above_ms = sum(max(turn - middle, 0) for turn in turns_ms)
        low, high = (middle, high) if above_ms > (1 - rank) * window_ms else (low, middle)
    return high


def state_of(tid: int) -> str:
    return Path(f"/proc/{tid}/stat").read_text().rpartition(") ")[2][0]


def wait_for_state(tid: int, states: str = "S") -> None:
    wait_until(lambda: state_of(tid) in states, f"thread {tid} to be in state {states}")


def wait_for_ongoing(recorder: Recorder, over_ms: float = 0) -> Json:
    def shown() -> list[Json]:
        return [s for s in recorder.events("stall") if s["ongoing"] and s["duration_ms"] > over_ms]

    stall: Json = wait_until(shown, "a stall in progress")[-1]
    return stall


def wait_for_intervals(recorder: Recorder, count: int) -> None:
    goal = len(recorder.events("interval")) + count
    wait_until(lambda: len(recorder.events("interval")) >= goal, f"{count} more intervals")
