"""diff, on recordings drawn from known distributions."""

import random
import re

import pytest
from harness import looplag
from scripted import Recordings, loop, place, turn


@pytest.fixture
def record(tmp_path):
    return Recordings(tmp_path)


def diff(*args, status=0):
    result = looplag("diff", *args)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def changes(output):
    return {name: change for change, name in re.findall(r"^  ([a-z][a-z ]+?)  +([a-z]+) \(", output, re.M)}


def traffic(seed, crowded):
    """Requests at random times: most near 1 ms, and a few stalls on each of three lines."""
    dice, at = random.Random(seed), 0
    speed = dice.uniform(0.9, 1.1)
    while at < 9000:
        kind, median = dice.choices([("handle", 1), ("search", 9), ("export", 30)], [96, 2.5, 1.5])[0]
        own = speed * median * dice.lognormvariate(0, 0.3)
        queued = dice.expovariate(1 / 10) if crowded and dice.random() < 0.2 else 0
        yield turn(at, own, place(kind), queued=queued)
        at += own + queued + dice.expovariate(1 / 10)


def periodic(function, own, every=1000, **where):
    offset = {"a": 0, "b": 200, "c": 400, "d": 600, "e": 800}[function]
    return [turn(at + offset, own, place(function, **where)) for at in range(0, 10_000, every)]


def test_runs_of_the_same_code_show_no_change(record):
    paths = [record(loop(traffic(seed, crowded=seed % 2))) for seed in range(21)]
    for old, new in zip(paths, paths[1:], strict=False):
        assert diff(old, new).endswith("No change beyond noise.\n")


def test_a_slowdown_shows_in_the_percentiles_both_ways(record):
    fast, slow = (record(loop(turn(at, own) for at in range(0, 10_000, 30))) for own in (3, 8))
    assert re.search(r"p99 .* worse\n", diff(fast, slow))
    assert re.search(r"p99 .* better\n", diff(slow, fast))


def test_a_crowded_machine_shows_only_in_wall_time(record):
    quiet = record(loop(turn(at, 1) for at in range(0, 10_000, 100)))
    crowded = record(loop(turn(at, 1, queued=40) for at in range(0, 10_000, 100)))
    assert "No change beyond noise." in diff(quiet, crowded)
    assert re.search(r"p99 .* worse\n", diff("--wall", quiet, crowded))


def test_culprits_are_matched_by_function_and_file(record):
    moved = {"file": "/builds/7/server.js", "line": 99}
    old = record(loop([*periodic("a", 60), *periodic("b", 60), *periodic("c", 60)]))
    new = [*periodic("a", 62, **moved), *periodic("b", 150), *periodic("d", 60), *periodic("e", 11)]
    assert changes(diff(old, record(loop(new)))) == {
        "a": "within noise",
        "b": "worse",
        "c": "gone",
        "d": "new",
        "e": "cannot tell",
    }


def test_a_namesake_in_another_file_is_new(record):
    old = record(loop(periodic("a", 60, file="/srv/app/users/index.js")))
    new = record(loop(periodic("a", 60, file="/srv/app/orders/index.js")))
    assert "1 worse or new, 1 better or gone" in diff(old, new)


def test_the_rate_of_stalls_counts_and_the_length_of_the_run_does_not(record):
    old = record(loop(periodic("a", 30)))
    assert changes(diff(old, record(loop(periodic("a", 30, every=200))))) == {"a": "worse"}
    longer = record(loop(turn(at, 30, place("a")) for at in range(0, 100_000, 1000)), length=100_000)
    assert "No change beyond noise." in diff(old, longer)


def test_programs_are_compared_each_with_itself(record):
    old = record(loop(periodic("a", 100), "api.js"), loop([], "web.js"), loop([], "cron.js"))
    new = record(loop([], "web.js"), loop(periodic("a", 100), "api.js"))
    output = diff(old, new)
    assert "Only in the old run: node cron.js" in output
    assert "No change beyond noise." in output


def test_too_little_data_is_not_called_no_change(record):
    whole = record(loop())
    assert "Cannot tell" in diff(whole, record(loop(), length=2000), status=3)
    assert "No event loop was seen" in diff(whole, record(), status=3)
    assert "two recordings" in diff(whole, status=2)
