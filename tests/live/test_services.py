"""Whole services: many processes and threads, coming and going, or hung before looplag came."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from cgroups import cgroup
from harness import LOOPLAG, NODE, PYTHON, TARGETS, Target, report, wait_until
from truth import (
    LOOP,
    SERVICE,
    assert_length,
    delay_ms,
    length_ms,
    own_cause,
    own_stalls,
    stall_during,
    wait_for_ongoing,
    wait_for_state,
)

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "text": False}


def wait_for_loop(recorder, tid):
    wait_until(
        lambda: any(loop["tid"] == tid and loop["wait"] for loop in recorder.events("loop")), "its loop"
    )


def test_cluster_processes_and_worker_threads_that_stall_and_respawn(processes):
    service = processes.target(*SERVICE)
    members = [service.ask(kind) for kind in ("fork", "fork", "fork", "thread")]
    recorder = processes.record(service.pid)
    service.ask("retire", 1)
    members += [service.ask("fork"), service.ask("thread")]
    for member in members[4:]:
        wait_for_loop(recorder, member["tid"])
    spans = {index: service.ask("member", index, 200) for index in (0, 3, 4, 5)}
    wait_for_state(members[5]["tid"])
    result = recorder.stop()

    assert sorted(loop["tid"] for loop in result["loops"]) == sorted(
        [service.pid, *(m["tid"] for m in members)]
    )
    for index, span in spans.items():
        stall = stall_during(result, span, members[index]["tid"])
        assert (stall["pid"], stall["culprit"]["function"]) == (members[index]["pid"], "block")
    assert {stall["tid"] for stall in result["startup"]} == {member["tid"] for member in members[4:]}
    turns_ms = [stall["duration_ms"] for stall in result["stalls"]]
    observed_ms = sum(loop["observed_ms"] for loop in result["loops"])
    assert result["merged"]["delay_ms"]["p99"] == pytest.approx(
        delay_ms(turns_ms, observed_ms, 0.99), rel=0.02
    )


def test_a_server_behind_npm_start_with_its_start_up_apart(processes, tmp_path):
    slow_start = "require('child_process').execSync('sleep 0.3'); require(process.env.SERVICE);"
    (tmp_path / "server.js").write_text(slow_start)
    (tmp_path / "package.json").write_text(json.dumps({"scripts": {"start": "node server.js"}}))
    environment = {**os.environ, "SERVICE": str(SERVICE[1]), "npm_config_update_notifier": "false"}
    recorder = processes.record("--", "npm", "start", "--silent", cwd=tmp_path, env=environment, **PIPES)
    service = Target(recorder.process)
    pid = service.ready["pid"]
    span = service.ask("block", 100)
    result = recorder.finish()

    (loop,) = (loop for loop in result["loops"] if loop["pid"] == pid)
    assert loop["script"] == "server.js"
    assert loop["own_delay_ms"]["max"] < 250 < loop["startup_ms"]
    assert stall_during(result, span, pid)["culprit"]["function"] == "block"
    (startup,) = (stall for stall in result["startup"] if stall["pid"] == pid)
    assert startup["time_ms"]["child"] > 250


def test_a_cgroup_is_followed_as_processes_join_it(processes):
    first, second, outsider = (processes.target(LOOP, "epoll_wait") for _ in range(3))
    with cgroup("unified") as group:
        group.add(first.pid)
        recorder = processes.record("--cgroup", group.path)
        first.process.kill()
        group.add(second.pid)
        wait_for_loop(recorder, second.pid)
        outsider.ask("doze", 30)
        span = second.ask("doze", 50)
        wait_for_state(second.pid)
        result = recorder.stop()
    assert [loop["pid"] for loop in result["loops"]] == [first.pid, second.pid]
    assert_length(stall_during(result, span, second.pid), length_ms(span))


def test_a_reused_pid_is_never_taken_for_the_target(tmp_path):
    """In a PID namespace of its own, where the next PID can be chosen."""
    path = tmp_path / "reused.jsonl"
    argv = [
        "unshare",
        "--pid",
        "--fork",
        "--mount-proc",
        PYTHON,
        TARGETS / "reuse_pid.py",
        LOOPLAG,
        LOOP,
        path,
    ]
    truth = json.loads(subprocess.run(argv, capture_output=True, check=True, timeout=60).stdout)
    result = report(path)
    assert truth["first_pid"] == truth["second_pid"]
    assert sorted(loop["pid"] for loop in result["loops"]) == sorted(
        [truth["first_pid"], truth["keeper_pid"]]
    )
    assert not own_stalls(result)


@pytest.mark.parametrize(
    ("how", "cause", "function"),
    [("spin", "cpu", "spin"), ("read", "file", "hang"), ("exec", "child", "hang")],
)
def test_node_that_was_hung_before_the_attach(processes, tmp_path, how, cause, function):
    fifo = tmp_path / "never.fifo"
    os.mkfifo(fifo)
    target = processes.target(*SERVICE)
    target.ask("hang", how, fifo)
    calls = {"read": "257", "exec": ("281", "232")}
    if how in calls:
        wait_until(lambda: Path(f"/proc/{target.pid}/syscall").read_text().startswith(calls[how]), "the hang")
    recorder = processes.record(target.pid)
    wait_for_ongoing(recorder, over_ms=600)
    result = recorder.stop()

    (stall,) = result["stalls"]
    assert stall["ongoing"] and stall["lower_bound"]
    assert own_cause(stall) == cause
    assert stall["cause"] == "runqueue" or stall["culprit"]["function"] == function
    assert how == "spin" or stall["detail"] in {"read": [f"openat {fifo}"], "exec": ["sleep", "sh"]}[how]
    assert result["loops"][0]["utilization"] > 0.99
    assert result["loops"][0]["delay_ms"]["p99"] > 0.95 * stall["duration_ms"]


def test_a_native_stall_under_way_at_the_attach_is_a_lower_bound(processes, tmp_path):
    fifo = tmp_path / "slow.fifo"
    os.mkfifo(fifo)
    target = processes.target(LOOP, "epoll_wait")
    with fifo.open("r+b", buffering=0):
        target.tell("read", 0, fifo)
        wait_until(lambda: Path(f"/proc/{target.pid}/syscall").read_text().startswith("0 0x5"), "the read")
        recorder = processes.record(target.pid)
        assert wait_for_ongoing(recorder)["culprit"]["function"] == "read_file"
    span = target.answer()
    wait_for_loop(recorder, target.pid)
    result = recorder.stop()
    (stall,) = own_stalls(result)
    assert stall["lower_bound"] and not stall["ongoing"]
    assert (stall["detail"], stall["culprit"]["function"]) == (f"read {fifo}", "read_file")
    assert (
        span["start_ns"]
        < stall["start_ns"]
        < span["end_ns"]
        <= stall["start_ns"] + stall["duration_ms"] * 1e6
    )
    assert result["loops"][0]["delay_ms"]["max"] == pytest.approx(stall["duration_ms"], abs=0.1)


def test_a_saturated_thread_pool_under_a_healthy_loop(processes):
    target = processes.target(NODE, SERVICE[1])
    recorder = processes.record(target.pid)
    target.ask("hash", 8, 600_000)
    result = recorder.stop()
    (process,) = result["processes"]
    assert process["pool"]["threads"] == 4
    assert process["pool"]["saturation"] > 0.5
    assert max(process["pool"]["busy_ms"], key=process["pool"]["busy_ms"].get) == "crypto"
    assert result["loops"][0]["own_delay_ms"]["p99"] < 10
    assert "thread pool" in recorder.stderr


def test_profile_covers_turns_that_are_no_stalls(processes):
    target = processes.target(LOOP, "epoll_wait")
    wait_for_state(target.pid)
    recorder = processes.record("--profile", "--threshold", "1s", target.pid)
    spun_ms = sum(length_ms(target.ask("spin", 3)) for _ in range(150))
    dozed_ms = sum(length_ms(target.ask("doze", 3)) for _ in range(50))
    (loop,) = recorder.stop()["loops"]
    folded = subprocess.check_output([LOOPLAG, "report", "--format", "folded", recorder.path], text=True)
    weights = [(line.rpartition(" ")[0], int(line.rpartition(" ")[2])) for line in folded.splitlines()]
    total = sum(weight for _, weight in weights)
    own_busy_ms = loop["own_utilization"] * loop["observed_ms"]
    queued_ms = loop["utilization"] * loop["observed_ms"] - own_busy_ms
    for function, truth_ms in (("spin", spun_ms), ("doze", dozed_ms)):
        shown_ms = sum(weight for stack, weight in weights if f";{function}" in stack) / total * own_busy_ms
        assert 0.8 * truth_ms - queued_ms <= shown_ms <= 1.2 * truth_ms + queued_ms


def test_a_service_that_restarts_in_its_cgroup_has_a_start_up_and_no_stall(processes):
    script = "console.log('{}'); require('fs').readSync(0, Buffer.alloc(1)); setInterval(() => {}, 1000)"
    with cgroup("unified") as group:
        group.add(processes.target(LOOP, "epoll_wait").pid)
        recorder = processes.record("--cgroup", group.path)
        target = processes.target(NODE, "-e", script)
        group.add(target.pid)
        shown = wait_until(
            lambda: [stall for stall in recorder.events("stall") if stall["pid"] == target.pid],
            "its start-up",
        )
        target.tell()
        wait_for_loop(recorder, target.pid)
        result = recorder.stop()
    assert shown[0]["startup"]
    assert not own_stalls(result, over_ms=500)
