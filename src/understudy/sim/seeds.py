"""Seeds for evaluation lie apart from all others, so no model is ever scored on its own data."""

from __future__ import annotations

from understudy.errors import UnderstudyError

EVALUATION = 2**32
MAX_EPISODES = 100_000


def training_seeds(first: int, count: int) -> range:
    """Return the world seeds of `count` episodes that may be trained on."""
    if not 1 <= count <= MAX_EPISODES:
        raise UnderstudyError(f"the number of episodes must be 1 to {MAX_EPISODES}, not {count}")
    if not 0 <= first <= EVALUATION - count:
        raise UnderstudyError(f"the seed must be 0 to {EVALUATION - count}, not {first}")
    return range(first, first + count)


def evaluation_seeds(first: int, count: int) -> range:
    """Return the world seeds of `count` episodes that no recording can share."""
    seeds = training_seeds(first, count)
    return range(EVALUATION + seeds.start, EVALUATION + seeds.stop)
