"""Output files, which every command opens in the same way. These tests run as root."""

import json
import os
import stat
import subprocess

import pytest
from harness import LOOPLAG, ROOT, looplag

RECORDING = ROOT / "tests/data/format-1.jsonl"
USER = 65534
PLAIN_ROOT = {name: value for name, value in os.environ.items() if not name.startswith("SUDO_")}
UNDER_SUDO = {**PLAIN_ROOT, "SUDO_UID": str(USER), "SUDO_GID": str(USER)}


@pytest.fixture
def home(tmp_path):
    """The user's folder, holding a file and a folder that only root and its group may write to."""
    os.chown(tmp_path, USER, USER)
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault").chmod(0o775)
    (tmp_path / "precious").write_text("precious")
    (tmp_path / "precious").chmod(0o664)
    return tmp_path


def write(home, path, *args, env=UNDER_SUDO):
    return looplag("report", RECORDING, "-o", path, *args, cwd=home, env=env, extra_groups=[0])


def test_a_new_file_is_private_and_the_users(home):
    assert write(home, "out.JSON").returncode == 0
    status = (home / "out.JSON").stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (USER, USER, 0o600)
    assert json.loads((home / "out.JSON").read_text())["loops"]

    assert write(home, "out.JSON", "--format", "text").returncode == 0
    assert (home / "out.JSON").read_text() == write(home, "-").stdout == write(home, "/dev/stdout").stdout


def test_a_recording_is_replaced_only_by_force(home):
    path = home / "kept.jsonl"
    path.write_bytes(RECORDING.read_bytes())
    os.chown(path, USER, USER)
    assert "--force" in write(home, path.name).stderr
    assert path.read_bytes() == RECORDING.read_bytes()
    assert write(home, path.name, "--force").returncode == 0
    assert path.read_text() == write(home, "-").stdout


def test_record_replaces_nothing_without_force(home):
    result = looplag("record", "-o", home / "precious", "--", "true", env=PLAIN_ROOT)
    assert result.returncode == 2
    assert "already exists" in result.stderr
    assert (home / "precious").read_text() == "precious"


def test_a_failed_report_leaves_things_as_they_were(home):
    for name in ("precious", "new"):
        assert "missing" in write(home, name, "missing", env=PLAIN_ROOT).stderr
    assert (home / "precious").read_text() == "precious"
    assert not (home / "new").exists()


@pytest.mark.parametrize("env", [UNDER_SUDO, PLAIN_ROOT], ids=["sudo", "root"])
@pytest.mark.parametrize("path", ["link", "dangling", "folder/new", "hard", "fifo"])
def test_no_link_turns_the_path_against_root(home, env, path):
    for name, target in (("link", "precious"), ("dangling", "vault/new"), ("folder", "vault")):
        (home / name).symlink_to(target)
        os.lchown(home / name, USER, USER)
    if path == "hard":
        os.link(home / "precious", home / "hard")
    os.mkfifo(home / "fifo")
    os.chown(home / "fifo", USER, USER)
    result = write(home, path, "--force", env=env)
    assert result.returncode == 2
    assert path in result.stderr
    assert (home / "precious").read_text() == "precious"
    assert list((home / "vault").iterdir()) == []


@pytest.mark.parametrize(("env", "owner"), [(UNDER_SUDO, USER), (PLAIN_ROOT, 0)], ids=["sudo", "root"])
def test_ones_own_link_is_followed(home, env, owner):
    (home / "link").symlink_to("real")
    os.lchown(home / "link", owner, owner)
    assert write(home, "link", env=env).returncode == 0
    assert (home / "real").read_text() == write(home, "-").stdout


def test_devices_a_full_disk_and_a_closed_pipe(home):
    assert write(home, "/dev/null").returncode == 0
    full = write(home, "/dev/full")
    assert full.returncode == 2
    assert "No space left" in full.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        closed = subprocess.run(
            [LOOPLAG, "report", RECORDING], stdout=pipe, stderr=subprocess.PIPE, check=False
        )
    assert closed.returncode == 2
    assert b"Broken pipe" in closed.stderr
