"""Each cause, produced for real. The collector's is in the tests of each runtime's stacks."""

import os
import signal
import time

import pytest
from cgroups import cgroup
from harness import wait_until
from truth import LOOP, SERVICE, length_ms, own_cause, own_ms, stall_during, wait_for_ongoing, wait_for_state


@pytest.fixture
def watched(processes):
    target = processes.target(LOOP, "epoll_wait")
    wait_for_state(target.pid)
    return target, processes.record(target.pid)


def stop_when_idle(target, recorder):
    target.ask("nothing")
    return recorder.stop()


def test_causes_in_the_loops_own_code(watched):
    target, recorder = watched
    expected = {
        "spin": ("cpu", None, "spin"),
        "doze": ("sleep", "clock_nanosleep", "doze"),
        "dozes": ("sleep", "clock_nanosleep", "doze_often"),
        "mixed": ("sleep", "clock_nanosleep", "doze"),
        "lock": ("lock", "futex", "take_lock"),
        "child": ("child", "sleep", "run_child"),
        "page": ("paging", "page fault", "touch_slow_page"),
    }
    spans = {work: target.ask(work, 300) for work in expected}
    result = stop_when_idle(target, recorder)
    for work, (cause, detail, function) in expected.items():
        stall = stall_during(result, spans[work])
        assert sum(stall["time_ms"].values()) == pytest.approx(stall["duration_ms"], abs=0.01)
        assert own_cause(stall) == cause, (work, stall)
        if stall["cause"] != "runqueue":
            assert (stall["detail"], stall["culprit"]["function"]) == (detail, function), work
    assert any(frame["kind"] == "kernel" for frame in stall_during(result, spans["doze"])["stack"])


def test_a_slow_read_names_its_file_while_it_lasts(watched, tmp_path):
    target, recorder = watched
    fifo = tmp_path / "slow.fifo"
    os.mkfifo(fifo)
    with fifo.open("r+b", buffering=0):
        target.tell("read", 0, fifo)
        stall = wait_for_ongoing(recorder)
    assert (stall["cause"], stall["detail"], stall["culprit"]["function"]) == (
        "file",
        f"read {fifo}",
        "read_file",
    )
    span = target.answer()
    ended = stall_during(stop_when_idle(target, recorder), span)
    assert (ended["start_ns"], ended["ongoing"]) == (stall["start_ns"], False)


def test_waiting_for_a_cpu_blames_no_line(processes, watched):
    target, recorder = watched
    cpu = min(os.sched_getaffinity(0))
    hogs = [processes.target(LOOP, "poll") for _ in range(4)]
    for process in (target, *hogs):
        os.sched_setaffinity(process.pid, {cpu})
    for hog in hogs:
        hog.tell("exit", 5000)
    span = target.ask("spin", 400)
    result = stop_when_idle(target, recorder)
    stall = stall_during(result, span)
    assert (stall["cause"], stall["culprit"]) == ("runqueue", None)
    assert own_ms(stall) < length_ms(span) / 2
    assert any("work of its own, most of all in spin" in finding for finding in result["verdict"]["findings"])
    assert result["loops"][0]["own_delay_ms"]["max"] == pytest.approx(own_ms(stall), abs=0.1)


def test_a_cpu_quota_is_named_and_blames_no_line(watched):
    target, recorder = watched
    with cgroup("cpu") as group:
        group.limit_cpu(5000, 100_000)
        group.add(target.pid)
        span = target.ask("spin", 500)
    stall = stall_during(stop_when_idle(target, recorder), span)
    assert (stall["cause"], stall["culprit"]) == ("throttled", None)
    assert stall["detail"] == "CPU quota of 5.0 ms in every 100 ms"


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize("how", ["signal", "freezer", "unified"])
def test_being_stopped_or_frozen_blames_no_line(processes, watched, how, busy):
    target, recorder = watched
    if how == "signal":

        def freeze(frozen):
            target.process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)
    else:
        group = processes.enter_context(cgroup(how))
        group.add(target.pid)
        freeze = group.freeze
    if busy:
        target.tell("spin", 150)
        wait_for_state(target.pid, "R")
    start_ns = time.monotonic_ns()
    freeze(True)
    try:
        wait_until(
            lambda: any(s["time_ms"].get("stopped", 0) > 300 for s in recorder.events("stall")), "the stop"
        )
    finally:
        end_ns = time.monotonic_ns()
        freeze(False)
    if busy:
        target.answer()
    stall = stall_during(stop_when_idle(target, recorder), {"start_ns": end_ns - 1, "end_ns": end_ns})
    assert (stall["cause"], stall["culprit"]) == ("stopped", None)
    assert stall["time_ms"]["stopped"] <= (time.monotonic_ns() - start_ns) / 1e6


def test_a_large_file_stalls_only_when_it_is_read_synchronously(processes, tmp_path):
    path = tmp_path / "large.bin"
    with path.open("wb") as file:
        file.truncate(200 << 20)
    target = processes.target(*SERVICE)
    target.ask("readAsync", __file__)
    recorder = processes.record(target.pid)
    awaited = target.ask("readAsync", path)
    blocking = target.ask("readSync", path)
    target.ask("utilization")
    result = recorder.stop()
    stall = stall_during(result, blocking)
    assert own_cause(stall) == "file"
    assert stall["cause"] == "runqueue" or (stall["detail"], stall["api"]) == (
        f"read {path}",
        "fs.readFileSync",
    )
    assert [s for s in result["stalls"] if s["time_ms"].get("file", 0) > 10] == [stall]
    assert result["loops"][0]["turns"] > 200, awaited
