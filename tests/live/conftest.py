"""Fixtures for tests that run the real looplag on real processes."""

import pytest
from harness import Processes


@pytest.fixture
def processes(tmp_path):
    """Starts targets and looplag, and ends whatever is left of them by id."""
    with Processes(tmp_path) as started:
        yield started
