import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.scenes import MAST, cloud_message, terrain_snapshot
from support.shared import shared_file
from understudy.config import load_settings
from understudy.config.loading import revise
from understudy.control.drivers import find_policy, model_path, settings_for
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Snapshot, StepId, header
from understudy.perception.scans import read_scan
from understudy.sim import sensors
from understudy.sim.simulation import Setup, Simulation
from understudy.state import Command, Pose2D
from understudy.tasks.stepfield.expert import Situation, rule
from understudy.tasks.stepfield.mapping.elevation import UNIT
from understudy.tasks.stepfield.mapping.encoder import MapEncoder, map_mirror
from understudy.tasks.stepfield.mapping.mapper import Mapper
from understudy.tasks.stepfield.sim.fields import LEVELS, random_course
from understudy.tasks.stepfield.sim.footing import FIRM

SETTINGS = load_settings("stepfield", changes={"task": {"step_limit": 45}})


@pytest.fixture(scope="module")
def simulation():
    simulation = Simulation(Setup(SETTINGS, "expert"))
    yield simulation
    simulation.world.close()


def observe(world, step=0):
    readings = {name: world.read(name) for name in ("range", "imu", "odometry")}
    return Snapshot(StepId("run", step), 0, readings, "forward" if step else "")


def reset(simulation, heights, pose):
    simulation.reset(0)
    simulation.world.chassis.lay(heights)
    simulation.world.chassis.place(pose)
    simulation.world.advance(Command(), 0.4)


def test_the_mapper_follows_the_robot_where_odometry_slips(simulation):
    simulation.reset(2)
    world, mapper = simulation.world, Mapper(SETTINGS)
    heights = random_course(np.random.default_rng(2), LEVELS["paper"])
    world.chassis.lay(heights, replace(FIRM, looseness=0.3))
    start = np.array([*world.chassis.pose[:2], 0])
    for step in range(16):
        elevation, pose = mapper.update(observe(world, step))
        truth, odometry = world.chassis.pose - start, world.state().pose
        assert (pose.x, pose.y, pose.yaw) == pytest.approx(truth, abs=0.05)
        assert pose.z == pytest.approx(world.chassis.data.qpos[2], abs=0.03)
        world.advance(Command(0.15), 1.0)
        world.advance(Command(), 0.3)
    assert math.dist(odometry[:2], truth[:2]) > 0.15
    assert np.add(elevation.walls, start[1]) == pytest.approx([-0.495, 0.495], abs=0.04)


def test_the_mapper_finds_the_lane_though_the_robot_is_askew_and_the_imu_jolted(simulation):
    reset(simulation, np.zeros((22, 11)), Pose2D(0.5, 0, 0.5))
    snapshot, mapper = observe(simulation.world), Mapper(SETTINGS)
    jolt = replace(snapshot["imu"], message=sensors.accelerometer(header(1, "imu"), [1.5, 1, 9.8]))
    elevation, pose = mapper.update(replace(snapshot, readings={**snapshot.readings, "imu": jolt}))
    assert pose[3:] == pytest.approx((0, 0, 0.5), abs=0.03)
    assert np.ptp(np.percentile(elevation.heights, [5, 95])) < 0.03


def assert_followed(snapshot_at, x=0.0, y=0.0):
    """The robot curves on by 8 cm a step, while its odometry counts 15."""
    mapper, truth, odometry = Mapper(SETTINGS), np.zeros(3), np.zeros(3)
    for step in range(5):
        snapshot = snapshot_at(np.add(truth, (x, y, 0)), step=step, pose=tuple(odometry))
        _, pose = mapper.update(replace(snapshot, previous_action="forward" if step else ""))
        assert (pose.x, pose.y, pose.yaw, pose.roll) == pytest.approx((*truth, 0), abs=0.05)
        ahead, turn = np.array([math.cos(truth[2]), math.sin(truth[2]), 0]), (0, 0, 0.04)
        truth, odometry = truth + 0.08 * ahead + turn, odometry + 0.15 * ahead + turn


