"""`navigate`: its courses, the BARN challenge's rules, and its three drivers."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from support.data_commands import understudy
from understudy.config import load_settings
from understudy.config.loading import revise
from understudy.config.scene import with_scene
from understudy.control.drivers import find_policy
from understudy.errors import UnderstudyError
from understudy.perception.goals import goal_offset
from understudy.sim.registry import world_for
from understudy.sim.simulation import Setup, Simulation
from understudy.state import Command
from understudy.tasks.navigate.grid import cost_to_go
from understudy.tasks.navigate.sim.course import ROOM
from understudy.tasks.navigate.sim.seeded import seeded_course

SETTINGS = load_settings("navigate")
CYLINDER = """<model name='post'><pose frame=''>{} {} 0 0 0 0</pose><link><collision><geometry>
<cylinder><radius>0.075</radius><length>1</length></cylinder></geometry></collision></link></model>"""
GROUND = "<model><link><collision><geometry><plane/></geometry></collision></link></model>"


def barn_folder(folder, *worlds):
    """Write a world for each list of posts. Its reference path is 10.00 m long."""
    (folder / "path_files").mkdir(parents=True)
    for number, posts in enumerate(worlds):
        models = GROUND + "".join(CYLINDER.format(*post) for post in posts)
        (folder / f"world_{6 * number}.world").write_text(f"<sdf><world>{models}</world></sdf>")
        np.save(folder / "path_files" / f"path_{6 * number}.npy", [(15, j) for j in range(30)])
    return folder


def world_in(path):
    world = world_for(with_scene(SETTINGS, {"worlds": str(path)}))
    world.reset(0)
    return world


def drive(world, speed, turn=0.0):
    while not (outcome := world.judge().outcome):
        world.advance(Command(speed, turn), 0.1)
    return outcome, world.ground_truth().score


def test_paths_over_an_open_grid_are_nearly_straight_and_never_cross_a_wall():
    costs, ends = np.ones((30, 40)), np.full((30, 40), np.inf)
    ends[0, 0], costs[:, 30:32] = 0, np.inf
    found, straight = cost_to_go(costs, ends), np.hypot(*np.indices(costs.shape))
    assert (abs(found[:, :30] - 1.015 * straight[:, :30]) <= 0.0151 * straight[:, :30]).all()
    assert np.isinf(found[:, 30:]).all()


@pytest.mark.parametrize("radius", [0.15, 0.333, 0.6])
def test_every_seeded_course_has_room_at_both_ends_and_a_way_between(radius):
    for seed in range(12):
        course = seeded_course(seed, seed % 3 == 0, radius)
        assert course.obstacles.clearance([course.start[:2], course.goal]).min() >= radius + ROOM
        assert 0.99 <= course.length / math.dist(course.start[:2], course.goal) < math.inf
    assert seeded_course(seed, False, radius).start == course.start


@pytest.mark.parametrize(("speed", "score"), [(1.8, 0.5), (0.5, 5 / 17.8), (0.2, 0.125)])
def test_barn_times_a_run_from_its_first_decimetre_to_a_metre_from_the_goal(tmp_path, speed, score):
    world = world_in(barn_folder(tmp_path, [(0, 5)]))
    world.advance(Command(), 5)
    assert drive(world, speed) == ("success", pytest.approx(score, rel=0.01))
    assert 12 <= world.pose.y < 12.2


@pytest.mark.parametrize(("post", "speed", "ends"), [((-2.0, 5), 1, 1.7), ((0, 5), 0.08, 101.3)])
def test_a_contact_or_a_hundred_seconds_scores_nothing(tmp_path, post, speed, ends):
    world = world_in(barn_folder(tmp_path, [post]))
    assert drive(world, speed) == ("failure", 0)
    assert world.elapsed == pytest.approx(ends, abs=0.3)


def test_a_run_that_was_helped_scores_nothing(tmp_path):
    world = world_in(barn_folder(tmp_path, [(0, 5)]))
    world.intervene()
    assert drive(world, 1.8) == ("success", 0)


def test_evaluate_takes_a_folders_worlds_in_turn_and_gives_their_score(tmp_path):
    barn_folder(tmp_path / "BARN", [(-2.3, 7)], [(0, 5)], [(-2.25, 6), (-2.1, 6)])
    arguments = "--task", "navigate", "--worlds", tmp_path, "--episodes", 4, "--jobs", 1, "--json"
    result = json.loads(understudy("evaluate", "pretrained", *arguments).out)
    scenes = [run["measures"]["scene"] for run in result["runs"]]
    assert scenes == ["world_0", "world_6", "world_12", "world_0"]
    assert (result["score"], result["successes"], result["contacts_per_run"]) == (0.5, 4, 0)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("world_0.world", None, "has no world_N.world"),
        ("world_0.world", "<sdf><world>", "not one of BARN's worlds"),
        ("world_0.world", "<sdf><world><model name='box'/></world></sdf>", "'box' is no cylinder"),
        ("world_0.world", f"<s><world>{CYLINDER.format('nan', 0)}</world></s>", "must be finite"),
        ("path_files/path_0.npy", None, "path_0.npy is missing"),
        ("path_files/path_0.npy", "", "not one of BARN's paths"),
        ("path_files/path_0.npy", "version https://git-lfs", "not one of BARN's paths"),
    ],
)
def test_a_broken_folder_is_refused_by_name(tmp_path, file, content, cause):
    path = barn_folder(tmp_path, [(0, 5)]) / file
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(UnderstudyError, match=cause):
        world_in(tmp_path)


def lab(folder, resolution):
    """Write a map of two rooms with no door between them, and a pillar in each."""
    image = np.full((80, 160), 254, np.uint8)
    image[:, 79:81] = image[38:42, 38:42] = image[38:42, 118:122] = 0
    Image.fromarray(image).save(folder / "lab.pgm")
    (folder / "lab.yaml").write_text(
        f"{{image: lab.pgm, resolution: {resolution}, origin: [10, -3, 0], negate: 0, "
        "occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    return folder / "lab.yaml"


def test_a_maps_goals_lie_in_the_room_of_their_start(tmp_path):
    world, rooms = world_in(lab(tmp_path, 0.05)), set()
    for seed in range(8):
        world.reset(seed)
        rooms.add((world.course.start.x > 14, world.course.goal[0] > 14))
        assert world.obstacles.clearance([world.pose[:2], world.course.goal]).min() > 0.5
    assert rooms == {(False, False), (True, True)}


def test_a_map_with_no_room_for_the_robot_says_so(tmp_path):
    with pytest.raises(UnderstudyError, match="check the map's resolution"):
        world_in(lab(tmp_path, 0.01))


@pytest.mark.parametrize(
    "own", [{"navigation": {"goals": "clicked"}}, {"goal": {"waypoints": [[1, 0]]}}]
)
def test_the_simulator_neither_sends_nor_scores_a_goal_where_the_user_gives_them(own):
    world = world_for(load_settings("navigate", changes={"task": own}))
    world.reset(0)
    assert goal_offset(world.read("goal")) is None
    assert world.ground_truth().score is None


def succeeds(settings, policy, seed):
    simulation = Simulation(
        Setup(revise(settings, "", {"task": {"step_limit": 200}}), policy, True)
    )
    simulation.reset(seed, lazy=True)
    return simulation.run("run").success


def test_the_expert_finds_its_way_through_dense_clutter():
    assert succeeds(SETTINGS, "expert", seed=1)


def test_the_baseline_goes_round_a_fence_that_stops_a_blind_driver(tmp_path):
    fence = [(-2.55 + 0.15 * post, 7) for post in range(5)]
    settings = with_scene(SETTINGS, {"worlds": str(barn_folder(tmp_path, fence))})
    assert [succeeds(settings, policy, seed=0) for policy in ("dwa", "forward")] == [True, False]


def test_the_baseline_refuses_a_task_without_a_goal():
    with pytest.raises(UnderstudyError, match="try --task navigate"):
        find_policy("dwa", load_settings("stepfield"))
