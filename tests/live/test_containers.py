"""Targets in their own PID, mount and time namespaces, watched from the host and from a sidecar."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import NODE, TARGETS, Processes
from native import STALL_MS, blame, build, marked_line, program_frames
from truth import stall_during

CLOCK_OFFSET_S = 100_000
UNSHARE = ["unshare", "--fork", "--pid", "--mount-proc", "--time", f"--monotonic={CLOCK_OFFSET_S}"]
# Inside, the image lies over /app. Outside, /app holds other files of the same names.
ENTER_IMAGE = 'mount --bind "$1/image" "$1/app" && shift && exec "$@"'
SCRIPT = TARGETS / "stalls.js"
NAMES = ["glibc", "musl", "node"]


def only_child(pid):
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


@pytest.fixture(scope="module")
def pod(tmp_path_factory):
    """Three containers, each with its program as PID 1."""
    folder = tmp_path_factory.mktemp("containers")
    image, app = folder / "image", folder / "app"
    image.mkdir()
    app.mkdir()
    build(image / "musl", "-g", compiler="musl-gcc")
    full = build(image / "glibc.debug", "-g")
    subprocess.run(
        ["objcopy", "--strip-all", f"--add-gnu-debuglink={full}", full, image / "glibc"], check=True
    )
    for script in TARGETS.glob("*.js"):
        shutil.copy(script, image)
    for name in ("musl", "glibc", "glibc.debug"):
        shutil.copy("/bin/true", app / name)
    commands = {"glibc": [app / "glibc"], "musl": [app / "musl"], "node": [NODE, app / SCRIPT.name]}
    with Processes(folder) as processes:
        targets = {
            name: processes.target(*UNSHARE, "sh", "-c", ENTER_IMAGE, "sh", folder, *command)
            for name, command in commands.items()
        }
        (image / "musl").unlink()
        pids = {name: only_child(target.pid) for name, target in targets.items()}
        yield SimpleNamespace(targets=targets, pids=pids, app=app)


def provoke(pod, name):
    return pod.targets[name].ask("busy" if name == "node" else "sleep", STALL_MS)


def assert_blamed(pod, name, report, pid, span):
    stall = stall_during(report, span, pid, CLOCK_OFFSET_S * 10**9)
    in_script = ("busyLoop", str(pod.app / SCRIPT.name), marked_line(SCRIPT, "guilty: busy"))
    assert program_frames(stall)[0] == (in_script if name == "node" else blame("nap", "sleep"))
    assert stall["duration_ms"] >= (span["end_ns"] - span["start_ns"]) / 1e6 - 1


@pytest.fixture(scope="module")
def from_host(pod, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("host")) as processes:
        recorder = processes.record(*pod.pids.values(), loops=len(pod.pids))
        spans = {name: provoke(pod, name) for name in NAMES}
        return recorder.stop(), spans


@pytest.mark.parametrize("name", NAMES)
def test_from_the_host_by_the_hosts_pid_and_clock(pod, from_host, name):
    report, spans = from_host
    assert_blamed(pod, name, report, pod.pids[name], spans[name])


@pytest.mark.parametrize("name", ["musl", "node"])
def test_as_a_sidecar_by_the_containers_pid(pod, processes, name):
    enter = ["nsenter", "--target", pod.pids[name], "--pid", "--time", "unshare", "--mount-proc"]
    # With neither, /proc/PID/map_files is closed to us.
    restrict = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]
    recorder = processes.record(1, prefix=[*enter, *restrict], loops=1)
    span = provoke(pod, name)
    os.kill(only_child(recorder.process.pid), signal.SIGINT)
    assert_blamed(pod, name, recorder.finish(), 1, span)
