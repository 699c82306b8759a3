"""Runs each case of the GLib unit tests, so that one run counts them with the live ones."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import BUILD

HERE = Path(__file__).parent


def pytest_generate_tests(metafunc):
    cases = []
    for source in sorted(HERE.glob("test_*.c")):
        program = BUILD / "tests" / "unit" / source.stem
        listing = subprocess.check_output([program, "-l"], text=True, env=environment())
        paths = [line for line in listing.splitlines() if line.startswith("/")]
        assert paths, f"{program} lists no test"
        cases += [pytest.param(program, path, id=f"{source.stem}{path}") for path in paths]
    metafunc.parametrize(("program", "path"), cases)


def environment():
    return {**os.environ, "G_TEST_SRCDIR": str(HERE)}


def test_unit(program, path):
    result = subprocess.run(
        [program, "-p", path], capture_output=True, text=True, env=environment(), check=False
    )
    assert result.returncode == 0 and "ok 1" in result.stdout and "# SKIP" not in result.stdout, result
