"""Objects other than a red cube, the second look, and furnished rooms."""

import math

import cv2
import numpy as np
import pytest

from support.pick import Arena
from support.shared import shared_file
from understudy.config import load_settings
from understudy.config.scene import with_scene
from understudy.control.loop import carry_out
from understudy.errors import UnderstudyError
from understudy.messages import Choice, StepId
from understudy.perception.decode import colour
from understudy.sim.mujoco import textures
from understudy.sim.seeds import EVALUATION
from understudy.state import Pose2D
from understudy.tasks.pick import task as pick_task
from understudy.tasks.pick.block import blobs
from understudy.tasks.pick.options import PROPORTIONS
from understudy.tasks.pick.sight import Sight
from understudy.tasks.pick.sim import scenes

BEHIND = (-0.6, 0, 0)


@pytest.fixture
def make():
    arenas = []

    def make(**options):
        arenas.append(Arena("pick", **options))
        return arenas[-1]

    yield make
    for arena in arenas:
        arena.world.close()


@pytest.fixture(scope="module")
def room():
    arena = Arena("pick", scene="furnished")
    yield arena
    arena.world.close()


def lay(arena, **places):
    """Put the named clutter somewhere, and the rest out of the room."""
    for number, thing in enumerate(arena.world.scene.others):
        thing.place(arena.world.data, Pose2D(*places.get(thing.name, (5, number, 0))))


def photograph(path, bgr, background=(150, 150, 150), radius=25):
    picture = np.random.default_rng(0).normal(background, 6, (120, 160, 3)).astype(np.uint8)
    cv2.circle(picture, (15, 15), 12, (0, 0, 220), cv2.FILLED)
    cv2.imwrite(str(path), cv2.circle(picture, (84, 57), radius, bgr, cv2.FILLED))


def from_examples(folder, block="{}"):
    (folder / "task.yaml").write_text(
        f"extends: pick\npick: {{examples: pictures, block: {block}}}"
    )
    return load_settings(str(folder / "task.yaml")).task.pick


@pytest.mark.parametrize(("number", "shape"), list(enumerate(PROPORTIONS)))
def test_the_expert_picks_each_shape_in_any_colour_and_sets_it_down_standing(make, number, shape):
    arena = make(scene="furnished", block={"shape": shape, "hue": 72 * number})
    arena.reset(number, block=(0.7, 0.1, 1.4))
    assert arena.episode()[0].success and arena.world.block_lifted
    lay(arena)
    assert arena.do(pick_task.Move.DROP.by(0.42, 0, 0.5)).completed
    height = arena.settings.task.pick.block.dimensions[2]
    assert arena.world.block_position[2] == pytest.approx(height / 2, abs=0.002)


def test_a_blue_block_is_shown_and_on_a_floor_that_is_not_blue(make):
    arena = make(block={"hue": 220})
    arena.reset(0, block=(0.5, 0, 0))
    (mask,) = blobs(colour(arena.observe()["colour"].message), arena.settings.task.pick.block)
    assert mask.mean() < 0.01


def test_a_block_is_found_on_a_floor_of_its_own_colour(make):
    arena = make()
    arena.reset(0, block=(0.5, 0.05, 0))
    arena.world.model.material("floor").rgba[:3] = 0.8, 0.05, 0.05
    seen = Sight(arena.observe(), arena.settings).block
    assert (seen.x, seen.y) == pytest.approx((0.5, 0.05), abs=0.004)


def test_the_second_look_saves_a_grasp_from_a_camera_that_is_off(make, monkeypatch):
    arena = make(perturbed=True)
    arena.reset(0, block=(0.42, 0.05, 0))
    assert arena.do("grasp").holding and arena.world.block_lifted
    monkeypatch.setattr(pick_task, "corrected", lambda arm, block, points: block)
    arena.reset(0, block=(0.42, 0.05, 0))
    arena.do("grasp")
    assert not arena.world.block_lifted


def test_a_grasp_is_one_step_and_a_stop_at_the_second_look_ends_it(room, monkeypatch):
    room.reset(0, block=(0.42, 0, 0))
    environment, snapshot, observe = room.environment, room.observe(), room.environment.observe

    def stopped_meanwhile(step, previous_action):
        environment._executor.trip("emergency stop")
        return observe(step, previous_action)

    monkeypatch.setattr(environment, "observe", stopped_meanwhile)
    result = carry_out(environment, room.task, snapshot, "expert", Choice("grasp"))
    assert (result.id, result.action, result.stop) == (StepId("test"), "grasp", "emergency stop")
    assert room.world.state().gripper == "open" and not result.completed


@pytest.mark.parametrize("seed", range(3))
def test_nothing_of_a_like_colour_or_shape_is_taken_for_the_block(room, seed):
    room.reset(seed, block=BEHIND)
    lay(room, twin=(0.42, 0, 0), unlike=(0.5, 0.1, 0), book=(0.6, -0.15, seed))
    assert Sight(room.observe(), room.settings).block is None


