"""Whether looplag stays flat beside a server that stalls and replaces a worker five times a second."""

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from typing import Any

import servers
import usage
from paired import print_table
from rig import harness, new_rig, parse_options, print_machine

CHURN_PERIOD_MS = 200
RATE = 200
LONGEST_LOAD_S = 10.0
BPF_MAP_TYPE_HASH, BPF_MAP_TYPE_ARRAY = 1, 2
# The probe hands out array entries from a free list, and raises these totals only when that is empty.
HIGH_WATER_MARKS = ("threads_used", "counters_used")
COLUMNS = ("RSS, MB", "Descriptors", "Hash map entries", "Thread slots", "Loop slots")


def dump(map_id: int) -> list[dict[str, Any]]:
    argv = ["bpftool", "--json", "map", "dump", "id", str(map_id)]
    return list(json.loads(subprocess.run(argv, check=True, capture_output=True).stdout))


def map_use(pid: int) -> list[int]:
    maps = usage.bpf_maps(pid)
    entries = sum(len(dump(info["map_id"])) for info in maps if info["map_type"] == BPF_MAP_TYPE_HASH)
    variables: dict[str, int] = {}
    for info in maps:
        if info["map_type"] == BPF_MAP_TYPE_ARRAY and info["max_entries"] == 1:
            for variable in dump(info["map_id"])[0]["formatted"]["value"].get(".bss", []):
                variables |= variable
    return [entries, *(variables[name] for name in HIGH_WATER_MARKS)]


def readings(
    server: servers.Server, recorder: harness.Recorder, options: argparse.Namespace
) -> Iterator[list[str]]:
    pid, start_s = recorder.process.pid, time.monotonic()
    for row in range(1, options.rows + 1):
        while (left_s := start_s + options.minutes * 60 * row / options.rows - time.monotonic()) > 0:
            server.load(min(left_s, LONGEST_LOAD_S), RATE)
        figures = [round(usage.megabytes(pid, "VmRSS"), 1), len(usage.descriptors(pid)), *map_use(pid)]
        size_mb = recorder.path.stat().st_size / 1e6
        yield [f"{(time.monotonic() - start_s) / 60:.1f}", *map(str, figures), f"{size_mb:.1f}"]


def main() -> None:
    options = parse_options(__doc__, minutes=(30.0, 0.04, "length of the soak"), rows=(10, 2, "readings"))
    print_machine()
    with new_rig() as rig:
        target = servers.node_target(rig)
        server = servers.loaded(rig, target)
        with rig.looplag(target.pid) as recorder:
            target.ask("churn", CHURN_PERIOD_MS)
            print_table(["Minute", *COLUMNS, "Recording, MB"], readings(server, recorder, options))
        report = harness.report(recorder.path)
    lost = ", ".join(f"{count} {what}" for what, count in report["lost"].items())
    print(
        f"\nTarget: all but the recording stay flat. Under {RATE} requests a second it measured "
        f"{len(report['loops']):,} loops and {report['merged']['stalls']:,} stalls, and lost "
        f"{lost}. Slots are the most ever in use."
    )


if __name__ == "__main__":
    main()
