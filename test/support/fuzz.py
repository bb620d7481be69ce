"""Seeded fuzzing of a parser, under a cap on memory and time.

UNDERSTUDY_FUZZ=100 runs a hundred times as many cases. A case depends only on the seed and its
number, so the one that a failure names can be made again with `case`.
"""

import os
import random
import re
import resource
import signal
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from understudy.errors import UnderstudyError

EXTREMES = (0, 1, 0x7F, 0xFF, 0xFFFF, 0xFFFFFF, 0x0FFFFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
TOKENS = (
    b"0", b"-1", b"1e308", b"1e999", b"99999999999999999999", b"NaN", b"null", b"true", b'""',
    b"[]", b"{}", b"[" * 2000, b'"../x"', b"\xff",
)  # fmt: skip
VALUE = re.compile(rb'-?\d+(\.\d+)?|"[^"]{0,40}"|true|false|null')


class TooSlow(BaseException):
    """Not an Exception, so that no parser's handler takes it for bad input."""


def fuzz(check, samples, cases=200, seed=0, seconds=5, megabytes=500, mutations=None):
    """Call `check` on mutations of the byte strings in `samples`. Return the counts by outcome.

    It may return, or raise UnderstudyError. Anything else fails, as does a case that takes over
    `seconds` of CPU time or `megabytes` more memory.
    """
    counts = Counter()
    for sample in samples:
        check(sample)  # They must be sound; and imports and thread pools start outside the cap.
    for number in range(cases * int(os.environ.get("UNDERSTUDY_FUZZ", "1"))):
        data = case(samples, seed, number, mutations or MUTATIONS)
        try:
            with _capped(seconds, megabytes):
                check(data)
            counts["accepted"] += 1
        except UnderstudyError:
            counts["refused"] += 1
        except (Exception, TooSlow) as error:
            raise AssertionError(f"case {number} of seed {seed}: {error!r:.300}") from error
    return counts


def case(samples, seed, number, mutations=None):
    """One sample, after one to four mutations."""
    chance = random.Random(f"{seed} {number}")
    data = bytearray(chance.choice(samples))
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        if data:
            # Sizes and types are mostly declared near the start.
            reach = min(len(data), 256) if chance.random() < 0.1 else len(data)
            chance.choice(mutations or MUTATIONS)(data, chance.randrange(reach), chance)
    return bytes(data)


def flip_bit(data, at, chance):
    data[at] ^= 1 << chance.randrange(8)


def set_integer(data, at, chance):
    data[at : at + 4] = chance.choice(EXTREMES).to_bytes(4, chance.choice(("little", "big")))


def cut_short(data, at, chance):
    del data[at:]


def zero_stretch(data, at, chance):
    stretch = slice(at, at + chance.choice((8, 64, 512)))
    data[stretch] = bytes(len(data[stretch]))


def delete_stretch(data, at, chance):
    del data[at : at + chance.choice((1, 4, 64))]


def copy_stretch(data, at, chance):
    source = chance.randrange(len(data))
    data[at:at] = data[source : source + chance.choice((1, 16, 2048))]


def replace_value(data, at, chance):
    """In text, swap a number or a string for an awkward one."""
    found = VALUE.search(bytes(data), at)
    if found:
        data[found.start() : found.end()] = chance.choice(TOKENS)


MUTATIONS = (
    flip_bit, flip_bit, set_integer, cut_short, zero_stretch, delete_stretch, copy_stretch,
    replace_value, replace_value,
)  # fmt: skip


@contextmanager
def _capped(seconds, megabytes):
    def too_slow(*_):
        raise TooSlow(f"over {seconds} s")

    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + megabytes * 2**20, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, handler)
