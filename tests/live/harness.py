"""Drives looplag and its targets.

A target prints one JSON line when it is ready, then answers each line on its standard input with one JSON
line, which holds what it measured by its own clock.
"""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOOPLAG_BUILD", ROOT / "build"))
LOOPLAG = BUILD / "cmd" / "looplag"
TARGETS = ROOT / "tests" / "targets"
BUILT_TARGETS = BUILD / "tests" / "targets"
NODE = os.environ.get("LOOPLAG_NODE", "node")
PYTHON = os.environ.get("LOOPLAG_PYTHON", "/usr/bin/python3")
PATIENCE_S = float(os.environ.get("LOOPLAG_PATIENCE_S", "30"))


def looplag(*args, **options):
    """Runs looplag to its end."""
    options = {"capture_output": True, "text": True, "timeout": 4 * PATIENCE_S, **options}
    return subprocess.run([LOOPLAG, *map(str, args)], check=False, **options)


def report(*args):
    result = looplag("report", "--format", "json", *args)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what):
    """Polls until condition() gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Target:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.ready = self.answer()

    def tell(self, *words):
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")

    def answer(self):
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "the target did not answer"
        line = self.process.stdout.readline()
        assert line, "the target exited"
        return json.loads(line)

    def ask(self, *words):
        self.tell(*words)
        return self.answer()


class Recorder:
    """`looplag record`, from the moment its probes are live."""

    def __init__(self, process, path):
        self.process = process
        self.path = path
        wait_until(lambda: self.events() or process.poll() is not None, "the recording's first line")
        assert self.events(), process.stderr.read()

    def events(self, kind=None):
        text = self.path.read_text() if self.path.exists() else ""
        events = map(json.loads, text.split("\n")[:-1])
        return [event for event in events if kind in (None, event["type"])]

    def finish(self, status=0):
        """Waits for looplag to end by itself, and returns the JSON report."""
        _, self.stderr = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == status, self.stderr
        return report(self.path) if status == 0 else None

    def stop(self, status=0):
        self.process.send_signal(signal.SIGINT)
        return self.finish(status)


class Processes(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.recordings = 0

    def start(self, *argv, **options):
        process = self.enter_context(
            subprocess.Popen(list(map(str, argv)), start_new_session=True, **options)
        )
        self.callback(self._end, process)
        return process

    def target(self, *argv, **options):
        return Target(self.start(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options))

    def record(self, *args, prefix=(), loops=0, **options):
        """Returns once the probes are live, and that many loops are being measured."""
        self.recordings += 1
        path = self.directory / f"recording-{self.recordings}.jsonl"
        argv = [*prefix, LOOPLAG, "record", "-o", path, *args]
        options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, **options}
        recorder = Recorder(self.start(*argv, **options), path)
        wait_until(lambda: len(recorder.events("loop")) >= loops, "the loops")
        return recorder

    @staticmethod
    def _end(process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
