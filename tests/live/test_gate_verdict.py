"""The gate's verdict and its formats, on recordings whose every turn is known."""

import re
import subprocess
import urllib.parse

import pytest
from gate_server import environment_off_github
from harness import looplag
from scripted import Recordings, loop, place, turn

REPORT = place("renderReport", "/srv/app/src/report.js", 7)
FOREVER = 10**9


@pytest.fixture
def record(tmp_path):
    return Recordings(tmp_path)


def gate(status, *args, **variables):
    result = looplag("gate", *args, env={**environment_off_github(), **variables})
    assert result.returncode == status, result.stdout + result.stderr
    return re.sub(" +", " ", result.stdout + result.stderr)


def xpath(path, expression):
    return subprocess.check_output(["xmllint", "--xpath", f"string({expression})", path], text=True).strip()


def test_each_budget_has_its_edge_where_the_turns_put_it(record):
    path = record(loop(turn(second * 1000 + 950, 100) for second in range(9)))
    # Nine turns of 100 ms in 10 s: the delay is above x for 9 * (100 - x) ms.
    assert "p99 delay 10.0 ms 88.9 ms 88.9 ms OVER" in gate(1, path)
    for option, over, within in [
        ("--p95", "44ms", "45ms"),
        ("--p999", "98ms", "99ms"),
        ("--percentile", "97.75=74ms", "p97.75=76ms"),
        ("--max", "99.9ms", "100ms"),
        ("--stalls", "8", "9"),
        ("--utilization", "8.9%", "9.1%"),
    ]:
        assert "handle (/srv/app/server.js:10)\n 9 stalls, the longest 100 ms" in gate(1, path, option, over)
        assert "PASSED" in gate(0, path, option, within)


def test_waiting_for_a_cpu_counts_only_with_wall(record):
    path = record(loop([turn(1000, 2, queued=300)]))
    for budget in ["--max=50ms", "--p99=10ms", "--stalls=0", "--utilization=1%"]:
        gate(0, path, budget)
        assert "To blame\n waiting for a CPU" in gate(1, path, budget, "--wall")
    assert "longest turn 50.0 ms 2.0 ms 302 ms ok" in gate(0, path, "--max=50ms")


def test_a_crowded_machine_does_not_hide_the_line(record):
    path = record(loop([turn(1000, 100, REPORT, queued=400)]))
    output = gate(1, path, "--max=50ms")
    assert "To blame\n renderReport (/srv/app/src/report.js:7)\n 1 stall of 100 ms\n cause: running" in output
    gate(0, path, "--max=50ms", "--ignore=renderReport")


def test_max_below_the_threshold(record):
    path = record(loop([turn(1000, 7)]))
    assert "lower --threshold" in gate(1, path, "--max=5ms")
    gate(0, path, "--max=7ms")


def test_idle_loops_do_not_dilute_a_bad_one(record):
    path = record(*[loop()] * 19, loop([turn(1000, 150)]))
    output = gate(1, path)
    assert output.startswith("node server.js (pid 120)")
    assert "1 of 20 loops over budget" in output


def test_ignored_stalls_leave_every_budget_and_stay_listed(record):
    # Inside an interval, over an edge, through whole intervals, and cut by the end of the run.
    accepted = [
        turn(100, 300, REPORT),
        turn(1900, 300, REPORT),
        turn(3500, 2700, REPORT),
        turn(9700, 900, REPORT),
    ]
    path = record(loop([*accepted, turn(7000, 4)]))
    budgets = ["--p99=1ms", "--p999=1ms", "--max=4ms", "--stalls=0", "--utilization=0.1%"]
    for pattern in ["renderReport", "src/*.js"]:
        output = gate(0, path, *budgets, "--ignore", pattern)
        assert "Accepted by --ignore\n renderReport (/srv/app/src/report.js:7)\n 4 stalls" in output
    assert gate(1, path, *budgets, "--ignore", "other").count("OVER") == 5
    with_another = record(loop([*accepted, turn(500, 299)]))
    assert "longest turn 50.0 ms 299 ms" in gate(1, with_another, "--max=50ms", "--ignore=renderReport")


