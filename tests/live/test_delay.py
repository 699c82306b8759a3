"""The headline figures, on Node, against its own clocks."""

import resource
import socket

import pytest
from truth import SERVICE, assert_length, delay_ms, length_ms, own_stalls, stall_during, wait_for_state


def test_the_delay_of_an_idle_loop_of_one_long_stall_and_of_many_short_ones(processes):
    idle, once, often = (processes.target(*SERVICE) for _ in range(3))
    for target in (idle, once, often):
        target.ask("block", 1)  # compiles the command's path
        wait_for_state(target.pid)
    recorder = processes.record("-d", "10s", idle.pid, once.pid, often.pid)
    once.tell("every", 0, 1, 1000)
    often.tell("every", 1000, 10, 100)
    spans = {idle.pid: [], once.pid: once.answer(), often.pid: often.answer()}
    result = recorder.finish()

    loops = {loop["pid"]: loop for loop in result["loops"]}
    assert len(result["loops"]) == 3, "housekeeping loops are not listed"
    assert loops[idle.pid]["delay_ms"]["p99"] < 1
    assert not [stall for stall in own_stalls(result) if stall["pid"] == idle.pid]
    for pid, expected_p99_ms in ((once.pid, 900), (often.pid, 90)):
        stalls = [stall_during(result, span, pid) for span in spans[pid]]
        for stall, span in zip(stalls, spans[pid], strict=True):
            assert_length(stall, length_ms(span), around_ms=3)
        # The truth has no wait for a CPU around each block: own delay lies below it, and delay above.
        for name, rank in (("p95", 0.95), ("p99", 0.99)):
            truth_ms = delay_ms([length_ms(span) for span in spans[pid]], loops[pid]["observed_ms"], rank)
            assert loops[pid]["delay_ms"][name] >= truth_ms * 0.98 - 0.1
            assert loops[pid]["own_delay_ms"][name] <= truth_ms * 1.02 + 0.1
        assert loops[pid]["own_delay_ms"]["p99"] == pytest.approx(expected_p99_ms, rel=0.05)


def test_utilization_agrees_with_nodes(processes):
    target = processes.target(*SERVICE)
    target.ask("utilization")
    recorder = processes.record(target.pid)
    before = target.ask("utilization")
    target.ask("every", 20, 100, 7)
    after = target.ask("utilization")
    (loop,) = recorder.stop()["loops"]
    active_ms, idle_ms = (after[key] - before[key] for key in ("active", "idle"))
    tolerance_ms = 0.02 * (active_ms + idle_ms)
    # Node books the wait for a CPU after a wake-up as idle, and the same wait inside a turn as active.
    assert loop["utilization"] * loop["observed_ms"] >= active_ms - tolerance_ms
    assert loop["own_utilization"] * loop["observed_ms"] <= active_ms + tolerance_ms


@pytest.mark.parametrize(("other_ms", "own_ms"), [(490, 0), (0, 300)])
def test_a_timer_is_late_behind_other_work_but_not_for_its_own_callback(processes, other_ms, own_ms):
    target = processes.target(*SERVICE)
    recorder = processes.record(target.pid)
    target.ask("arm", 200, own_ms)
    wait_for_state(target.pid)  # the kernel learns of a deadline from a wait
    target.ask("block", other_ms)
    truth_ms = target.ask("timer")["late_ns"] / 1e6
    wait_for_state(target.pid)
    (loop,) = recorder.stop()["loops"]
    queued_ms = (loop["utilization"] - loop["own_utilization"]) * loop["observed_ms"]
    assert loop["timer_late_ms"]["max"] == pytest.approx(truth_ms, abs=8 + queued_ms)


def test_a_server_that_holds_ten_thousand_connections(processes):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    target = processes.target(*SERVICE)
    address = ("127.0.0.1", target.ask("listen")["port"])
    clients = []
    for _ in range(10_000):
        clients.append(processes.enter_context(socket.create_connection(address)))
        clients[-1].send(b"x")
        assert clients[-1].recv(1) == b"x"
    target.ask("block", 1)
    recorder = processes.record(target.pid)
    for client in clients[::10]:
        client.send(b"x")
        assert client.recv(1) == b"x"
    span = target.ask("block", 200)
    wait_for_state(target.pid)
    result = recorder.stop()
    assert_length(stall_during(result, span), length_ms(span), around_ms=3)
    assert result["loops"][0]["turns"] >= 1000
    assert result["loops"][0]["turn_ms"]["p50"] < 10
