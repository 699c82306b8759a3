"""`looplag report`: its figures and filters, and recordings as users bring them."""

import gzip
import json
import os
import pty
import subprocess
import unicodedata

import pytest
from harness import BUILD, LOOPLAG, ROOT, looplag, report, wait_until
from scripted import Recordings, loop, place, turn

RANKS = {"p50", "p90", "p95", "p99", "p999", "max"}


def synthesize(kind):
    return subprocess.run([BUILD / "tests/bench/synthesize", kind], check=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "rich.jsonl"
    path.write_bytes(synthesize("rich"))
    return path


@pytest.fixture(scope="module")
def whole(rich):
    return report(rich)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="changed.jsonl"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def events_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def bytes_of(events):
    return b"".join(json.dumps(event).encode() + b"\n" for event in events)


def refusal(*args):
    result = looplag("report", *args)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    return result.stderr


def test_a_dependency_is_grouped_by_function_and_calling_line(tmp_path):
    def hashing(at, line, calling_line):
        inside = place("encipher", "/srv/app/node_modules/bcrypt/index.js", line)
        return turn(at, 50, inside, place("logIn", line=calling_line))

    turns = [hashing(100 * line, line, 16) for line in (1, 2, 3)] + [hashing(500, 1, 30)]
    turns += [turn(600, 120, place("render", line=1)), turn(800, 110, place("render", line=2))]
    culprits = report(Recordings(tmp_path)(loop(turns)))["culprits"]
    assert [
        (c["culprit"]["function"], (c["caller"] or c["culprit"])["line"], c["stalls"]) for c in culprits
    ] == [
        ("encipher", 16, 3),
        ("render", 1, 1),
        ("render", 2, 1),
        ("encipher", 30, 1),
    ]
    assert "asynchronous form" in culprits[0]["advice"] and "Split the work" in culprits[1]["advice"]


@pytest.mark.parametrize(
    ("earlier", "age", "is_told"), [(100, 20, False), (100, 200, True), (3000, 1500, True)]
)
def test_an_unfinished_stall_is_a_finding_unless_it_is_a_usual_one(tmp_path, earlier, age, is_told):
    path = Recordings(tmp_path)(loop([turn(100, earlier), turn(10_000 - age, 5000)]))
    assert any("still blocked" in finding for finding in report(path)["verdict"]["findings"]) == is_told


def test_a_run_with_no_work_says_so(tmp_path):
    record = Recordings(tmp_path)
    assert "No loop had any work" in looplag("report", record(loop())).stdout
    assert "No loop had any work" not in looplag("report", record(loop([turn(100, 1)]))).stdout


def test_json_agrees_with_the_stream(rich, whole):
    latest = {
        (e["pid"], e["start_ns"]): e for e in events_of(rich) if e["type"] == "stall" and not e["startup"]
    }
    assert len(whole["stalls"]) == len(latest) == whole["merged"]["stalls"]
    for stall in whole["stalls"]:
        line = latest[stall["pid"], stall["start_ns"]]
        for key in ("tid", "duration_ms", "ongoing", "cause", "detail", "phase", "api", "culprit", "time_ms"):
            assert stall[key] == line[key]
        assert stall["culprit"] is None or stall["culprit"] in stall["stack"]
    blocked_ms = sum(stall["duration_ms"] for stall in whole["stalls"])
    assert sum(culprit["blocked_ms"] for culprit in whole["culprits"]) == pytest.approx(blocked_ms)
    weight_ms = sum(entry["weight_ms"] for stall in whole["stalls"] for entry in stall["profile"])
    assert whole["stall_profile_ms"] == pytest.approx(weight_ms)
    assert whole["merged"]["turns"] == sum(loop["turns"] for loop in whole["loops"])
    for key in ("delay_ms", "own_delay_ms", "turn_ms", "timer_late_ms"):
        assert set(whole["loops"][0][key]) == RANKS
    assert whole["lost"] == {"stalls": 0, "samples": 3, "loops": 0}
    assert [stall["phase"] for stall in whole["startup"]] == ["startup"]
    assert [p["pid"] for p in whole["processes"] if p["pool"] and p["pool"]["saturated"]] == [4252]


def test_a_real_recording_in_format_1_stays_readable():
    """Recorded from a Node script that runs `sleep 1.1` through execSync, across an interval's edge."""
    result = report(ROOT / "tests/data/format-1.jsonl")
    (loop,) = result["loops"]
    stall = max(result["stalls"], key=lambda stall: stall["duration_ms"])
    assert (loop["runtime"], loop["turns"], len(result["startup"])) == ("node 20.20.2", 358, 1)
    assert (stall["cause"], stall["api"], stall["ongoing"]) == ("child", "child_process.execSync", False)
    assert (stall["culprit"]["function"], stall["culprit"]["line"]) == ("checkStock", 7)
    assert loop["delay_ms"]["max"] == pytest.approx(stall["duration_ms"], abs=0.01)
    assert loop["delay_ms"]["p99"] == pytest.approx(1109.4 - loop["observed_ms"] / 100, abs=0.01)


def test_a_hang_at_the_end_counts(whole):
    (hang,) = (stall for stall in whole["stalls"] if stall["ongoing"])
    (loop,) = (loop for loop in whole["loops"] if loop["pid"] == hang["pid"])
    assert loop["delay_ms"]["max"] == hang["duration_ms"] == 4200
    assert loop["delay_ms"]["p99"] == pytest.approx(4200 - 600)
    assert whole["culprits"][0]["culprit"] == hang["culprit"]


def test_text_begins_with_the_verdict_and_fits_80_columns(rich):
    text = looplag("report", rich).stdout
    assert text.startswith("Blocked: ")
    for words in ("still blocked", "> loadMenu (/srv/app/menu.js:41)", "Start-up", "3 stack samples lost"):
        assert words in text
    assert [line for line in text.splitlines() if len(line) > 80 and "site-packages" not in line] == []


def test_a_healthy_run(saved):
    assert looplag("report", saved(synthesize("healthy"))).stdout.startswith("Healthy: ")


def test_control_characters_in_a_recording_do_not_reach_the_terminal(rich, saved):
    hostile = rich.read_bytes().replace(b"/srv", rb"\u001b[2J\u009b\u202e\r").replace(b"node", rb"\u0007")
    text = looplag("report", saved(hostile)).stdout
    assert "\ufffd[2J" in text
    assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}


