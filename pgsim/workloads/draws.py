"""pgbench's random numbers and hashes. A seed gives the same as in PostgreSQL 15, draw for draw.

The generator is Blackman and Vigna's xoroshiro128**, seeded by splitmix64.
"""

from math import exp, floor, log, pi, sin, sqrt

MASK = 2**64 - 1


def signed(bits: int) -> int:
    return bits - (bits >> 63 << 64)


class Draws:
    def __init__(self, seed: int) -> None:
        self.low, self.high = (_split_mix(seed + n * 0x9E3779B97F4A7C15) for n in (1, 2))

    def bits(self) -> int:
        low = self.low
        mixed, fivefold = self.high ^ low, low * 5 & MASK
        self.low = (low << 24 | low >> 40) & MASK ^ mixed ^ mixed << 16 & MASK
        self.high = (mixed << 37 | mixed >> 27) & MASK
        return (fivefold << 7 | fivefold >> 57) * 9 & MASK

    def fraction(self) -> float:
        return (self.bits() >> 12) / 2**52

    def uniform(self, low: int, high: int) -> int:
        span = high - low
        shift = 64 - span.bit_length()
        while span:
            if (drawn := self.bits() >> shift) <= span:
                return low + drawn
        return low

    def exponential(self, low: int, high: int, steepness: float) -> int:
        cut = exp(-steepness)
        share = -log(cut + (1 - cut) * (1 - self.fraction())) / steepness
        return low + int((high - low + 1) * share)

    def gaussian(self, low: int, high: int, deviations: float) -> int:
        """Box and Muller's method, drawing again if it lands outside the range."""
        while True:
            radius, angle = sqrt(-2 * log(1 - self.fraction())), 2 * pi * (1 - self.fraction())
            if -deviations <= (found := radius * sin(angle)) < deviations:
                return low + int((high - low + 1) * ((found + deviations) / (2 * deviations)))

    def zipfian(self, low: int, high: int, skew: float) -> int:
        """Devroye's method of rejection."""
        count, bound = high - low + 1, 2 ** (skew - 1)
        least = (2 * count) ** (1 - skew)  # anything less is out of range, and might overflow
        while count > 1:
            first, second = (self.bits() >> 12) / 2**52, self.bits()
            if first > least and (rank := floor(first ** (-1 / (skew - 1)))) <= count:
                step = (1 + 1 / rank) ** (skew - 1)
                if (second >> 12) / 2**52 * rank * (step - 1) / (bound - 1) <= step / bound:
                    return low - 1 + int(rank)
        return low


def _split_mix(state: int) -> int:
    state &= MASK
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> shift) * factor & MASK
    return state ^ state >> 31


def fnv1a(value: int, seed: int) -> int:
    found = (0xCBF29CE484222325 ^ seed) & MASK
    for byte in (value & MASK).to_bytes(8, "little"):
        found = (found ^ byte) * 0x100000001B3 & MASK
    return signed(found)


def murmur2(value: int, seed: int) -> int:
    def stirred(bits: int) -> int:
        return bits ^ bits >> 47

    factor = 0xC6A4A7935BD1E995
    key = stirred(value * factor & MASK) * factor
    found = ((seed ^ 8 * factor ^ key) & MASK) * factor & MASK
    return signed(stirred(stirred(found) * factor & MASK))


def permute(value: int, size: int, seed: int) -> int:
    """Six times over: scramble the low end of the range, then the high end, and rotate it all."""
    if size < 2:
        return 0
    draws, width = Draws(seed), size.bit_length() - 1
    mask, value = (1 << width) - 1, (value & MASK) % size

    def scrambled(place: int) -> int:
        factor, flips = draws.bits() & mask | 1, draws.bits() & mask
        if place > mask:
            return place
        place = (place * factor ^ flips) & mask
        return place << 1 & mask | place >> width - 1

    for _ in range(6):
        value = size - 1 - scrambled(size - 1 - scrambled(value))
        value = (value + draws.uniform(0, size - 1)) % size
    return value
