"""What goes wrong around a run: the target is never harmed, and what was lost is said."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILT_TARGETS, LOOPLAG, looplag, report, wait_until
from truth import (
    LOOP,
    POLLERS,
    SERVICE,
    assert_length,
    length_ms,
    own_stalls,
    stall_during,
    wait_for_intervals,
    wait_for_ongoing,
    wait_for_state,
)


@pytest.fixture
def target(processes):
    started = processes.target(LOOP, "epoll_wait")
    wait_for_state(started.pid)
    return started


def loaded_programs(pid):
    infos = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(re.findall(r"prog_id:\s+(\d+)", infos))


@pytest.mark.untimed
def test_killing_looplag_leaves_the_target_well_nothing_loaded_and_the_recording_readable(processes, target):
    recorder = processes.record(target.pid)
    span = target.ask("doze", 100)
    wait_for_intervals(recorder, 2)
    programs = loaded_programs(recorder.process.pid)
    intervals = recorder.events("interval")
    recorder.process.kill()
    recorder.process.wait()

    def is_loaded(program):
        return subprocess.run(["bpftool", "prog", "show", "id", program], capture_output=True).returncode == 0

    assert programs and wait_until(lambda: not any(map(is_loaded, programs)), "the programs to go")
    assert target.ask("doze", 1)
    result = report(recorder.path)
    assert not result["run"]["finished"] and stall_during(result, span)
    assert result["run"]["duration_ms"] >= (intervals[-1]["end_ns"] - span["start_ns"]) / 1e6


def test_a_disk_that_fills_is_a_clear_failure_and_leaves_a_readable_recording(processes, target, tmp_path):
    disk, copy = tmp_path / "disk", tmp_path / "copy.jsonl"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=8k none "$1"; trap "cp $1/r $2" EXIT; "$0" record -o "$1/r" "$3"'
    target.ask("hurry", 15, 1000)
    argv = ["unshare", "--mount", "sh", "-c", script, LOOPLAG, disk, copy, str(target.pid)]
    result = subprocess.run(argv, capture_output=True, text=True, check=False, timeout=60)
    assert result.returncode == 2 and "No space left" in result.stderr
    assert len(report(copy)["stalls"]) > 3


@pytest.mark.parametrize("options", [["--json"], []])
def test_a_closed_pipe_is_a_clear_failure(processes, target, options):
    watch = processes.start(
        LOOPLAG, *options, target.pid, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    watch.stdout.readline()
    watch.stdout.close()
    assert "Broken pipe" in watch.stderr.read()
    assert watch.wait() == 2


@pytest.mark.parametrize("ending", ["exit", "exec", "kill"])
def test_a_target_that_ends_in_mid_stall_still_yields_that_stall(processes, target, ending):
    recorder = processes.record(target.pid)
    target.tell({"exit": "exit 300", "exec": "exec 300 poll", "kill": "doze 60000"}[ending])
    if ending == "kill":
        wait_for_ongoing(recorder, over_ms=300)
        target.process.kill()
    if ending == "exec":
        target.answer()
        target.ask("nothing")
        target.ask("nothing")
        target.process.stdin.close()
    result = recorder.finish()
    (stall,) = own_stalls(result)
    assert stall["duration_ms"] >= 300 and not stall["ongoing"]
    assert {"spin", "doze"} & {frame["function"] for frame in stall["stack"]}
    assert [loop["wait"] for loop in result["loops"]] == ["epoll", "poll"][: 1 + (ending == "exec")]
    assert "stall" in recorder.stderr, "the summary is printed"


def test_a_full_ring_costs_stalls_which_are_counted_and_never_turns(processes):
    targets = [processes.target(LOOP, "epoll_wait") for _ in range(16)]
    for target in targets:
        wait_for_state(target.pid)
    recorder = processes.record("--threshold", "100us", *(target.pid for target in targets))
    recorder.process.send_signal(signal.SIGSTOP)
    for target in targets:
        target.ask("hurry", 1, 1500)
    for target in targets:
        wait_until(lambda target=target: target.ask("nothing")["spare_turns"] == 0, "its turns")
    turns = sum(target.ask("nothing")["turns"] + 1 for target in targets)
    for target in targets:
        wait_for_state(target.pid)
    recorder.process.send_signal(signal.SIGCONT)
    result = recorder.stop()
    assert result["lost"]["stalls"] > 0 and result["lost"]["samples"] > 0
    assert result["merged"]["stalls"] + result["lost"]["stalls"] >= 16 * 1500
    assert result["merged"]["turns"] == turns
    assert re.search("(?i)lost", recorder.stderr)
    assert looplag("gate", "--p99", "1m", recorder.path).returncode == 3


def test_more_loops_than_there_is_room_for_are_counted(processes):
    target = processes.target(POLLERS, "many", 520)
    recorder = processes.record(target.pid)
    target.ask("start")
    wait_for_intervals(recorder, 1)
    result = recorder.stop()
    assert result["lost"]["loops"] == 521 - 512
    assert sum(loop["turns"] > 0 for loop in result["loops"]) == 512
    assert all(loop["health"] == "unknown" for loop in result["loops"] if loop["turns"] == 0)


def test_a_fork_storm_uses_up_nothing(processes, target):
    recorder = processes.record(target.pid)
    target.ask("forks", 9000)  # more than there is room for at once
    span = target.ask("doze", 50)
    target.ask("nothing")
    result = recorder.stop()
    assert (result["lost"]["loops"], result["lost"]["stalls"], len(result["loops"])) == (0, 0, 1)
    assert_length(stall_during(result, span), length_ms(span))


@pytest.mark.untimed
def test_two_looplags_on_one_node_agree_on_the_line(processes):
    target = processes.target(*SERVICE)
    recorders = [processes.record(target.pid) for _ in range(2)]
    spans = [target.ask("block", 1500), target.ask("spin", 1500)]
    target.ask("block", 0)
    for result in [recorder.stop() for recorder in recorders]:
        for span, function in zip(spans, ("block", "spin"), strict=True):
            stack = stall_during(result, span)["stack"]
            frame = next(frame for frame in stack if frame["file"] == str(SERVICE[1]))
            assert (frame["function"], frame["precision"]) == (function, "line")


def test_a_clock_step_moves_only_the_times_of_day(processes, target, tmp_path):
    environment = {
        **os.environ,
        "LD_PRELOAD": str(BUILT_TARGETS / "libstepped_clock.so"),
        "STEP_FILE": str(tmp_path / "step"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    recorder = processes.record(target.pid, env=environment)
    before = target.ask("doze", 50)
    wait_for_intervals(recorder, 1)
    (tmp_path / "step").touch()
    wait_for_intervals(recorder, 2)
    after = target.ask("doze", 50)
    target.ask("nothing")
    result = recorder.stop()
    stalls = [stall_during(result, span) for span in (before, after)]
    assert_length(stalls[1], length_ms(after))
    assert stalls[1]["time"] < stalls[0]["time"]
    assert (
        result["loops"][0]["observed_ms"]
        < (time.monotonic_ns() - recorder.events("run")[0]["start_ns"]) / 1e6
    )


def test_a_target_under_a_seccomp_allow_list_is_unharmed(processes):
    target = processes.target(LOOP, "epoll_pwait")
    target.ask("confine")
    recorder = processes.record(target.pid)
    spans = [target.ask(work, 50) for work in ("spin", "doze")]
    target.ask("nothing")
    result = recorder.stop()
    assert all(stall_during(result, span) for span in spans) and target.ask("nothing")
