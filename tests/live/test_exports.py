"""The HTML report and the exports, read back by programs that we did not write."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import BUILD, PATIENCE_S, Processes, looplag, report

# In the "rich" recording. Control characters have become U+FFFD.
MARKUP = "</script><img src=x onerror=alert(1)>"
SEMICOLON = "semi;colon 12"
ESCAPES = "\ufffd]0;title\ufffd\ufffd[31m\ufffd::set-output name=x::y"
HOSTILE = {MARKUP, SEMICOLON, ESCAPES}
ENDINGS = {
    "html": "html",
    "folded": "folded",
    "pprof": "pb.gz",
    "cpuprofile": "cpuprofile",
    "trace": "trace.json",
}


class Recording:
    def __init__(self, directory, name, lines=None):
        self.path = directory / f"{name}.jsonl"
        made = subprocess.run(
            [BUILD / "tests" / "bench" / "synthesize", name], capture_output=True, check=True
        )
        self.path.write_bytes(b"".join(made.stdout.splitlines(keepends=True)[:lines]))

    def export(self, format_name, *options):
        """The file's ending alone picks the format."""
        path = self.path.with_suffix("." + ENDINGS[format_name])
        result = looplag("report", self.path, "-o", path, *options)
        assert (result.returncode, result.stderr) == (0, "")
        return path


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("exports"), "rich")


@pytest.fixture(scope="module")
def truth(rich):
    """What the JSON report says."""
    reported = report(rich.path)
    stalls = reported["stalls"]
    return SimpleNamespace(
        stalls=stalls,
        blocked_ms=sum(stall["duration_ms"] for stall in stalls),
        runqueue_ms=sum(stall["time_ms"].get("runqueue", 0) for stall in stalls),
        busy_ms=sum(loop["utilization"] * loop["observed_ms"] for loop in reported["loops"]),
    )


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Runs a command of readers.mjs."""
    with Processes(tmp_path_factory.mktemp("readers")) as processes:
        readers = processes.target("node", Path(__file__).with_name("readers.mjs"), shutil.which("chromium"))

        def command(*words):
            answer = readers.ask(json.dumps(list(map(str, words))))
            assert "error" not in answer, answer["error"]
            return answer["value"]

        yield command
        readers.process.stdin.close()
        readers.process.wait(PATIENCE_S)


def speedscope_totals(imported):
    """The time in each frame's name, callees included, and the time in all of them."""
    names = [frame["name"] for frame in imported["shared"]["frames"]]
    totals, whole = Counter(), 0
    for profile in imported["profiles"]:
        stack, at = [], 0
        for event in profile["events"]:
            totals.update({name: event["at"] - at for name in stack})
            whole += event["at"] - at if stack else 0
            stack, at = [*stack, names[event["frame"]]] if event["type"] == "O" else stack[:-1], event["at"]
    return totals, whole


def pprof_totals(path, *options):
    """Milliseconds in each function, callees included, and in the whole profile."""
    argv = ["go", "tool", "pprof", "-top", "-unit=ms", "-nodefraction=0", *options, path]
    result = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +([\d.]+)ms +\S+%  (.*)", result.stdout, re.MULTILINE)
    return {name: float(ms) for ms, name in rows}, float(re.search(r"of ([\d.]+)ms total", result.stdout)[1])


def test_speedscope_reads_folded_stacks(rich, truth, read):
    totals_us, whole_us = speedscope_totals(read("speedscope", rich.export("folded", "--stalls-only")))
    assert whole_us / 1000 == pytest.approx(truth.blocked_ms, abs=0.01)
    assert totals_us["(waiting for a CPU)"] / 1000 == pytest.approx(truth.runqueue_ms, abs=0.01)
    assert totals_us["loadMenu (/srv/app/menu.js:41)"] > 0
    assert {name.replace(";", "\uff1b") for name in HOSTILE} <= {
        name.split(" (/srv")[0] for name in totals_us
    }


def test_a_profiled_recording_exports_all_busy_time_unless_stalls_are_selected(rich, truth):
    def total_ms(*options):
        return (
            sum(int(line.split()[-1]) for line in rich.export("folded", *options).read_text().splitlines())
            / 1000
        )

    assert total_ms() == pytest.approx(truth.busy_ms, rel=0.001)
    file_ms = sum(stall["duration_ms"] for stall in truth.stalls if stall["cause"] == "file")
    assert total_ms("--cause", "file") == pytest.approx(file_ms, abs=0.01)


def test_go_reads_pprof(rich, truth):
    path = rich.export("pprof")
    assert pprof_totals(path)[1] == pytest.approx(truth.busy_ms, rel=0.001)
    totals_ms, whole_ms = pprof_totals(path, "-sample_index=stall")
    assert whole_ms == pytest.approx(truth.blocked_ms, abs=0.01)
    assert totals_ms["(waiting for a CPU)"] == pytest.approx(truth.runqueue_ms, abs=0.01)
    assert HOSTILE | {"v8::internal::JsonParser<unsigned char>::ParseJson"} <= set(totals_ms)
    assert "loadMenu /srv/app/menu.js:41" in pprof_totals(path, "-lines")[0]


def test_devtools_and_speedscope_agree_on_a_cpuprofile(rich, truth, read):
    path = rich.export("cpuprofile", "--stalls-only")
    one_sample_ms = truth.blocked_ms / 99_000
    nodes = [read("devtoolsProfile", path)]
    for node in nodes:
        nodes.extend(node["children"])
    named = {node["functionName"]: node for node in nodes}
    assert nodes[0]["total_ms"] == pytest.approx(truth.blocked_ms, abs=one_sample_ms)
    assert named["(waiting for a CPU)"]["total_ms"] == pytest.approx(truth.runqueue_ms, abs=one_sample_ms)
    assert (named["loadMenu"]["url"], named["loadMenu"]["lineNumber"]) == ("file:///srv/app/menu.js", 40)
    assert set(named) >= HOSTILE

    totals_us, whole_us = speedscope_totals(read("speedscope", path))
    assert whole_us / 1000 == pytest.approx(nodes[0]["total_ms"])
    assert totals_us[MARKUP] / 1000 == pytest.approx(named[MARKUP]["total_ms"])


