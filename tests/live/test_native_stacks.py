"""The function and line behind stalls in C and C++ programs that keep no frame pointers."""

import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from harness import TARGETS, Processes
from native import STALL_MS, blame, build, marked_line, own_stack, program_frames
from truth import stall_during

CPP_SOURCE = TARGETS / "native_stalls.cc"
# What to ask for: the function to blame, and the call that it made.
KINDS = {
    "spin": ("spin_alone", None),
    "clock": ("spin_on_clock", "clock_gettime"),
    "sleep": ("nap", "nanosleep"),
    "poll": ("poll_in_handler", "poll"),
    "signal": ("sleep_on_signal", "poll"),
    "system": ("run_child", "system"),
}
C_LIBRARIES = ["glibc", "musl"]
WITH_LINES = ["clang", "static_musl", "renamed", "deleted", "replaced", "debuglink"]


def objcopy(*args):
    subprocess.run(["objcopy", *args], check=True)


def build_programs(folder):
    glibc = build(folder / "glibc", "-g")
    build(folder / "musl", "-g", compiler="musl-gcc")
    build(folder / "static_musl", "-g", "-static", compiler="musl-gcc")
    build(folder / "clang", "-g", compiler="clang")
    build(folder / "cpp", "-g", compiler="g++", source=CPP_SOURCE)
    for name in ("renamed", "deleted", "replaced"):
        shutil.copy(glibc, folder / name)
    objcopy("--strip-debug", glibc, folder / "symbols")
    objcopy("--strip-all", glibc, folder / "stripped")
    for name in ("debuglink", "stale_debuglink"):
        objcopy("--only-keep-debug", "--compress-debug-sections", glibc, folder / f"{name}.debug")
        objcopy("--strip-all", f"--add-gnu-debuglink={folder / name}.debug", glibc, folder / name)
    objcopy("--only-keep-debug", folder / "clang", folder / "stale_debuglink.debug")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One recording of every build."""
    folder = tmp_path_factory.mktemp("native")
    build_programs(folder)
    with Processes(folder) as processes:
        names = [*C_LIBRARIES, *WITH_LINES, "cpp", "symbols", "stripped", "stale_debuglink"]
        targets = {name: processes.target(folder / name) for name in names}
        (folder / "renamed").rename(folder / "other")
        (folder / "deleted").unlink()
        shutil.copy(folder / "clang", folder / "next_release")
        (folder / "next_release").rename(folder / "replaced")

        recorder = processes.record(*(target.pid for target in targets.values()), loops=len(targets))
        spans = {(name, kind): targets[name].ask(kind, STALL_MS) for name in C_LIBRARIES for kind in KINDS}
        spans["stripped", "spin"] = targets["stripped"].ask("spin", STALL_MS)
        for name in names[len(C_LIBRARIES) :]:
            targets[name].tell(*([] if name == "cpp" else ["sleep"]), STALL_MS)
        spans |= {(name, "sleep"): targets[name].answer() for name in names[len(C_LIBRARIES) :]}
        report = recorder.stop()
    stalls = {key: stall_during(report, span, targets[key[0]].pid) for key, span in spans.items()}
    return SimpleNamespace(stalls=stalls, folder=folder)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("libc", C_LIBRARIES)
def test_the_line_is_blamed_and_its_callers_are_found(run, libc, kind):
    function, api = KINDS[kind]
    stall = run.stalls[libc, kind]
    frames = program_frames(stall)
    assert frames[0] == blame(function, kind)
    assert [frame[0] for frame in frames[-2:]] == ["handle_request", "main"]
    if stall["culprit"]:
        assert (stall["culprit"]["function"], stall["api"]) == (function, api)


def test_an_inlined_function_has_its_own_frame(run):
    assert program_frames(run.stalls["glibc", "sleep"])[1] == blame("sleep_inlined", "inlined")


def test_the_stack_goes_on_through_a_signal_handler(run):
    assert program_frames(run.stalls["glibc", "signal"])[1][0] == "raise_signal"


def test_kernel_frames_come_first_and_leave_the_probe_out(run):
    stack = own_stack(run.stalls["glibc", "sleep"])
    kernel = [frame["function"] for frame in stack if frame["kind"] == "kernel"]
    assert [frame["function"] for frame in stack[: len(kernel)]] == kernel
    assert any("nanosleep" in name for name in kernel)
    assert not any(re.search("bpf|trace", name) for name in kernel)
    assert own_stack(run.stalls["glibc", "spin"])[0]["function"] == "spin_alone"


@pytest.mark.parametrize("name", WITH_LINES)
def test_other_builds_and_missing_files_give_the_same_line(run, name):
    assert program_frames(run.stalls[name, "sleep"])[0] == blame("nap", "sleep")


def test_cpp_is_demangled_and_its_library_is_not_blamed(run):
    line = marked_line(CPP_SOURCE, "blame: check_out")
    assert program_frames(run.stalls["cpp", "sleep"])[0] == (
        "shop::Cart<long>::check_out",
        str(CPP_SOURCE),
        line,
    )


def test_without_debug_information_the_function_is_named(run):
    assert program_frames(run.stalls["symbols", "sleep"])[0] == ("sleep_inlined", "symbols", None)


@pytest.mark.parametrize(
    ("name", "kind", "function"),
    [
        ("stripped", "spin", "spin_alone"),
        ("stripped", "sleep", "sleep_inlined"),
        ("stale_debuglink", "sleep", "sleep_inlined"),
    ],
)
def test_without_symbols_the_offset_of_the_function_is_given(run, name, kind, function):
    symbols = subprocess.run(["nm", run.folder / "glibc"], capture_output=True, text=True, check=True).stdout
    (address,) = re.findall(rf"^0*(\w+) t {function}$", symbols, re.MULTILINE)
    assert program_frames(run.stalls[name, kind])[0] == (f"{name}+0x{address}", name, None)


def test_a_program_that_exits_right_after_its_stall_is_named(run, processes):
    target = processes.target(run.folder / "glibc")
    recorder = processes.record(target.pid, loops=1)
    target.tell("sleep", STALL_MS)
    target.process.stdin.close()
    span = target.answer()
    assert program_frames(stall_during(recorder.finish(), span, target.pid))[0] == blame("nap", "sleep")
