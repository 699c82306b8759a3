"""Which waits are loops, and that each of their turns is counted."""

import signal
import socket
import subprocess

import pytest
from harness import LOOPLAG, PYTHON, Target, report, wait_until
from truth import (
    LOOP,
    POLLERS,
    assert_length,
    length_ms,
    own_stalls,
    stall_during,
    wait_for_intervals,
    wait_for_ongoing,
    wait_for_state,
)

NO_VERDICT = 3
WAITS = {
    "epoll_wait": "epoll",
    "epoll_pwait": "epoll",
    "epoll_pwait2": "epoll",
    "poll": "poll",
    "ppoll": "poll",
    "select": "select",
    "pselect6": "select",
    "io_uring": "io_uring",
    "glib": "poll",
}


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def asleep(processes, *argv):
    target = processes.target(LOOP, *argv)
    wait_for_state(target.ready["tid"])
    return target


@pytest.mark.parametrize("wait", WAITS)
def test_each_wait_is_a_loop_and_a_poll_in_its_handler_is_a_stall(processes, silent_port, wait):
    target = asleep(processes, wait)
    recorder = processes.record(target.pid)
    nested = target.ask("reply", 150, silent_port)
    target.ask("threads", 1)  # glibc now polls from another depth
    doze = target.ask("doze", 80)
    wait_for_state(target.pid)
    result = recorder.stop()

    (loop,) = result["loops"]
    assert (loop["tid"], loop["wait"]) == (target.pid, WAITS[wait])
    assert len(own_stalls(result)) == 2
    assert_length(stall_during(result, doze), length_ms(doze))
    stall = stall_during(result, nested)
    assert_length(stall, length_ms(nested))
    assert (stall["cause"], stall["detail"]) == ("network", f"poll 127.0.0.1:{silent_port}")
    assert stall["culprit"]["function"] == "await_reply"


@pytest.mark.untimed
def test_every_turn_is_counted_by_every_hook_that_works(processes):
    hooks = subprocess.run([LOOPLAG, "doctor"], capture_output=True, text=True, check=True).stdout
    working = [hook for hook in ("fentry", "tracepoint", "raw") if f"{hook} fires" in hooks]
    assert {"tracepoint", "raw"} <= set(working), hooks
    for hook in working:
        targets = [asleep(processes, wait) for wait in WAITS if wait not in ("glib", "io_uring")]
        recorder = processes.record("--hook", hook, *(target.pid for target in targets))
        turns = {}
        for target in targets:
            target.ask("hurry", 0, 5000)
            wait_for_state(target.pid)
            turns[target.pid] = target.ask("doze", 30)["turns"] + 1
            wait_for_state(target.pid)
        result = recorder.stop()
        assert recorder.events("run")[0]["hook"] == hook
        counted = {loop["pid"]: loop["turns"] for loop in result["loops"]}
        assert counted.keys() == turns.keys()
        for pid, made in turns.items():
            # A thread that the machine holds up on its way to sleep has a stall there, and so a turn.
            holdups = sum(stall["pid"] == pid for stall in result["stalls"]) - 1
            assert made <= counted[pid] <= made + holdups
        assert {s["pid"] for s in result["stalls"] if s["time_ms"].get("sleep", 0) > 25} == set(turns)


@pytest.mark.parametrize("wait", ["epoll_wait", "poll"])
def test_a_loop_in_a_thread_that_slept_since_before_the_attach(processes, wait):
    target = asleep(processes, wait, "thread")
    recorder = processes.record(target.pid)
    assert [loop["tid"] for loop in wait_until(lambda: recorder.events("loop"), "the loop")] == [
        target.ready["tid"]
    ]
    doze = target.ask("doze", 50)
    wait_for_state(target.ready["tid"])
    result = recorder.stop()
    assert len(result["loops"]) == 1
    assert_length(stall_during(result, doze, target.ready["tid"]), length_ms(doze))


@pytest.mark.parametrize("wait", ["epoll_wait", "poll"])
def test_a_launched_loop_is_watched_from_its_first_turn(processes, wait):
    recorder = processes.record(
        "--", LOOP, wait, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, text=False
    )
    target = Target(recorder.process)
    doze = target.ask("doze", 50)
    target.ask("nothing")
    result = recorder.finish()
    assert result["loops"][0]["turns"] >= 3
    assert_length(stall_during(result, doze), length_ms(doze))


