"""Loops other than Node's and Python's, as Debian builds them."""

import os
import signal
import subprocess
import time

import pytest
from daemons import BACKTRACKING_REQUEST, Server
from harness import TARGETS, looplag, report, wait_until
from truth import LOOP, assert_length, own_ms, own_stalls, stall_during, wait_for_intervals, wait_for_state

IDLE_S = int(os.environ.get("LOOPLAG_IDLE_S", "3"))


def timed(action):
    start_ns = time.monotonic_ns()
    action()
    return {"start_ns": start_ns, "end_ns": time.monotonic_ns()}


def test_idle_servers_show_their_loops_and_no_stall(processes):
    """LOOPLAG_IDLE_S makes it longer."""
    loops = {"redis": 1, "nginx": 2, "haproxy": 2, "memcached": 3}
    servers = {name: Server(processes, name) for name in loops}
    targets = [processes.target(LOOP, wait) for wait in ("glib", "io_uring")]
    pids = [process.pid for process in (*servers.values(), *targets)]
    for pid in pids:
        wait_for_state(pid)
    recorder = processes.record("-d", f"{IDLE_S}s", *pids)
    recorder.process.wait()
    result = recorder.finish()
    assert not own_stalls(result)
    for name, count in loops.items():
        pid = servers[name].pid
        assert sum(pid in (loop["pid"], loop["parent_pid"]) for loop in result["loops"]) >= count, name
    assert {target.pid for target in targets} <= {loop["pid"] for loop in result["loops"]}
    assert max(loop["own_delay_ms"]["p99"] for loop in result["loops"]) < 1


def test_redis_stalls_agree_with_its_slow_log(processes):
    redis = Server(processes, "redis")
    recorder = processes.record(redis.pid)
    span = timed(lambda: redis.ask(b"DEBUG SLEEP 0.2\r\n"))
    logged_us = int(redis.ask(b"SLOWLOG GET 1\r\n").split(b"\r\n")[4][1:])
    result = recorder.stop()
    stall = stall_during(result, span)
    assert own_stalls(result) == [stall]
    assert_length(stall, logged_us / 1000)
    assert (stall["cause"], stall["culprit"]["function"]) == ("sleep", "debugCommand")
    assert "aeMain" in [frame["function"] for frame in stall["stack"]]


def test_a_child_that_saves_for_redis_is_no_blocked_loop(processes):
    redis = Server(processes, "redis")
    for command in (b"CONFIG SET rdb-key-save-delay 600000000", b"SET key value", b"BGSAVE"):
        assert redis.ask(command + b"\r\n").startswith(b"+")
    recorder = processes.record(redis.pid)
    wait_for_intervals(recorder, 1)
    assert [loop["pid"] for loop in recorder.stop()["loops"]] == [redis.pid]


@pytest.mark.parametrize("name", ["nginx", "haproxy"])
def test_a_backtracking_pattern_stalls_a_web_server(processes, name):
    server = Server(processes, name)
    recorder = processes.record("--threshold", "5ms", server.pid)
    span = timed(lambda: server.ask(BACKTRACKING_REQUEST))
    wait_for_intervals(recorder, 1)
    stall = max(recorder.stop()["stalls"], key=own_ms)
    assert span["start_ns"] < stall["start_ns"] + stall["duration_ms"] * 1e6 / 2 < span["end_ns"]
    assert stall["time_ms"]["cpu"] > 5
    assert stall["stack"]


def test_memcached_stalls_on_a_huge_multi_get(processes):
    server = Server(processes, "memcached")
    recorder = processes.record("--threshold", "2ms", server.pid)
    span = timed(lambda: server.ask(b"get " + b"k " * 500_000 + b"\r\n"))
    wait_for_intervals(recorder, 1)
    stall = max(recorder.stop()["stalls"], key=own_ms)
    assert span["start_ns"] < stall["start_ns"] + stall["duration_ms"] * 1e6 / 2 < span["end_ns"]
    assert stall["tid"] != server.pid
    assert "event_base_loop" in [frame["function"] for frame in stall["stack"]]


def test_go_is_not_measured_and_gets_no_verdict(processes, tmp_path):
    program = tmp_path / "ticker"
    subprocess.run(["go", "build", "-o", program, TARGETS / "ticker.go"], check=True)
    target = processes.target(program)
    recorder = processes.record(target.pid)
    wait_until(lambda: recorder.events("notice"), "the notice")
    recorder.process.send_signal(signal.SIGINT)
    recorder.finish(status=3)
    assert "Go passes its poller" in recorder.stderr
    result = report(recorder.path)
    assert (result["loops"], result["stalls"]) == ([], [])
    assert looplag("gate", recorder.path).returncode == 3
