"""Seeds for evaluation lie apart from all others, so no model is ever scored on its own data."""

from __future__ import annotations

import secrets

from understudy.errors import UnderstudyError

EVALUATION = 2**32
MAX_EPISODES = 100_000
DRAWN = range(10**6, 10**9)
"""Where a recording launch starts by default: far above the seeds that `collect` counts through."""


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


def launch_seed(given: int | None, episodes: int, recording: bool) -> int:
    """Return the seed of a launch's first episode. By default it is one that nothing has learnt.

    A recording draws it by chance, since earlier sessions may lie in any folder. Any other run
    takes evaluation's seeds, which a recording must not, as it may be trained on.
    """
    if given is None:
        given = secrets.choice(DRAWN) if recording else EVALUATION
    if given >= EVALUATION and not recording:
        return evaluation_seeds(given - EVALUATION, episodes).start
    return training_seeds(given, episodes).start
