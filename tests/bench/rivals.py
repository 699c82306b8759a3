"""Starts the tools that looplag is compared with."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rig import HERE, Rig, harness

PERF_HZ = 4000  # its default


class Launch(NamedTuple):
    """What a tool that lives inside Node needs on its command line and in its environment."""

    flags: tuple[object, ...] = ()
    env: dict[str, str] | None = None


def preloaded(peer: str, flag: str = "--require", **variables: object) -> Launch:
    # Sentry would send its events to a proxy rather than to the mock.
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env |= {"PEER": peer, **{name: str(value) for name, value in variables.items()}}
    return Launch((flag, HERE / "peer.js"), env)


def sentry(rig: Rig, log: Path) -> Launch:
    mock = rig.target(harness.NODE, HERE / "sentry_mock.js", log)
    return preloaded("sentry", "--import", PEER_PORT=mock.ask("port")["port"])


def cpu_prof(folder: Path) -> Launch:
    return Launch(("--cpu-prof", "--cpu-prof-dir", folder))


@contextlib.contextmanager
def perf_record(rig: Rig, pid: int, output: Path) -> Iterator[None]:
    # It starts disabled and is enabled through its standard input, so as to say when it is sampling.
    settings = ("-q", "-B", "-N", "--no-bpf-event", "-k", "monotonic", "-D", "-1", "--control", "fd:0,1")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    output.unlink(missing_ok=True)
    process = rig.start("perf", "record", "-g", "-F", PERF_HZ, "-p", pid, "-o", output, *settings, **pipes)
    process.stdin.write(b"enable\n")
    assert process.stdout.readline() == b"ack\n", process.stderr.read()
    yield
    process.send_signal(signal.SIGINT)
    # Were its control pipe closed first, it would leave the file unfinished.
    process.wait(harness.PATIENCE_S)


@contextlib.contextmanager
def py_spy(rig: Rig, pid: int) -> Iterator[None]:
    settings = ("--nonblocking", "--format", "raw", "-o", rig.directory / "py-spy.txt")
    process = rig.start("py-spy", "record", "-p", pid, *settings, stdout=subprocess.PIPE, text=True)
    assert any("Sampling process" in line for line in process.stdout), "py-spy did not attach"
    yield
    assert process.poll() is None, "py-spy ended early"
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=harness.PATIENCE_S)