def test_filters(rich, whole):
    assert [loop["pid"] for loop in report(rich, "--pid", "4242, 4272")["loops"]] == [4242, 4272]

    files = report(rich, "--cause", "File", "--cause", "gc")
    assert files["stalls"] == [stall for stall in whole["stalls"] if stall["cause"] in ("file", "gc")]
    assert "cause is gc or file" in files["verdict"]["findings"][0]
    assert files["merged"]["delay_ms"] == whole["merged"]["delay_ms"]

    parts = [report(rich, "--to", "20s"), report(rich, "--from", "20s")]
    assert [part["run"]["duration_ms"] for part in parts] == [20000, 40000]
    assert sum(part["merged"]["turns"] for part in parts) == whole["merged"]["turns"]
    assert parts[1]["run"]["from"] == "2026-01-01T12:00:20Z"
    assert 0 < len(parts[0]["stalls"]) < len(whole["stalls"])


def test_recordings_with_other_clocks_merge(rich, whole, saved):
    events = events_of(rich)
    events[0]["wall_ns"] -= 3600 * 10**9
    earlier = saved(bytes_of(events))
    merged = report(rich, earlier)
    assert len({loop["id"] for loop in merged["loops"]}) == 2 * len(whole["loops"])
    assert merged["merged"]["delay_ms"] == pytest.approx(whole["merged"]["delay_ms"], abs=1e-5)
    assert merged["culprits"][0]["stalls"] == 2 * whole["culprits"][0]["stalls"]
    assert (merged["run"]["from"], merged["run"]["to"]) == ("2026-01-01T11:00:00Z", "2026-01-01T12:01:00Z")
    assert report(rich, earlier, "--from", "30m")["merged"] == whole["merged"]
    assert report(saved(earlier.read_bytes() + rich.read_bytes(), "joined.jsonl")) == merged


def test_a_clock_step_moves_later_times_only(rich, whole, saved):
    events = events_of(rich)
    interval = [event for event in events if event["type"] == "interval"][29]
    interval["wall_ns"] = events[0]["wall_ns"] + (3600 + 30) * 10**9
    stepped = report(saved(bytes_of(events)))
    assert stepped["merged"] == whole["merged"]
    assert [stepped["stalls"][i]["time"][11:13] for i in (0, -1)] == ["12", "13"]


SAME = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\t\n") + b"\n\n",
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": lambda data: data.rstrip(),
    "gzip": gzip.compress,
    "unknown types and keys": lambda data: data.replace(b"}\n", b',"new":[1]}\n{"type":"newer"}\n'),
    "zeros after a crash": lambda data: data + bytes(4096),
}


