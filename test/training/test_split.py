"""What is held out, and the settings and novelty score that a data set gives its model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.episodes import SETTINGS, driving_frame, driving_settings, write_driving
from support.training import Listener
from understudy.training.examples import Demonstrations, Examples, read_examples
from understudy.training.novelty import calibrate
from understudy.training.split import split

WAIT = 5


def examples_of(episodes, task=SETTINGS):
    """Examples with no inputs, given each episode's labels."""
    origins = np.repeat(np.arange(len(episodes)), list(map(len, episodes)))
    numbers = np.concatenate([np.arange(len(labels)) for labels in episodes])
    source = Demonstrations([None] * len(episodes), task, ())
    return Examples(source, {}, {}, np.concatenate(episodes), origins, numbers, numbers, {}, ())


@pytest.mark.parametrize("length", [6, 60])
@pytest.mark.parametrize("seed", range(5))
def test_an_episode_of_nothing_but_waiting_is_never_all_that_is_held_out(length, seed):
    examples = examples_of([[WAIT] * length, *[np.arange(length) % 3] * 5])
    held = split(examples, 0.1, seed).held
    assert {0, 1, 2} <= set(examples.labels[held])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 900), min_size=1, max_size=6), st.booleans(), st.integers(0, 9))
def test_no_step_that_is_learnt_lies_beside_one_that_is_held_out(lengths, continuous, seed):
    random, gap = np.random.default_rng(seed), 20 if continuous else 2
    labels = [random.random((n, 2)) if continuous else random.integers(0, 4, n) for n in lengths]
    examples = examples_of(labels, driving_settings() if continuous else SETTINGS)
    training, held = split(examples, 0.1, seed)
    assert len(training) and (len(held) or sum(lengths) < 60)
    together = examples.origins[training, None] == examples.origins[held]
    assert (abs(examples.numbers[training, None] - examples.numbers[held])[together] > gap).all()


def test_one_long_recording_is_held_out_in_stretches_from_end_to_end():
    examples = examples_of([np.random.default_rng(0).random((8000, 2))], driving_settings())
    held = split(examples, 0.1, 0).held
    assert len(held) == 800 and set(held // 1000) == set(range(8))


def test_the_axes_cover_every_episodes(tmp_path):
    for name, speed, turn in [("a", (-0.2, 0.5), 0.5), ("b", (0, 1.5), 2), ("c", (0, 0.5), 0.5)]:
        axes = {"linear": dict(zip(("min", "max"), speed)), "angular": {"min": -0.5, "max": turn}}
        write_driving(tmp_path, name, 2, settings=driving_settings(axes=axes))
    axes = Demonstrations.find([tmp_path], Listener()).settings.task.action_space.axes
    assert [(axis.min, axis.max) for axis in axes.values()] == [(-0.2, 1.5), (-0.5, 2)]


@pytest.mark.parametrize("count", [10, 200])
def test_one_short_recording_has_a_novelty_score_that_passes_more_of_the_same(tmp_path, count):
    source = Demonstrations.find([write_driving(tmp_path, count=count)], Listener())
    inputs = {"front": source.settings.inputs["front"].with_options(height=48, width=64)}
    novelty = calibrate(read_examples(source, inputs, Listener()))["front"]
    score = novelty.scorer()
    assert max(score(driving_frame(0.3, t, seed=1)) for t in (-0.4, 0, 0.4)) < novelty.threshold
    for cover in [(0, 0, 0), (45, 45, 45), (200, 200, 200), (110, 45, 30)]:
        assert score(np.full((48, 64, 3), cover, np.uint8)) > novelty.threshold


def test_reserved_episodes_are_all_that_is_held_out():
    examples = examples_of([[0, 1] * 20, [1] * 30, [0] * 3])
    training, held = split(replace(examples, source=replace(examples.source, reserved=1)), 0.5, 0)
    assert (training.tolist(), held.tolist()) == (list(range(70)), [70, 71, 72])


def test_a_recording_too_short_to_spare_a_stretch_is_learnt_whole():
    training, held = split(examples_of([np.arange(12) % 2]), 0.1, 0)
    assert (len(training), len(held)) == (12, 0)
