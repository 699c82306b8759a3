"""The command line: what it prints, and one message and the right status for each kind of bad input."""

import json
import re
import subprocess

import pytest
from harness import LOOPLAG, looplag
from truth import LOOP, SERVICE, wait_for_state


def assert_refused(result, status, *words):
    assert result.returncode == status, result.stderr
    (message,) = result.stderr.splitlines()
    assert message.startswith("looplag: ") and message.count(". ") >= 1, "a cause, then a remedy"
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("args", "status", "word"),
    [
        (["4194305"], 2, "4194305"),
        (["reprot"], 2, "reprot"),
        (["-p", ""], 2, "empty"),
        ([], 2, "nothing to watch"),
        (["-d", "10", "--", "true"], 2, "unit"),
        (["--threshold", "fast", "--", "true"], 2, "fast"),
        (["--hook", "uprobe", "--", "true"], 2, "uprobe"),
        (["--no-such-option"], 2, "--no-such-option"),
        (["record", "--no-such-option"], 2, "'looplag record --help'"),
        (["slow.jsonl"], 2, "report or replay"),
        (["gate", "npm", "start"], 2, "put -- before"),
        (["record", "-o", "/no/such/slow.html", "--", "true"], 2, "looplag report"),
        (["report", "slow.jsonl", "-o", "/no/such/slow.svg"], 2, ".html"),
        (["--cgroup", "/no/such/group"], 2, "/no/such/group"),
        (["--"], 2, "nothing follows"),
        (["record", "--", "true"], 2, "-o"),
        (["record", "-o", "/no/such/directory/out.jsonl", "--", "true"], 2, "/no/such/directory"),
        (["--", "no-such-program"], 4, "no-such-program"),
        (["--", "sh", "-c", "exit 7"], 4, "7"),
        (["--", "true"], 3, "no event loop"),
    ],
)
def test_bad_input(args, status, word):
    assert_refused(looplag(*args), status, word)


def test_help_for_one_command():
    assert "--p99" in looplag("help", "gate").stdout
    assert "Commands:" in looplag("help").stdout


def test_a_process_with_no_loop(processes):
    assert_refused(looplag(processes.start("sleep", 60).pid), 3, "no event loop")


def test_no_btf(processes):
    hide = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    argv = ["unshare", "--mount", "sh", "-c", hide, "-", LOOPLAG, "--", "true"]
    assert_refused(subprocess.run(argv, capture_output=True, text=True, check=False), 2, "BTF")


def test_a_recording_is_private_and_is_not_overwritten(processes):
    target = processes.target(LOOP, "epoll_wait")
    recorder = processes.record("-d", "100ms", target.pid)
    recorder.finish()
    recorded = recorder.path.read_bytes()
    assert recorder.path.stat().st_mode & 0o777 == 0o600
    assert_refused(looplag("record", "-o", recorder.path, target.pid), 2, "--force")
    assert recorder.path.read_bytes() == recorded


def test_piped_it_prints_a_line_a_second_and_one_a_stall_and_then_the_summary(processes):
    target = processes.target(LOOP, "epoll_wait")
    wait_for_state(target.pid)
    watch = processes.start(LOOPLAG, target.pid, stdout=subprocess.PIPE, text=True)
    assert re.search(rf"loop +loop, pid {target.pid}: native, epoll", watch.stdout.readline())
    target.ask("doze", 200)
    target.process.stdin.close()
    output = watch.stdout.read()
    assert watch.wait() == 0
    assert re.search(
        r"(?m)^\d\d:\d\d:\d\d  STALL +\d+ ms, sleep: clock_nanosleep.* at doze \(.*loop\.c:\d+\)$", output
    )
    assert re.search(r"(?m)^\d\d:\d\d:\d\d  blocked +delay p50 .*, p99 \d+ ms, max \d+ ms; busy \d+%", output)
    assert "Culprits" in output


def test_json_lines_keep_a_launched_commands_output_and_arguments_out():
    script = "console.log('noise'); setTimeout(() => {}, 100)"
    result = looplag("--json", "--", SERVICE[0], "-e", script, "--", "--password=secret")
    assert (result.returncode, result.stderr) == (0, "noise\n")
    kinds = [json.loads(line)["type"] for line in result.stdout.splitlines()]
    assert (kinds[0], kinds[-2:]) == ("run", ["interval", "end"]) and "loop" in kinds
    assert "secret" not in result.stdout and "noise" not in result.stdout


@pytest.mark.untimed
def test_doctor_names_the_runtime_its_loop_and_its_frames(processes):
    target = processes.target(*SERVICE)
    wait_for_state(target.pid)
    result = looplag("doctor", target.pid)
    assert result.returncode == 0, result.stderr
    assert re.search(r"(?m)^ok +hook +raw fires", result.stdout)
    assert re.search(
        rf"(?m)^ok +loop +pid {target.pid}, thread {target.pid}: node \d+\.\d+\.\d+, epoll", result.stdout
    )
    assert re.search(r"(?m)^ok +script frames", result.stdout)
    assert re.search(r"(?m)^\w+ +native frames", result.stdout)