def test_the_mapper_follows_the_robot_over_mounds_with_no_post_or_wall():
    waves = np.random.default_rng(1).normal(0, 9, (5, 3))

    def snapshot_at(place, **others):
        def height(ahead, left):
            x, y, _ = Pose2D(*place).compose(Pose2D(ahead, left, 0))
            return sum(0.025 * np.sin(a * x + b * y + phase) for a, b, phase in waves)

        return terrain_snapshot(SETTINGS, height, **others)

    assert_followed(snapshot_at)


@pytest.mark.parametrize(("name", "x", "y"), [("tilted-steps.pcd", 0.6, 0), ("06.pcd", 0.9, 0.5)])
def test_the_mapper_follows_a_view_that_moves_through_a_real_scan(name, x, y):
    scan = read_scan(shared_file(f"clouds/{name}"))

    def snapshot_at(place, step, pose):
        # Consecutive views share no point.
        turn = Rotation.from_euler("z", place[2]).as_matrix()
        points = (scan[step % 2 :: 2] - (*place[:2], 0)) @ turn
        seen = points[(abs(points - (1, 0, 0)) < (0.6, 0.8, 0.9)).all(axis=1)]
        cloud = Reading(cloud_message((seen - MAST[:3, 3])[None] @ MAST[:3, :3]), MAST)
        snapshot = terrain_snapshot(SETTINGS, step=step, pose=pose)
        return replace(snapshot, readings={**snapshot.readings, "range": cloud})

    assert_followed(snapshot_at, x, y)


def test_a_patch_shows_a_post_where_it_stands(simulation):
    heights = np.zeros((22, 11))
    heights[2:4, 7:9] = 0.18  # 18 to 36 cm down the lane, and 13.5 to 31.5 cm to the left
    reset(simulation, heights, Pose2D(-0.5, 0, 0))
    elevation, pose = Mapper(SETTINGS).update(observe(simulation.world))
    rows, strips = np.nonzero(elevation.patch(pose) * UNIT > 0.12)
    assert (set(rows), set(strips)) == ({22, 23, 24}, {12, 13, 14, 15})


def test_a_camera_that_has_slipped_down_does_not_map_the_mast_as_a_post(simulation):
    reset(simulation, np.zeros((22, 11)), Pose2D(0.5, 0, 0))
    camera = simulation.world.chassis.model.camera("range")
    aim = camera.quat.copy()
    slipped = Rotation.from_quat(np.roll(aim, -1)) * Rotation.from_euler("x", -2, degrees=True)
    camera.quat = np.roll(slipped.as_quat(), 1)
    simulation.world.advance(Command(), 0.1)
    snapshot = observe(simulation.world)
    camera.quat = aim
    mastless = revise(SETTINGS, changes={"robot": {"body": [SETTINGS.robot.body[0].model_dump()]}})
    assert Mapper(mastless).update(snapshot)[0].heights.max() > 0.2
    assert Mapper(SETTINGS).update(snapshot)[0].heights.max() < 0.1


def test_a_mirrored_map_is_the_map_of_the_mirrored_run(simulation):
    heights = np.random.default_rng(0).choice([0.045, 0.09], (22, 11))
    vectors = []
    for side, action in ((1, "forward_left"), (-1, "forward_right")):
        reset(simulation, heights[:, ::side], Pose2D(-0.85, 0.1 * side, 0))
        encoder = MapEncoder(SETTINGS)
        encoder.encode(observe(simulation.world))
        simulation.world.advance(Command(0.12, 0.3 * side), 1.0)
        simulation.world.advance(Command(), 0.3)
        vectors.append(
            encoder.encode(replace(observe(simulation.world, 1), previous_action=action))
        )
    order, signs = map_mirror(SETTINGS.task)
    left, right = vectors
    assert abs(left[order] * signs - right).mean() < abs(left - right).mean() / 2
    assert (left[order] * signs)[-28:] == pytest.approx(right[-28:], abs=0.25)


