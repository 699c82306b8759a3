"""What watching costs a server: throughput when saturated, CPU time at a fixed rate, and time in BPF."""

import argparse
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

import servers
import usage
from paired import BARE, CONTROL, estimate, interleave, percent_added, percent_lost, print_table
from rig import INTERVALS, PINNING, Rig, new_rig, parse_options, print_machine
from servers import Server, Slice

# Each with the percentage of throughput that it may lose.
WORKLOADS: dict[str, tuple[Callable[[Rig], Server], float | None]] = {
    "node:http": (servers.node_http, 2),
    "express": (servers.express, 0.5),
    "aiohttp": (servers.aiohttp, 0.5),
    "Redis": (servers.redis, 4),
    "nginx": (servers.nginx, 4),
    "`setImmediate` spin": (servers.immediate_spin, None),
}
WATCHED = "looplag"


class Visit(NamedTuple):
    saturated: Slice
    paced: Slice | None
    bpf_ns_each: float = 0


Visits = dict[str, list[Visit]]


def measure(start: Callable[[Rig], Server], options: argparse.Namespace) -> Visits:
    def bare() -> Visit:
        saturated = server.saturate(options.seconds)
        return Visit(saturated, server.load(options.seconds, options.rate) if server.takes_rate else None)

    def watched() -> Visit:
        with rig.looplag(server.pid, stir=lambda: server.load(0.005)) as recorder:
            visit = bare()
            with usage.bpf_timed():
                requests = server.load(options.seconds / 3).requests
            return visit._replace(bpf_ns_each=usage.bpf_run_ns(recorder.process.pid) / requests)

    with new_rig() as rig:
        server = start(rig)
        server.load(options.warmup)
        return interleave({BARE: bare, CONTROL: bare, WATCHED: watched}, options.pairs)


def throughput_row(name: str, visits: Visits) -> list[str]:
    rates = {arm: [visit.saturated.rate for visit in visits[arm]] for arm in visits}
    busy = median(visit.saturated.cpu_ns / visit.saturated.wall_ns for visit in visits[BARE])
    lost, limit = percent_lost(rates[BARE], rates[WATCHED]), WORKLOADS[name][1]
    control = percent_lost(rates[BARE], rates[CONTROL])
    target = lost.against(limit) if limit else "none"
    return [name, f"{median(rates[BARE]):,.0f}", f"{busy:.0%}", lost.text(), control.text(), target]


def cpu_row(name: str, visits: Visits) -> list[str]:
    cpu_ns = {arm: [visit.paced.cpu_ns_each for visit in visits[arm] if visit.paced] for arm in visits}
    paced = ["", "", ""]
    if cpu_ns[BARE]:
        added = [percent_added(cpu_ns[BARE], cpu_ns[arm]).text() for arm in (WATCHED, CONTROL)]
        paced = [f"{median(cpu_ns[BARE]) / 1000:.1f} us", *added]
    bpf_ns = estimate(visit.bpf_ns_each for visit in visits[WATCHED])
    share = bpf_ns.median / median(visit.saturated.cpu_ns_each for visit in visits[BARE])
    return [name, *paced, bpf_ns.text(" ns", 0), f"{share:.2%}"]


def main() -> None:
    options = parse_options(
        __doc__,
        pairs=(20, 1, "rounds of bare, bare again and watched"),
        seconds=(0.25, 0.1, "length of a slice of load"),
        warmup=(2.0, 0.1, "seconds of load before the first slice"),
        rate=(2000, 500, "requests a second at the fixed rate"),
    )
    print_machine()
    measured: dict[str, Visits] = {}
    print_table(
        [
            "Saturated server",
            "Bare, a second",
            "Its core busy",
            "Throughput lost",
            "Bare against bare",
            "Target",
        ],
        (
            throughput_row(name, measured.setdefault(name, measure(start, options)))
            for name, (start, _) in WORKLOADS.items()
            if options.wants(name)
        ),
        f"{options.pairs} pairs of {options.seconds} s in random order, 32 connections. {INTERVALS} "
        f"{PINNING}",
    )
    print_table(
        ["Server", "CPU a request", "CPU added", "Bare against bare", "BPF a request", "BPF's share"],
        (cpu_row(name, visits) for name, visits in measured.items()),
        f"CPU time is the server's at {options.rate:,} requests a second, where nearly each has its own "
        "sleep and wake. BPF time is that of all looplag's programs on both cores under saturation, by "
        "the kernel's count, which leaves out the kernel's way to each hook; its share is of the bare "
        "server's CPU time.",
    )


if __name__ == "__main__":
    main()