def test_the_expert_does_not_grasp_the_corner_of_a_book(room):
    sightings = []
    for x in np.arange(0.2, 0.3, 0.01):
        room.reset(1, block=BEHIND)
        lay(room, book=(x, 0, 0.6))
        sightings.append(Sight(room.observe(), room.settings).block)
        assert room.task.expert().choose(room.observe()).action != "grasp"
    assert any(sightings), "a corner does look like the block"


def test_a_reset_does_not_set_the_block_down_on_clutter(make):
    arena = make(scene="furnished", start="ahead")
    arena.reset(0, block=(0.42, 0, 0))
    lay(arena)
    assert arena.do("grasp").holding
    lay(arena, book=(0.42, 0, 0))
    arena.reset_by_robot(0)
    book = arena.world.data.joint("book").qpos
    assert math.dist(arena.world.block_position[:2], book[:2]) > 0.13


def test_a_seed_gives_one_room_whatever_came_before(room):
    def picture(seed):
        room.reset(seed)
        room.do("turn_left")
        return room.observe()["colour"].message.data.tobytes()

    first = picture(1)
    assert picture(2) != first == picture(1)


def test_one_room_is_the_same_for_every_seed_and_others_differ(make, room):
    def floors(arena):
        return {
            arena.reset(seed) or arena.world.model.tex_data.tobytes() for seed in (1, 2, EVALUATION)
        }

    assert (len(floors(make(scene="one_room"))), len(floors(room))) == (1, 3)


def test_some_patterns_are_kept_for_evaluation(room, monkeypatch):
    laid = set()
    for name in textures.FLOORS:
        flat = np.zeros((scenes.TEXELS, scenes.TEXELS, 3), np.uint8)
        monkeypatch.setitem(textures.FLOORS, name, lambda *_, n=name, f=flat: laid.add(n) or f)
    for first, missing in ((0, set(scenes.UNSEEN_FLOORS)), (EVALUATION, set())):
        for seed in range(first, first + 30):
            room.reset(seed)
        assert textures.FLOORS.keys() - laid == missing


def test_the_camera_is_off_by_up_to_two_centimetres_and_the_robot_does_not_know(room):
    poses, errors = [], []
    for seed in range(10):
        room.reset(seed, block=(0.45, 0, 0))
        poses.append(room.observe()["depth"].pose)
        seen = Sight(room.observe(), room.settings).block
        errors.append(math.hypot(seen.x - 0.45, seen.y))
    assert np.ptp(poses, axis=0).max() < 1e-6
    assert 0.008 < max(errors) < 0.04


def test_an_unknown_scene_lists_the_choices():
    with pytest.raises(UnderstudyError, match=r"plain.*furnished.*one_room"):
        with_scene(load_settings("pick"), {"scene": "kitchen"})


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ({"length": 0.02}, "shorter side"),
        ({"shape": "bottle", "length": 0.1}, "is a bar"),
        ({"shape": "ball", "height": 0.05}, "as high as"),
        ({"height": 7}, "0.08"),
    ],
)
def test_an_impossible_object_is_refused(block, cause):
    with pytest.raises(UnderstudyError, match=cause):
        load_settings("pick", changes={"task": {"pick": {"block": block}}})


def test_example_pictures_give_the_colour_and_are_then_not_needed(tmp_path):
    (tmp_path / "pictures").mkdir()
    photograph(tmp_path / "pictures" / "a.JPG", (40, 180, 30))
    photograph(tmp_path / "pictures" / "b.png", (30, 120, 20), (60, 110, 170), radius=9)
    (tmp_path / "pictures" / "._a.JPG").write_text("what a Mac leaves")
    pick = from_examples(tmp_path, "{shape: bar, min_value: 0.2}")
    assert pick.block.hue == pytest.approx(124, abs=4) and pick.examples is None
    assert (pick.block.shape, pick.block.min_value) == ("bar", 0.2)


def test_a_real_photograph_is_an_example_that_finds_its_object_among_others(tmp_path):
    photo = cv2.imread(str(shared_file("photos/red_cube.jpg")))
    (tmp_path / "pictures").mkdir()
    cv2.imwrite(str(tmp_path / "pictures" / "cube.jpg"), photo[60:310, 160:410])
    (mask,) = blobs(cv2.cvtColor(photo, cv2.COLOR_BGR2RGB), from_examples(tmp_path).block)
    assert mask[100:270, 210:360].sum() == mask.sum() > 5000


@pytest.mark.parametrize(
    ("colours", "cause"),
    [
        ([], "give 1 to 20 pictures"),
        ([(250, 250, 250)], "0.png: the block is too grey"),
        ([(150, 150, 150)], "0.png: the block is too grey"),
        ([(40, 180, 30), (200, 30, 30)], "must show the same object"),
        ([None], "cannot be read as a picture"),
    ],
)
def test_pictures_that_give_no_colour_say_why(tmp_path, colours, cause):
    (tmp_path / "pictures").mkdir()
    for number, bgr in enumerate(colours):
        path = tmp_path / "pictures" / f"{number}.png"
        photograph(path, bgr) if bgr else path.write_text("no picture")
    with pytest.raises(UnderstudyError, match=cause):
        from_examples(tmp_path)