def test_only_the_time_under_load_is_judged(record):
    marks = {"load_start": 2000, "load_end": 6000}
    outside = [turn(0, 500, startup=True), turn(1200, 300), turn(7000, 300)]
    assert "load reaches the server" in gate(3, record(loop(outside), **marks), "--max=50ms")
    output = gate(0, record(loop([*outside, turn(3000, 1)]), **marks), "--max=50ms")
    assert "in 4.00 s under load" in output
    assert "start-up of node server.js, 500 ms" in output
    over_the_edge = record(loop([*outside, turn(5990, 300, REPORT)]), **marks)
    assert "300 ms OVER" in gate(1, over_the_edge, "--max=50ms")
    gate(0, over_the_edge, "--max=5ms", "--ignore=renderReport")


@pytest.mark.parametrize("start", [0, 2000])
def test_warmup_ends_inside_an_interval(record, start):
    turns = [turn(start + 1100, 300), turn(start + 1600, 60), turn(8000, 1)]
    path = record(loop(turns), load_start=start, load_end=9000)
    assert "longest turn 50.0 ms 60.0 ms" in gate(1, path, "--max=50ms", "--warmup=1.5s")
    gate(0, path, "--max=50ms", "--warmup=1.7s")
    assert "Shorten --warmup" in gate(3, path, "--warmup=1m")


def test_a_hang_fails_however_long_the_calm_before_it(record):
    assert "PASSED" in gate(0, record(loop([turn(597_000, 2000)]), length=600_000))
    hung = record(loop([turn(598_000, FOREVER, REPORT)]), length=600_000)
    for options in [[], ["--stalls=5"], ["--ignore=renderReport"], ["--warmup=1h"]]:
        assert "Still blocked after 2.00 s, when the run ended\n in renderReport" in gate(1, hung, *options)


def test_a_start_up_that_never_ends_is_a_hang_but_a_late_fork_is_not(record):
    assert "Still in start-up after 10.0 s" in gate(
        1, record(loop([turn(0, FOREVER, startup=True)], wait=""))
    )
    gate(0, record(loop(), loop([turn(9800, FOREVER, startup=True)], wait="")))


@pytest.mark.parametrize(
    ("loops", "rest", "status", "words"),
    [
        ([], {}, 3, "No event loop was seen"),
        ([loop(script="npm-cli.js")], {}, 3, "Only a package manager"),
        ([loop()], {"unmeasured": "process 99 is 32-bit."}, 3, "process 99 is 32-bit."),
        ([loop()], {"lost": {"stalls": 2}}, 3, "2 stalls were lost"),
        (
            [loop()],
            {"lost": {"loops": 2}, "load_start": 2000, "load_end": 4000},
            3,
            "2 threads found no room",
        ),
        ([loop()], {"lost": {"samples": 2}}, 0, "PASSED"),
        ([loop()], {"cut_short": True}, 3, "cut short"),
        ([loop()], {"load_start": 2000}, 3, "ended before the load did"),
        ([loop([turn(5000, 1, queued=FOREVER)])], {}, 3, "kept off the CPU for 5.00 s"),
        ([loop([turn(5000, 500)])], {"lost": {"stalls": 2}}, 1, "over budget"),
        ([loop()], {"status": 7}, 4, "failed with status 7"),
    ],
)
def test_what_was_not_measured_never_passes(record, tmp_path, loops, rest, status, words):
    assert words in gate(status, record(*loops, **rest), "--junit", tmp_path / "junit.xml")
    assert xpath(tmp_path / "junit.xml", "//testsuite/@errors") == ("1" if status else "0")


def test_package_managers_and_unselected_programs_are_listed_not_judged(record):
    path = record(
        loop([turn(100, 900)], "npm-cli.js"), loop([], "a.test.js"), loop([turn(100, 900)], "jest.js")
    )
    assert "Not judged: node npm-cli.js, a package manager" in gate(1, path)
    assert "Not judged: node jest.js, not selected by --only" in gate(0, path, "--only=*.test.js")
    assert "matches --only" in gate(3, path, "--only=nothing")


def test_the_command_line_overrides_the_budget_file(record, tmp_path):
    path, budgets = record(loop([turn(100, 70)])), tmp_path / "looplag.ini"
    budgets.write_bytes(b"\xef\xbb\xbf[Budget]\r\nMAX = 50 ms\r\n")
    gate(1, path, "--budgets", budgets)
    gate(0, "--max=80ms", path, "--budgets", budgets)