@pytest.mark.parametrize("change", SAME)
def test_the_same_result(rich, whole, saved, change):
    assert report(saved(SAME[change](rich.read_bytes()))) == whole


def test_standard_input(rich, whole):
    result = looplag("report", "-f", "JSON", "-", input=gzip.compress(rich.read_bytes()), text=False)
    assert json.loads(result.stdout) == whole


def test_a_torn_recording_reads_to_its_last_whole_line(rich, saved):
    data = rich.read_bytes()
    cut = data.index(b"\n", len(data) // 2) + 1
    expected = report(saved(data[:cut]))
    assert not expected["run"]["finished"]
    assert report(saved(data[: cut + 30])) == report(saved(data[: cut + 30] + b"\n\n")) == expected
    packed = gzip.compress(data)
    assert 0 < report(saved(packed[: len(packed) // 2]))["run"]["duration_ms"] < 60000


REFUSED = {
    "empty": (lambda data: b"", "is empty"),
    "other JSON": (lambda data: b'{"loops":[]}\n', "not a looplag recording"),
    "binary": (lambda data: bytes(range(256)) * 1000, "not a looplag recording"),
    "UTF-16": (lambda data: data.decode().encode("utf-16"), "UTF-16"),
    "newer": (lambda data: data.replace(b'"format":1', b'"format":2'), "Use a newer looplag"),
    "garbage inside": (lambda data: data.replace(b"\n", b"\nhello\n", 1), "line 2 of"),
    "a whole last line that is wrong": (lambda data: data + b'{"type":"end",}\n', "is not JSON"),
    "long line": (lambda data: data + b'{"a":"' + b"x" * (9 << 20), "longer than 8 MiB"),
    "nesting": (lambda data: data + b'{"a":' + b"[" * 5000, "nested too deeply"),
    "damaged gzip": (lambda data: gzip.compress(data)[:-8] + bytes(8), "damaged gzip"),
}


@pytest.mark.parametrize("change", REFUSED)
def test_a_file_is_refused(rich, saved, change):
    make, words = REFUSED[change]
    assert words in refusal(saved(make(rich.read_bytes())))


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        ("loop", "id", 0),
        ("loop", "pid", "4242"),
        ("stack", "frames", [60000]),
        ("stack", "frames", [1] * 513),
        ("stall", "loop", 99),
        ("stall", "duration_ms", -1),
        ("stall", "duration_ms", 1e300),
        ("stall", "time_ms", {"cpu": 1e7}),
        ("stall", "profile", [[1, 1e7]]),
        ("stall", "profile", [[60000, 1]]),
        ("interval", "end_ns", 5),
        ("interval", "start_ns", None),
        ("interval", "loops", [7]),
    ],
)
def test_an_impossible_field_is_named(rich, saved, kind, key, value):
    events = events_of(rich)
    index = next(i for i, event in enumerate(events) if event["type"] == kind)
    events[index][key] = value
    message = refusal(saved(bytes_of(events)))
    assert f"line {index + 1} of" in message
    assert f'"{key}"' in message


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--format", "xml"], "text, json"),
        (["--cause", "disk"], "cpu, gc, file"),
        (["--pid", "12x"], "not a PID"),
        (["--pid", "1"], "no loop of pid 1"),
        (["--from", "10"], "not a duration"),
        (["--from", "9s", "--to", "3s"], "range is empty"),
        (["--from", "2h"], "nothing was recorded"),
        (["missing.jsonl"], "No such file"),
        (["."], "Is a directory"),
    ],
)
def test_wrong_usage(rich, args, words):
    assert words in refusal(rich, *args)


def test_no_recording_and_the_same_one_twice(rich):
    assert "needs a recording" in refusal()
    assert "count twice" in refusal(rich, rich)


def test_progress_is_shown_on_a_terminal_after_a_second(rich):
    """The recording comes through a pipe, for as long as it takes progress to show."""
    terminal, other_end = pty.openpty()
    os.set_blocking(terminal, False)
    with open(terminal, "rb", buffering=0) as screen, open(other_end, "wb") as stderr:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": stderr}
        with subprocess.Popen([LOOPLAG, "report", "-"], **pipes) as process:
            process.stdin.write(rich.read_bytes())
            marks = b'{"type":"mark","kind":"load_end","time_ns":1}\n' * 2000
            assert b"Reading" in wait_until(
                lambda: process.stdin.write(marks) and screen.read(99), "progress"
            )
    assert process.returncode == 0
