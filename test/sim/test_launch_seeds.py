"""Which courses a launch shows."""

import pytest

from understudy.errors import UnderstudyError
from understudy.sim.seeds import EVALUATION, MAX_EPISODES, evaluation_seeds, launch_seed


def test_each_recording_starts_apart_from_the_others_from_collect_and_from_evaluation():
    firsts = {launch_seed(None, 20, recording=True) for _ in range(10)}
    assert len(firsts) == 10
    assert all(MAX_EPISODES < first < EVALUATION - MAX_EPISODES for first in firsts)


def test_a_run_that_is_not_recorded_takes_the_seeds_of_evaluation():
    assert launch_seed(None, 1, recording=False) == evaluation_seeds(0, 1)[0]
    assert launch_seed(EVALUATION + 7, 1, recording=False) == evaluation_seeds(7, 1)[0]


def test_a_given_seed_is_kept_but_one_of_evaluation_is_never_recorded():
    assert launch_seed(0, 1, recording=True) == launch_seed(0, 1, recording=False) == 0
    with pytest.raises(UnderstudyError, match="the seed must be"):
        launch_seed(EVALUATION, 1, recording=True)
