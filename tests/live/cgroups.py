"""A cgroup of a test's own, on either version of the hierarchy."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from harness import wait_until

ROOT = Path("/sys/fs/cgroup")
IS_V2 = (ROOT / "cgroup.controllers").exists()


class Cgroup:
    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, pid: int) -> None:
        (self.path / "cgroup.procs").write_text(str(pid))

    def limit_cpu(self, quota_us: int, period_us: int) -> None:
        if IS_V2:
            (self.path / "cpu.max").write_text(f"{quota_us} {period_us}")
        else:
            (self.path / "cpu.cfs_period_us").write_text(str(period_us))
            (self.path / "cpu.cfs_quota_us").write_text(str(quota_us))

    def freeze(self, frozen: bool) -> None:
        if (self.path / "cgroup.freeze").exists():
            (self.path / "cgroup.freeze").write_text(str(int(frozen)))
        else:
            (self.path / "freezer.state").write_text("FROZEN" if frozen else "THAWED")

    def empty(self) -> bool:
        members = (self.path / "cgroup.procs").read_text().split()
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                (self.path.parent / "cgroup.procs").write_text(pid)
        return not members


@contextlib.contextmanager
def cgroup(hierarchy: str) -> Iterator[Cgroup]:
    """`hierarchy` names the directory to use where there are several: "cpu", "freezer" or "unified"."""
    parent = ROOT if IS_V2 or not (ROOT / hierarchy).exists() else ROOT / hierarchy
    if IS_V2 and hierarchy == "cpu":
        (ROOT / "cgroup.subtree_control").write_text("+cpu")
    made = Cgroup(parent / f"looplag-test-{os.getpid()}")
    made.path.mkdir()
    try:
        yield made
    finally:
        wait_until(made.empty, "the cgroup to empty")
        made.path.rmdir()