@pytest.mark.parametrize("wait", ["epoll_wait", "poll", "pselect6"])
def test_a_stop_while_idle_is_a_stall_that_ends_when_it_is_continued(processes, wait):
    """poll then resumes as restart_syscall, which must not read as a stall that never ends."""
    target = asleep(processes, wait)
    recorder = processes.record(target.pid)
    target.process.send_signal(signal.SIGSTOP)
    assert wait_for_ongoing(recorder)["cause"] == "stopped"
    target.process.send_signal(signal.SIGCONT)
    wait_until(
        lambda: any(not s["ongoing"] and s["cause"] == "stopped" for s in recorder.events("stall")), "its end"
    )
    result = recorder.stop()
    assert [s["culprit"] for s in result["stalls"] if s["cause"] == "stopped"] == [None]
    assert not own_stalls(result)


@pytest.mark.parametrize("timer", ["timeout", "timerfd"])
def test_a_timer_behind_other_work_is_late_by_the_rest_of_that_work(processes, timer):
    target = asleep(processes, "epoll_wait")
    recorder = processes.record(target.pid)
    target.process.stdin.write(f"{timer} 10\ndoze 300\n".encode())
    armed, work = target.answer(), target.answer()
    wait_for_state(target.pid)
    result = recorder.stop()
    stall = stall_during(result, work)
    # The timeout starts with the wait, somewhere between the two commands.
    earliest_ns, latest_ns = armed["start_ns"] + 10e6, work["start_ns"] + 10e6
    free_ns = stall["start_ns"] + stall["duration_ms"] * 1e6
    late_ms = result["loops"][0]["timer_late_ms"]["max"]
    assert (work["end_ns"] - latest_ns) / 1e6 - 0.1 <= late_ms <= (free_ns - earliest_ns) / 1e6 + 0.1


def test_a_worker_that_polls_and_then_parks_is_no_loop(processes):
    target = processes.target(POLLERS, "helper")
    wait_for_state(target.pid)
    recorder = processes.record(target.pid)
    for _ in range(2):
        target.ask("job")
        wait_for_intervals(recorder, 1)
    result = recorder.stop()
    assert [loop["tid"] for loop in result["loops"]] == [target.pid]
    assert not own_stalls(result)


def test_threads_that_share_a_poller_are_not_measured(processes):
    target = processes.target(POLLERS, "shared")
    wait_for_state(target.pid)
    recorder = processes.record(target.pid)
    for _ in range(6):
        target.ask("job")
    wait_for_intervals(recorder, 1)
    recorder.process.send_signal(signal.SIGINT)
    recorder.process.wait()
    result = report(recorder.path)
    assert not own_stalls(result)
    assert [notice["kind"] for notice in result["notices"]] == ["not_measured"]
    assert recorder.process.returncode == 3


def test_a_script_that_reads_with_a_timeout_is_no_loop(processes, tmp_path):
    script = tmp_path / "entry.sh"
    script.write_text("#!/bin/bash\nfor _ in 1 2 3; do read -rt 0.05 < <(sleep 0.2); done; sleep 0.1; true\n")
    script.chmod(0o755)
    recorder = processes.record("--", script)
    recorder.finish(NO_VERDICT)
    assert not recorder.events("loop")


LATE_LOOP = """
import asyncio, contextlib, selectors, socket, time
ours, theirs = socket.socketpair()
ours.settimeout(0.02)
for receive in [lambda: ours.recv(1), lambda: list(map(ours.recv, [1]))] * 12:
    with contextlib.suppress(OSError):
        receive()
async def idle():
    asyncio.get_running_loop().add_reader(ours, print)
    while True:
        await asyncio.sleep(0.05)
asyncio.SelectorEventLoop(selectors.PollSelector()).run_until_complete(idle())
"""


def test_a_poll_loop_is_found_after_many_polls_that_were_none(processes):
    recorder = processes.record("--", PYTHON, "-c", LATE_LOOP)
    wait_until(lambda: recorder.events("loop"), "the loop")
    assert [loop["wait"] for loop in recorder.stop()["loops"]] == ["poll"]
