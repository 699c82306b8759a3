"""Measurements in interleaved rounds, their medians with confidence intervals, and the tables of them."""

import random
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
RESAMPLES = 2000
# With fewer, even the whole range holds the true median less than 95% of the time.
FEWEST_FOR_A_VERDICT = 6
BARE, CONTROL = "bare", "bare against bare"


def interleave(arms: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs each arm once a round, in a new random order each time, so that drift favours none."""
    results: dict[str, list[Result]] = {name: [] for name in arms}
    for _ in range(rounds):
        for name in random.sample(list(arms), len(arms)):
            results[name].append(arms[name]())
    return results


class Estimate(NamedTuple):
    median: float
    low: float
    high: float
    size: int

    def text(self, unit: str = "%", digits: int = 1) -> str:
        return f"{self.median:,.{digits}f}{unit} ({self.low:,.{digits}f} to {self.high:,.{digits}f})"

    def against(self, limit: float, unit: str = "%") -> str:
        """A limit inside the interval is neither met nor missed."""
        verdict = "met" if self.high <= limit else "missed" if self.low > limit else "unresolved"
        if self.size < FEWEST_FOR_A_VERDICT:
            verdict = "too few pairs"
        return f"{round(limit, 2):g}{unit}: {verdict}"


def estimate(values: Iterable[float]) -> Estimate:
    """The median, and its 95% bootstrap interval."""
    sample = list(values)
    medians = sorted(statistics.median(random.choices(sample, k=len(sample))) for _ in range(RESAMPLES))
    return Estimate(
        statistics.median(sample), medians[RESAMPLES // 40], medians[-RESAMPLES // 40], len(sample)
    )


def percent_added(bare: Iterable[float], other: Iterable[float]) -> Estimate:
    return estimate(100 * (after / before - 1) for before, after in zip(bare, other, strict=True))


def percent_lost(bare: Iterable[float], other: Iterable[float]) -> Estimate:
    return estimate(100 * (1 - after / before) for before, after in zip(bare, other, strict=True))


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> None:
    """Prints each row as it comes, so that a run that is cut short keeps what it has measured."""
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    if note:
        print(f"\n{note}", flush=True)
