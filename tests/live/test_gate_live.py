"""The gate on real servers that it launches."""

import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gate_server import APP, CLEAN_LOAD, cpu_hogs, environment_off_github, gate_server
from harness import LOOPLAG, NODE, PATIENCE_S, free_port, looplag, wait_until


def marked(comment):
    lines = (APP / "server.js").read_text().splitlines()
    return next(f"server.js:{number}" for number, line in enumerate(lines, 1) if line.endswith(comment))


def gate(*args, **variables):
    return looplag("gate", *args, cwd=APP, env={**environment_off_github(), **variables})


def assert_status(result, status):
    assert result.returncode == status, result.stdout + result.stderr


def assert_same_later(live, recording, *budgets):
    later = gate(recording, *budgets)
    assert later.returncode == live.returncode
    # A recording rounds short turns, which can move a percentile's last digit.
    live_text, later_text = (re.sub(r"p99 delay .*  ", "", each.stdout) for each in (live, later))
    assert later_text == live_text


def test_beside_six_cpu_hogs():
    with cpu_hogs(), ThreadPoolExecutor(3) as pool:
        loads = [CLEAN_LOAD, [*CLEAN_LOAD, "/spin"], [*CLEAN_LOAD, "/sleep"]]
        clean, spin, sleep = pool.map(lambda paths: gate_server("--max=50ms", paths=paths), loads)
    assert_status(clean, 0)
    assert_status(spin, 1)
    assert "To blame\n  busy (server.js" in spin.stdout.replace("defined at ", "")
    assert_status(sleep, 1)
    assert f"To blame\n  nap ({marked('sleeps here')})" in sleep.stdout


def test_npm_start_under_load_and_its_recording(tmp_path):
    recording = tmp_path / "run.jsonl"
    budgets = ["--max=50ms", "--ignore=busy"]
    result = gate_server(
        *budgets,
        "-o",
        recording,
        paths=["/spin", "/sleep"],
        command=["npm", "start"],
        npm_config_update_notifier="false",
    )
    assert_status(result, 1)
    # The server also naps twice before the load.
    assert f"To blame\n  nap ({marked('sleeps here')})\n    1 stall of" in result.stdout
    assert "Accepted by --ignore\n  busy (" in result.stdout
    assert re.search("Not judged: .*npm.*, a package manager", result.stdout)
    assert_same_later(result, recording, *budgets)
    assert_status(gate(recording, *budgets, "--ignore=nap"), 0)
    pid = re.search(r"server.js \(pid (\d+)", result.stdout)[1]
    wait_until(lambda: has_ended(pid), "the server to end")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].startswith("Z")
    except OSError:
        return True


def test_a_server_that_hangs_after_its_last_answer(tmp_path):
    result = gate_server("-o", tmp_path / "run.jsonl", paths=["/hang"])
    assert_status(result, 1)
    assert re.search(r"Still blocked after .*\n    in forever \(", result.stdout)
    assert_same_later(result, tmp_path / "run.jsonl")


def test_a_hang_ends_a_run_that_nothing_else_would():
    result = gate("--timeout=300ms", "--", NODE, "-e", "for (;;);")
    assert_status(result, 1)
    assert "outlasted --timeout" in result.stdout
    assert "FAILED: 1 of 1 loop hung" in result.stdout


def test_a_server_that_never_gets_out_of_start_up():
    result = gate_server("--timeout=1500ms", paths=["/clean"], STUCK="1")
    assert_status(result, 1)
    assert "Still in start-up" in result.stdout


def test_a_failing_load(tmp_path):
    result = gate("--load=exit 9", "-o", tmp_path / "run.jsonl", "--", NODE, "server.js", PORT="0")
    assert_status(result, 4)
    assert "The load command failed with status 9" in result.stdout
    assert_same_later(result, tmp_path / "run.jsonl")


def test_a_port_that_never_opens_or_is_taken(tmp_path):
    ran, recording = tmp_path / "ran", tmp_path / "run.jsonl"
    idle = ["--load", f"touch {ran}", "--", NODE, "-e", "setInterval(() => {}, 1000)"]
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        port = ours.getsockname()[1]
        result = gate("--port", port, "--timeout=1s", "-o", recording, *idle)
        ours.listen()
        taken = gate("--port", port, *idle)
    assert result.returncode in (1, 3), result.stdout  # 1: a crowded machine kept node in start-up
    assert "nothing was measured under load" in result.stdout
    assert_same_later(result, recording)
    assert_status(taken, 2)
    assert "already in use" in taken.stderr
    assert not ran.exists()


def test_an_interrupted_start_blames_no_option(processes, tmp_path):
    recording = tmp_path / "run.jsonl"
    argv = ["gate", "--port", free_port(), "-o", recording, "--", NODE, "-e", "setInterval(() => {}, 1000)"]
    process = processes.start(LOOPLAG, *argv, stdout=subprocess.PIPE, text=True, env=environment_off_github())
    wait_until(lambda: recording.exists() and '"wait":"epoll' in recording.read_text(), "the loop")
    process.send_signal(signal.SIGINT)
    verdict, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 3, verdict
    assert "A signal ended the run" in verdict
    assert "--port" not in verdict


def test_a_running_process_is_judged_and_left_running(processes):
    target = processes.target(NODE, "-e", "setInterval(() => {}, 5); setTimeout(() => console.log('{}'), 50)")
    assert_status(gate(target.pid, "--duration=1s", "--max=200ms"), 0)
    assert target.process.poll() is None


def test_a_program_with_no_loop_never_passes():
    assert_status(gate("--", "true"), 3)
    assert "cannot run 'no-such-program'" in gate("--", "no-such-program").stderr