def test_wrong_usage_names_the_mistake(record, tmp_path):
    path = record(loop())
    assert "gate judges one thing" in gate(2)
    assert "gate judges one thing" in gate(2, path, path)
    assert "--max: '50' is not a duration" in gate(2, path, "--max=50")
    assert "99.5=20ms" in gate(2, path, "--percentile=99")
    assert "need a live target" in gate(2, path, "--load=true")
    assert "No such file" in gate(2, path, "--budgets", tmp_path / "none")
    assert "1 to 65535" in gate(2, "--port=http", "--", "true")
    before = path.read_bytes()
    gate(2, path, "--junit", path)
    assert path.read_bytes() == before


def annotations(output):
    """As GitHub's runner reads a log."""
    assert "##[" not in "".join(line for line in output.splitlines() if not line.startswith("::"))
    for line in output.splitlines():
        if line.lstrip().startswith("::"):
            _, head, message = line.split("::", 2)
            command, properties = head.split(" ", 1)
            pairs = (pair.split("=", 1) for pair in properties.split(","))
            found = {key: urllib.parse.unquote(value) for key, value in pairs}
            yield {"command": command, "message": urllib.parse.unquote(message), **found}


def test_annotations_point_into_the_repository(record):
    library = place("parse", "/srv/app/node_modules/yaml/index.js", 900)
    elsewhere = place("other", "/srv/app2/other.js")
    path = record(loop([turn(100, 300, library, REPORT), turn(1100, 200, elsewhere), turn(2100, 20)]))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": "/srv/app"}
    found = list(annotations(gate(1, path, "--max=50ms", **github)))
    assert [(each.get("file"), each.get("line")) for each in found] == [
        ("src/report.js", "7"),
        *[(None, None)] * 2,
    ]
    assert "parse (node_modules/yaml/index.js:900)" in found[0]["message"]
    assert found[2]["message"].startswith("FAILED")
    assert not list(annotations(gate(0, path, "--max=1s", **github)))
    assert not list(annotations(gate(1, path, "--max=50ms")))


def test_names_stay_text_in_every_format(record, tmp_path):
    name, file = "::warning::</pre><b>\"a\";'b'&]]>##[error]%0A\n\x1b[2J", "a,line=1::%25<i>.js"
    shown = name.replace("\n", "\ufffd").replace("\x1b", "\ufffd")
    path = record(loop([turn(100, 300, place(name, f"/srv/app/{file}"))], script=name))
    junit, summary = tmp_path / "junit.xml", tmp_path / "summary.md"
    summary.write_text("earlier step\n")
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": "/srv/app", "GITHUB_STEP_SUMMARY": str(summary)}
    output = gate(1, path, "--max=50ms", "--stalls=1", "--junit", junit, **github)

    assert "\x1b" not in output
    line, _ = annotations(output)
    assert (line["command"], line["file"], line["line"]) == ("error", file, "10")
    assert line["message"].startswith(shown)

    assert xpath(junit, "//testcase[failure]/@classname") == f"node {shown}"
    assert xpath(junit, "//testcase[failure]/@name") == "longest turn"
    assert xpath(junit, "//failure").startswith(f"{shown} ({file}:10)")
    assert xpath(junit, "//testsuite/@tests") == xpath(junit, "count(//testcase)") == "4"
    assert xpath(junit, "//testsuite/@failures") == xpath(junit, "count(//failure)") == "1"

    assert summary.read_text().startswith("earlier step\n")
    summary.write_text(f"<root>{summary.read_text()}</root>")
    assert xpath(summary, "//pre").startswith(f"To blame: {shown} ({file}:10)")
    assert xpath(summary, "//tr[2]/td[1]") == f"node {shown} (pid 101)"
    assert xpath(summary, "//tr[2]/td[4]") == "300 ms"


def test_a_baseline_accepts_old_stalls_and_fails_new_ones(record, tmp_path):
    known = [turn(second * 1000, 200) for second in range(10)]
    baseline = record(loop(known))
    gate(0, record(loop(known)), "--baseline", baseline)
    gate(1, record(loop(known)), "--baseline", baseline, "--max=50ms")
    worse = record(loop([*known, turn(500, 100, REPORT)]))
    output = gate(1, worse, "--baseline", baseline, "--junit", tmp_path / "junit.xml")
    assert "To blame\n renderReport" in output
    assert "Other stalls\n handle" in output
    assert xpath(tmp_path / "junit.xml", "//testcase[failure]/@name") == "baseline"
    assert "long enough" in gate(3, record(loop(known), length=2000), "--baseline", baseline)
    assert "cannot compare" in gate(3, worse, "--baseline", record())
