"""Runs the gate on tests/targets/gate/server.js, for the tests and the benchmark."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence

from harness import NODE, TARGETS, free_port, looplag

APP = TARGETS / "gate"
HOGS = 6
HOG_LIFETIME_S = 60
CLEAN_LOAD = ["/clean"] * 40


def gate_server(
    *options: object, paths: Sequence[str], command: Sequence[str] = (NODE, "server.js"), **variables: str
) -> subprocess.CompletedProcess[str]:
    port = free_port()
    load = " ".join(["./load.sh", *paths])
    environment = {**environment_off_github(), "PORT": str(port), **variables}
    result: subprocess.CompletedProcess[str] = looplag(
        "gate", "--port", port, "--load", load, *options, "--", *command, cwd=APP, env=environment
    )
    return result


def environment_off_github() -> dict[str, str]:
    """A failure that a test provokes must not annotate the build that runs the test."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}


@contextlib.contextmanager
def cpu_hogs() -> Iterator[None]:
    """Each ends by itself, should we be killed first."""
    spin = f"while ((SECONDS < {HOG_LIFETIME_S})); do :; done"
    hogs = [subprocess.Popen(["bash", "-c", spin]) for _ in range(HOGS)]
    try:
        yield
        assert all(hog.poll() is None for hog in hogs), "a hog ended before the run did"
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
