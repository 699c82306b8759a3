"""No more privilege than is needed, for no longer, and none for what looplag launches."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import LOOPLAG, Recorder, report
from truth import LOOP, stall_during, wait_for_state

NOBODY = 65534
NUMBERS = {
    "dac_read_search": 2,
    "sys_ptrace": 19,
    "syslog": 34,
    "perfmon": 38,
    "bpf": 39,
    "checkpoint_restore": 40,
}
KILL_AND_DAC_OVERRIDE = 1 << 5 | 1 << 1


@pytest.fixture
def open_directory():
    """With a copy of looplag, since the checkout may be closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, NOBODY, NOBODY)
        shutil.copy(LOOPLAG, name)
        yield Path(name)


def as_nobody(directory, *capabilities):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["setpriv", *user, f"--inh-caps={granted}", f"--ambient-caps={granted}", directory / "looplag"]


def fields(status):
    return {name: value.split() for name, _, value in (line.partition(":") for line in status.splitlines())}


def test_without_privilege_it_says_what_is_needed(open_directory):
    result = subprocess.run(
        [*as_nobody(open_directory), "--", "true"], capture_output=True, text=True, check=False
    )
    assert result.returncode == 2
    assert "sudo" in result.stderr and "CAP_BPF" in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.untimed
def test_capabilities_do_for_root(processes, open_directory):
    target = processes.target(LOOP, "epoll_wait")
    wait_for_state(target.pid)
    path = open_directory / "out.jsonl"
    argv = [
        *as_nobody(open_directory, "bpf", "perfmon", "sys_ptrace", "dac_read_search"),
        "record",
        "-o",
        path,
    ]
    recorder = Recorder(processes.start(*argv, target.pid, stderr=subprocess.PIPE, text=True), path)
    span = target.ask("doze", 500)
    target.ask("nothing")
    assert stall_during(recorder.stop(), span)["culprit"]["function"] == "doze"


def test_root_keeps_only_the_capabilities_that_it_uses(processes):
    recorder = processes.record(processes.target(LOOP, "epoll_wait").pid)
    allowed = sum(1 << number for number in NUMBERS.values()) | KILL_AND_DAC_OVERRIDE
    for task in Path(f"/proc/{recorder.process.pid}/task").iterdir():
        assert int(fields((task / "status").read_text())["CapPrm"][0], 16) & ~allowed == 0


@pytest.mark.parametrize("how", ["sudo", "capabilities"])
def test_a_launched_command_inherits_nothing(open_directory, how):
    launcher, environment = as_nobody(open_directory, *NUMBERS), os.environ
    if how == "sudo":
        launcher, environment = [LOOPLAG], {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    path = open_directory / "out.jsonl"
    argv = [
        *launcher,
        "record",
        "-o",
        path,
        "--",
        "sh",
        "-c",
        "cat /proc/$$/status; echo fds: $(ls /proc/self/fd)",
    ]
    status = fields(subprocess.run(argv, capture_output=True, text=True, env=environment, check=False).stdout)
    assert status["Uid"] == status["Gid"] == [str(NOBODY)] * 4
    assert "0" not in status["Groups"]
    assert [int(status[name][0], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")] == [0] * 4
    assert status["fds"] == ["0", "1", "2", "3"]  # the last is ls's own
    assert path.stat().st_uid == NOBODY and report(path)["run"]["launched"]


def test_no_socket_is_opened_even_with_debuginfod_set(processes, tmp_path):
    target = processes.target(
        "sh", "-c", 'cp "$0" "$1" && strip "$1" && exec "$1" epoll_wait', LOOP, tmp_path / "bare"
    )
    trace = tmp_path / "trace"
    tracer = ["strace", "-f", "-qq", "-e", "trace=network", "-e", "signal=none", "-o", trace]
    environment = {**os.environ, "DEBUGINFOD_URLS": "http://127.0.0.1:1", "ASAN_OPTIONS": "detect_leaks=0"}
    recorder = processes.record(target.pid, prefix=tracer, env=environment)
    span = target.ask("doze", 300)
    target.process.stdin.close()
    assert stall_during(recorder.finish(), span)["stack"]
    assert "socket" not in trace.read_text()
