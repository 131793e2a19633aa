"""A machine: the few physical constants that turn counts into time."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """With many clients the disk and the CPU work at once, and the slower one sets the pace.

    Reads are free here. That suits a table that fits in the page cache.
    """

    ms_per_write: float
    ms_per_statement: float

    def limits(self, writes: float, statements: float) -> dict[str, float]:
        """The most transactions a second that each part allows, given one transaction's work."""
        return {
            "disk": 1000 / (writes * self.ms_per_write) if writes else float("inf"),
            "CPU": 1000 / (statements * self.ms_per_statement),
        }

    def tps(self, writes: float, statements: float) -> float:
        return min(self.limits(writes, statements).values())


def queueing_tps(cpu_ms: float, disk_ms: float, clients: float) -> float:
    """With only a few clients, each part is sometimes idle while they all queue at the other.

    This is mean value analysis: a client that arrives at a queue finds there, on average, what
    there would be with one client fewer. With 4.8 clients there are five, for 80% of the time.
    """
    at_cpu = at_disk = per_ms = with_one_fewer = 0.0
    for count in range(1, math.ceil(clients) + 1):
        cpu_wait, disk_wait = cpu_ms * (1 + at_cpu), disk_ms * (1 + at_disk)
        with_one_fewer, per_ms = per_ms, count / (cpu_wait + disk_wait)
        at_cpu, at_disk = per_ms * cpu_wait, per_ms * disk_wait
    return 1000 * (per_ms - (per_ms - with_one_fewer) * (math.ceil(clients) - clients))


def time_that_gives(tps: float, speed: Callable[[float], float]) -> float:
    """The ms that make `speed` come to `tps`, by halving. It is 0 if even none is too slow."""
    low, high = 0.0, 2000 / tps  # it may be shared between the two parts
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if speed(middle) > tps else (low, middle)
    return low
