from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from support.blocks import block_snapshot
from support.episodes import driving_settings
from support.models import (
    NEVER_FAMILIAR,
    image_card,
    write_network,
)
from understudy.config import load_settings
from understudy.config.task import Watch
from understudy.control.drivers import find_policy, settings_for
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId
from understudy.policies import network
from understudy.policies.model import load_model, read_model
from understudy.policies.novelty_monitor import NoveltyMonitor
from understudy.training.novelty import fit_palette, fit_ranges

BLUE, TAN, GREY = (50, 80, 160), (190, 160, 110), (120, 120, 120)


def view(wall=3, floor=BLUE, light=1.0):
    """A floor, with a wall that begins at row `wall` and a room behind that."""
    rows = np.array([GREY] * wall + [TAN] * 8 + [floor] * (40 - wall))
    return (light * rows[:, None].repeat(64, axis=1)).astype(np.uint8)


def painted(picture, rows, columns, colour):
    picture[rows, columns] = colour
    return picture


def palette(frames, steps):
    """Calibrate on episodes of so many steps."""
    episodes = np.arange(len(frames)) // steps
    return fit_palette(frames, episodes, episodes[-1] + 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    frames = [view(wall, light=light) for light in np.linspace(0.8, 1.1, 12) for wall in (0, 3, 6)]
    card = image_card().model_copy(update={"novelty": {"first": palette(frames, 3)}})
    return load_model(write_network(tmp_path_factory.mktemp("model") / "m.onnx", card=card))


def pauses(policy, picture, step=0, previous_action=""):
    snapshot = replace(block_snapshot(picture, step=step), previous_action=previous_action)
    choice = policy.choose(snapshot)
    assert choice.needs_help == (not choice.action)
    return not choice.action


@pytest.mark.parametrize(
    "picture",
    [view(light=0.1), view(floor=(60, 140, 60)), view(floor=GREY), np.full_like(view(), 120)],
    ids=["lights off", "green floor", "a floor like the room", "covered"],
)
def test_a_changed_world_pauses_the_clone(model, picture):
    assert pauses(model.policy(), picture)


@pytest.mark.parametrize("picture", [view(), view(light=0.7), view(wall=22)])
def test_other_light_or_a_nearer_wall_than_any_in_training_does_not(model, picture):
    assert not pauses(model.policy(), picture)


@pytest.fixture(scope="module")
def roamed():
    """The score of a clone that has been right up to the wall, and so has seen much of the room."""
    lights, walls = np.linspace(0.8, 1.1, 100), (0, 13, 26, 40)
    return palette([view(wall, light=light) for light in lights for wall in walls], 4)


@pytest.mark.parametrize(
    "picture",
    [
        view(floor=TAN),
        view(wall=26, floor=GREY),
        view(wall=32, floor=(60, 140, 60)),
        painted(np.full_like(view(), 120), slice(4), slice(8), TAN),
    ],
    ids=["like the wall", "like the room", "only a strip", "like the room, with a corner of wall"],
)
def test_another_floor_is_novel_though_in_a_known_colour_or_barely_in_view(roamed, picture):
    assert roamed.scorer()(picture) > roamed.threshold


def test_a_new_object_counts_for_more_the_nearer_it_lies(roamed):
    far, near = (
        roamed.scorer()(painted(view(), slice(top, top + 12), slice(32), (200, 30, 200)))
        for top in (0, 36)
    )
    assert 0 < far < roamed.threshold < near


def test_a_busy_place_is_novel_though_in_known_colours(roamed):
    random = np.random.default_rng(0)
    cells = np.array([BLUE, TAN, GREY], np.uint8)[random.integers(3, size=(12, 16))]
    busy = cells.repeat(4, axis=0).repeat(4, axis=1)
    assert roamed.scorer()(busy) > roamed.threshold
    assert roamed.model_copy(update={"layout": None}).scorer()(busy) < roamed.scorer()(busy)


@settings(derandomize=True, deadline=None, max_examples=5)
@given(arrays(np.uint8, (4, 3, 4, 3), elements=st.integers(0, 255), fill=st.nothing()))
def test_what_was_trained_on_scores_nothing_and_no_frame_scores_over_one(blocks):
    *known, other = blocks.repeat(16, axis=1).repeat(16, axis=2)
    score = palette(known, 1).scorer()
    assert [score(frame) for frame in known] == [0, 0, 0]
    assert round(score(other), 9) <= 1


def test_arming_gives_ten_steps_of_grace_but_not_into_the_next_episode(model):
    policy, dark, paused = model.policy(), view(light=0.1), [True]
    for step in [*range(14), 0]:
        paused.append(pauses(policy, dark, step, "" if paused[-1] else "forward"))
    assert np.flatnonzero(paused[1:]).tolist() == [0, 11, 14]


@pytest.mark.parametrize("novelty", [True, False])
@pytest.mark.parametrize("shade", [0, 45, 120, 255])
def test_a_blank_picture_gets_no_grace_and_no_setting_excuses_it(model, shade, novelty):
    policy = model.policy(Watch(novelty=novelty))
    assert pauses(policy, view(light=0.1)) == novelty
    assert not pauses(policy, view(light=0.1), 1)
    assert all(pauses(policy, np.full_like(view(), shade), step) for step in range(2, 5))


def test_a_plain_floor_that_training_showed_is_no_blank_picture(tmp_path):
    floors = [np.full_like(view(), shade) for shade in range(110, 130)]
    card = image_card().model_copy(update={"novelty": {"first": palette(floors, 4)}})
    assert not pauses(load_model(write_network(tmp_path / "m.onnx", card=card)).policy(), floors[9])


def test_handing_back_after_a_takeover_gives_no_grace(model):
    policy, dark = model.policy(), view(light=0.1)
    assert pauses(policy, dark)
    policy.taken_over()
    assert pauses(policy, dark, 1)


def test_a_request_that_nobody_heard_is_made_again(model):
    policy = model.policy()
    assert all(pauses(policy, view(light=0.1), step, "forward" * bool(step)) for step in range(3))


def test_the_running_task_sets_the_watch(model):
    off = load_settings("pick", changes={"task": {"watch": {"novelty": False}}})
    assert not pauses(find_policy(str(model.path), off).policy, view(light=0.1))


def test_a_vector_is_novel_when_two_of_its_elements_are_far_out():
    vectors = np.random.default_rng(0).uniform(size=(200, 5))
    novelty = fit_ranges(vectors, np.arange(200) // 20, 10)
    score = novelty.scorer()
    assert (
        score(np.array([25, 1.1, 0, 0, 0])) < novelty.threshold < score(np.array([2, -1, 0, 0, 0]))
    )


def test_a_score_for_other_inputs_is_refused(tmp_path):
    card = image_card().model_copy(update={"novelty": {"first": NEVER_FAMILIAR}})
    with pytest.raises(UnderstudyError, match="novelty score does not fit"):
        load_model(write_network(tmp_path / "m.onnx", card=card))


def test_settings_and_names_are_read_without_an_onnx_session(model, monkeypatch):
    monkeypatch.setattr(network.Network, "__init__", lambda *_: pytest.fail("a session was built"))
    assert read_model(model.path).card == model.card
    assert find_policy(str(model.path), settings_for(str(model.path))).model_hash == model.hash


def test_continuous_driving_pauses_only_when_novelty_lasts_and_its_grace_is_in_seconds(model):
    card = model.card.model_copy(update={"settings": driving_settings("twist")})
    monitor, dark, moving = NoveltyMonitor(card, grace=2), view(light=0.1), "twist"

    def doubts(pictures, previous_action=moving):
        snapshot = Snapshot(StepId(), 0, {}, previous_action)
        return [bool(monitor.doubt(snapshot, {"first": picture})) for picture in pictures]

    assert not any(doubts([dark, dark, dark, view()] * 3))
    assert doubts([dark] * 4) == [False, False, False, True]
    assert (doubts([dark], "") + doubts([dark] * 40)).index(True) == 2 * 20


def test_the_pause_keeps_its_times_at_another_rate_than_the_model_learnt_at(model, tmp_path):
    inputs = {"front": model.card.inputs["first"]}
    changes = {"settings": driving_settings("twist"), "inputs": inputs}
    card = model.card.model_copy(
        update={**changes, "novelty": {"front": model.card.novelty["first"]}}
    )
    path = write_network(tmp_path / "m.onnx", card=card)
    policy = find_policy(str(path), driving_settings("twist", rate=5)).policy
    dark = view(light=0.2)
    assert pauses(policy, dark, 1, "twist")
    later = [pauses(policy, dark, 2 + step, "twist" if step else "") for step in range(60)]
    assert later.index(True) == 10 * 5


@pytest.mark.parametrize(
    ("then", "previous_action"), [([view()] * 9, "twist"), ([view(light=0.1)], "")]
)
def test_continuous_grace_ends_at_a_familiar_sight_or_another_stop(model, then, previous_action):
    card = model.card.model_copy(update={"settings": driving_settings("twist")})
    monitor, dark = NoveltyMonitor(card, grace=10), view(light=0.1)

    def doubts(pictures, previous_action="twist"):
        snapshot = Snapshot(StepId(), 0, {}, previous_action)
        return [bool(monitor.doubt(snapshot, {"first": picture})) for picture in pictures]

    assert doubts([dark] * 4)[-1]
    assert not any(doubts([dark], "") + doubts([dark] * 20))
    doubts(then, previous_action)
    assert doubts([dark] * 4)[-1]