def test_speedscope_reads_a_trace(rich, truth, read):
    path = rich.export("trace")
    imported = read("speedscope", path)
    totals_us, whole_us = speedscope_totals(imported)
    startup_us = sum(us for name, us in totals_us.items() if name.startswith("start-up"))
    assert (whole_us - startup_us) / 1000 == pytest.approx(truth.blocked_ms, abs=0.01)
    assert any(name.startswith(MARKUP) for name in totals_us)
    assert any('<b>"w;x"::' in profile["name"] for profile in imported["profiles"])

    events = json.loads(path.read_text())["traceEvents"]
    slices = [(event["tid"], event["args"]["cause"]) for event in events if event["cat"] == "stall"]
    assert Counter(slices) == Counter((stall["tid"], stall["cause"]) for stall in truth.stalls)
    assert max(event["args"]["ms"] for event in events if event["name"] == "max delay") == pytest.approx(4200)


def test_two_hosts_with_the_same_pids_keep_their_own_tracks(rich, tmp_path):
    other = tmp_path / "other.jsonl"
    other.write_bytes(rich.path.read_bytes().replace(b'"wall_ns":17672688000', b'"wall_ns":17672688001', 1))
    events = json.loads(rich.export("trace", other).read_text())["traceEvents"]
    assert len({event["tid"] for event in events if event["ph"] == "X"}) == 10


@pytest.mark.parametrize("lines", [1, None], ids=["only its first line", "no stall"])
def test_a_recording_with_nothing_in_it_gives_valid_files(tmp_path, read, lines):
    recording = Recording(tmp_path, "healthy", lines)
    assert recording.export("folded").read_text() == ""
    assert read("devtoolsProfile", recording.export("cpuprofile"))["children"] == []
    assert all(
        event["ph"] != "X" for event in json.loads(recording.export("trace").read_text())["traceEvents"]
    )
    subprocess.run(
        ["go", "tool", "pprof", "-raw", recording.export("pprof")], capture_output=True, check=True
    )
    read("open", recording.export("html"))
    assert read("texts", "h1")[0].startswith("No verdict" if lines else "Healthy")
    assert (read("visible", "#timeline"), read("visible", "#flame")) == (not lines, False)
    assert read("seen")["errors"] == []


@pytest.fixture
def page(rich, read):
    """The report, open in Chromium. No test may leave an error or a request behind."""
    path = rich.export("html")
    read("open", path)
    yield read
    assert read("seen") == {"errors": [], "requests": [path.as_uri()]}


def test_the_page_has_the_figures_of_the_json_report(page, truth):
    assert page("texts", "h1")[0].startswith("Blocked")
    assert page("texts", "dd")[2:4] == [str(len(truth.stalls)), f"{truth.blocked_ms / 1000:.1f} s"]
    assert page("texts", "#flame .graph button")[0] == f"all stall time · {truth.blocked_ms / 1000:.1f} s"
    assert "/srv/api/orders.py:31" in page("texts", "#culprits summary")[0]
    assert "asyncio" in page("texts", "#culprits .advice")[0]
    page("hover", "#timeline circle")
    assert "≥ 4.20 s stall at 12:00:55.800" in page("texts", "#tooltip")[0]
    page("choose", "#flame select", "busyFlame")
    assert page("texts", "#flame .graph button")[0].startswith("all busy time")


def test_a_click_zooms_the_flame_graph(page):
    load_menu, whole = "#flame button[aria-label^=loadMenu]", page("box", "#flame .graph > div")["width"]
    assert page("box", load_menu)["width"] < whole / 2
    page("click", load_menu)
    assert page("box", load_menu)["width"] == pytest.approx(whole, abs=1)
    assert not page("visible", "#flame button[aria-label^=uv_fs_read]")
    page("click", "#flame [type=checkbox]")
    assert page("visible", "#flame button[aria-label^=uv_fs_read]")
    page("click", load_menu)
    page("click", "text=Reset zoom")
    assert page("box", load_menu)["width"] < whole / 2
    page("fill", "#flame [type=search]", "LOADMENU")
    assert len(page("texts", "#flame .found")) == 1


def test_names_stay_text_in_the_page(page):
    page("click", "#culprits .more")
    page("click", "#culprits summary:has-text('onerror')")
    page("hover", "#flame button[aria-label*=onerror]")
    assert page("texts", "#tooltip b") == [MARKUP]
    assert set(page("texts", "#culprits code > :first-child")) >= HOSTILE
    assert page("evaluate", "[document.images.length, document.scripts.length]") == [0, 2]


def test_the_page_follows_the_theme_and_its_button(rich, read):
    def is_dark():
        return (
            int(re.search(r"\d+", read("evaluate", "getComputedStyle(document.body).backgroundColor"))[0])
            < 128
        )

    read("open", rich.export("html"), "dark")
    assert is_dark()
    read("click", "#theme")
    assert not is_dark()


def test_the_policy_forbids_what_is_not_in_the_page(rich, read):
    read("open", rich.export("html"))
    assert read("evaluate", "fetch('data:,').then(() => 'fetched', () => 'refused')") == "refused"
    added = (
        "document.body.appendChild(document.createElement('script')).text = 'window.ran = true'; window.ran"
    )
    assert read("evaluate", added) is None