@pytest.mark.parametrize("side", [1, -1])
def test_the_teacher_goes_round_posts_that_would_stop_it(simulation, side):
    simulation = Simulation(Setup(SETTINGS, "teacher"), world=simulation.world)
    heights = np.zeros((22, 11))
    heights[3:6, 5 + side : 5 + 3 * side : side] = 0.36
    reset(simulation, heights, Pose2D(-0.85, 0, 0))
    path = []
    result = simulation.run("round", lambda step: path.append(simulation.world.chassis.pose))
    assert result.success
    assert all(side * pose.y < -0.15 for pose in path if 0.2 < pose.x < 0.6)


@pytest.mark.parametrize(
    ("situation", "action", "reason"),
    [
        (Situation(), "forward", "clear"),
        (Situation(room_left=0.25, room_right=0.74), "forward_right", "the left wall"),
        (Situation(room_left=0.74, room_right=0.25), "forward_left", "the right wall"),
        (Situation(room_left=0.25, roll=0.2), "forward", "clear"),
        (Situation(room_left=0.25, roll=-0.6), "reverse", "rolling"),
        (Situation(room_left=0.25, pitch=0.6), "forward", "going down"),
        (Situation(pitch=-0.9), "reverse", "steep"),
        (Situation(heading=0.7), "spin_right", "askew"),
        (Situation(room_left=0.25, ground_seen=False), "reverse", "seen"),
    ],
)
def test_each_rule_gives_its_reason(situation, action, reason):
    assert rule(situation)[0] == action and reason in rule(situation)[1]


def test_the_stuck_expert_pushes_backs_onto_another_line_and_tries_again():
    actions = [rule(Situation(0.25, 0.74, idle_steps=idle))[0] for idle in range(21)]
    escape = ["forward"] * 3 + ["reverse", "reverse_left", "reverse_left"] + ["forward"] * 3
    assert actions == ["forward_right"] * 3 + escape * 2


def test_the_expert_crosses_a_paper_course_where_blind_driving_climbs_a_wall(simulation):
    settings, results, reasons = load_settings("stepfield"), {}, set()
    for policy in ("forward", "expert"):
        driven, steps = Simulation(Setup(settings, policy), world=simulation.world), []
        driven.reset(0)
        results[policy] = driven.run("veer", steps.append).success
        reasons = {each.choice.reason for step in steps for each in step.proposals}
    assert results == {"forward": False, "expert": True}
    assert any("veering towards" in reason for reason in reasons)


def test_the_expert_only_drives_forward_on_a_bare_floor_and_starts_each_run_afresh(simulation):
    runs = [], []
    for steps in runs:
        reset(simulation, np.zeros((22, 11)), Pose2D(1.5, 0, 0))
        assert simulation.run("bare", steps.append).success
    assert {step.action for step in runs[0][:-1]} == {"forward"}
    assert [step.proposals for step in runs[0]] == [step.proposals for step in runs[1]]


@pytest.mark.parametrize("name", ["expert", "teacher"])
def test_a_demonstrator_refuses_a_blind_frame(simulation, name):
    snapshot = observe(simulation.world)
    nothing = sensors.depth_image(header(1, "range"), np.full((124, 160), np.nan))
    readings = {**snapshot.readings, "range": replace(snapshot["range"], message=nothing)}
    with pytest.raises(UnderstudyError, match="valid"):
        find_policy(name, SETTINGS).policy.choose(replace(snapshot, readings=readings))


def test_the_teacher_refuses_actions_that_it_never_practised():
    settings = load_settings("stepfield", changes={"task": {"actions": {"dash": {"linear": 0.3}}}})
    with pytest.raises(UnderstudyError, match="drives with exactly forward, "):
        find_policy("teacher", settings)


def test_the_shipped_clone_is_small_and_goes_round_posts_that_stop_a_blind_driver(simulation):
    assert model_path("pretrained").stat().st_size < 2e6
    assert settings_for("pretrained", hardware=True) == load_settings("stepfield")
    heights = np.full((22, 11), 0.045)
    heights[3:6, 6:8] = 0.36
    crossed = {}
    for policy in ("forward", "pretrained"):
        driven = Simulation(Setup(SETTINGS, policy), world=simulation.world)
        reset(driven, heights, Pose2D(-0.85, 0, 0))
        crossed[policy] = driven.run("round").success
    assert crossed == {"forward": False, "pretrained": True}
