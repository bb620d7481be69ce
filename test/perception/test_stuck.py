from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenes import FOCAL, HEIGHT, WIDTH, terrain_snapshot
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.messages import Reading, StepId
from understudy.sim.sensors import camera_info, depth_image
from understudy.tasks.stepfield.features import TerrainEncoder
from understudy.tasks.stepfield.stuck import StuckDetector
from understudy.tasks.stepfield.terrain import terrain_features

WINDOW = {"x": [0.4, 1.1], "y": [-0.36, 0.36]}
SETTINGS = load_settings("stepfield", changes={"task": {"terrain": {"window": WINDOW}}})
FLAT = terrain_snapshot(SETTINGS)


def with_depth(metres):
    old = FLAT["range"]
    info = camera_info(old.message.header, *metres.shape[::-1], FOCAL)
    reading = Reading(depth_image(old.message.header, metres), old.pose, info)
    return replace(FLAT, readings={**FLAT.readings, "range": reading})


ONE_PIXEL = np.full((HEIGHT, WIDTH), np.nan)
ONE_PIXEL[60, 80] = 1
SCENES = {
    "flat": FLAT,
    "raised": terrain_snapshot(SETTINGS, lambda x, y: 0.05),
    "nudged": terrain_snapshot(SETTINGS, lambda x, y: 0.01),
    "passer-by": terrain_snapshot(SETTINGS, lambda x, y: 0.2 * (y > 0.45)),
    "left": terrain_snapshot(SETTINGS, lambda x, y: np.where(y > 0.05, 0, np.nan)),
    "right": terrain_snapshot(SETTINGS, lambda x, y: np.where(y < -0.05, 0, np.nan)),
    "blind": with_depth(np.full((HEIGHT, WIDTH), np.nan)),
    "one pixel": with_depth(ONE_PIXEL),
    "resized": with_depth(np.ones((60, 80))),
}


def observe(scene, step, action="forward", episode="e"):
    return replace(SCENES[scene], id=StepId(episode, step), previous_action=action)


def run(*snapshots):
    detector = StuckDetector(SETTINGS)
    return [detector.update(snapshot).values for snapshot in snapshots]


def test_steps_are_counted_since_the_range_last_changed_by_more_than_the_threshold():
    scenes = ["flat", "flat", "nudged", "flat", "raised", "raised"]
    changes, counts = zip(*run(*(observe(scene, step) for step, scene in enumerate(scenes))))
    assert counts == (0, 1, 2, 3, 0, 1)
    # Slanting rays shorten by a little more than the ground rises.
    assert changes == pytest.approx([0, 0, 0.011, 0.011, 0.055, 0], rel=0.05)


@pytest.mark.parametrize("scene", ["passer-by", "left"])
def test_change_outside_the_window_and_pixels_that_come_and_go_do_not_count(scene):
    assert run(observe("flat", 0), observe(scene, 1))[-1] == (0, 1)
    assert run(observe("left", 0), observe("flat", 1))[-1] == (0, 1)


@pytest.mark.parametrize(
    "stranger",
    [
        observe("left", 2, action=""),
        observe("left", 3),
        observe("left", 0),
        observe("left", 2, episode="another"),
        observe("right", 2),
        observe("resized", 2),
    ],
)
def test_the_count_starts_afresh_when_nothing_links_a_step_to_the_last(stranger):
    assert run(observe("left", 0), observe("left", 1), stranger) == [(0, 0), (0, 1), (0, 0)]


def test_a_repeated_step_gets_the_same_answer_and_is_counted_once():
    counts = [count for _, count in run(*(observe("flat", step) for step in (0, 0, 1, 1, 1, 2)))]
    assert counts == [0, 0, 1, 1, 1, 2]


def test_a_blind_frame_raises_and_the_next_starts_afresh():
    encoder = TerrainEncoder(SETTINGS)
    encoder.update(observe("flat", 0))
    with pytest.raises(UnderstudyError, match="no valid pixel"):
        encoder.update(observe("blind", 1))
    assert encoder.update(observe("flat", 2)).values[-2:] == (0, 0)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(list(SCENES)), st.integers(1, 2)), min_size=6, max_size=9)
)
def test_the_two_nodes_apart_give_what_the_encoder_gives_whatever_frames_fail(frames):
    encoder, detector = TerrainEncoder(SETTINGS), StuckDetector(SETTINGS)
    for step, (scene, deliveries) in enumerate(frames):
        snapshot, together, apart = observe(scene, step), None, None
        with suppress(UnderstudyError):
            together = encoder.update(snapshot).values
        with suppress(UnderstudyError):
            stuck = [detector.update(snapshot) for _ in range(deliveries)][-1]
            apart = terrain_features(snapshot, SETTINGS).values + stuck.values
        assert together == apart
        assert (together is None) == (scene in ("blind", "one pixel"))
