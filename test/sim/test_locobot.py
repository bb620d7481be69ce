import math

import numpy as np
import pytest

from support.pick import Arena
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.perception.decode import colour, depth
from understudy.perception.points import points
from understudy.robots.locobot.options import Arm
from understudy.state import Command, Pose2D
from understudy.tasks.pick.block import blobs
from understudy.tasks.pick.sight import Sight
from understudy.tasks.pick.sim.starts import draw_start


@pytest.fixture(scope="module")
def arena():
    arena = Arena("pick")
    yield arena
    arena.world.close()


def run(world, command, seconds):
    states = []
    for _ in range(round(seconds / 0.02)):
        world.advance(command, 0.02)
        states.append(world.state())
    return states


def starts(task, difficult, count=200):
    settings, random = load_settings(task), np.random.default_rng(0)
    return [draw_start(random, settings, difficult) for _ in range(count)]


def test_a_seed_gives_one_run_whatever_came_before(arena):
    def outcome(seed):
        arena.reset(seed)
        run(arena.world, Command(0.1, 0.3), 0.5)
        return arena.world.robot_pose, arena.world.read("colour").message.data.tobytes()

    first, clock = outcome(1), arena.world.state().time
    assert outcome(2)[1] != first[1]
    arena.world.picture(200, 100)
    assert outcome(1) == first
    assert arena.world.state().time > clock


@pytest.mark.parametrize("stream", ["colour", "depth", "overhead_colour", "overhead_depth"])
def test_no_two_frames_are_alike(arena, stream):
    frames = set()
    for _ in range(10):
        arena.world.advance(Command(), 0.02)
        frames.add(arena.world.read(stream).message.data.tobytes())
    assert len(frames) == 10


def test_an_unknown_stream_lists_the_simulated_ones(arena):
    with pytest.raises(UnderstudyError, match="overhead_depth"):
        arena.world.read("lidar")


def test_the_head_camera_sees_the_floor_that_a_real_one_does_and_no_arm(arena):
    arena.reset(0, robot=(-0.7, -0.7, math.pi / 4), block=(0.7, -0.7, 0))
    cloud = points(arena.world.read("depth"))
    near, far = np.nanmedian(cloud[[-1, 0], 150:170], axis=1)
    assert (near[0], far[0]) == pytest.approx((0.33, 1.63), abs=0.02)
    assert np.nanmedian(cloud[120:, :, 2]) == pytest.approx(-Arm().base_height, abs=0.001)
    assert np.nanmax(cloud[..., 2]) < 0.22


def test_the_overhead_camera_is_four_metres_up(arena):
    metres = depth(arena.world.read("overhead_depth").message)
    assert np.nanmedian(metres[60:180, 100:220]) == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_the_block_is_detected_at_the_far_edge_of_view_in_any_light(arena, seed):
    out = 1.54 / math.sqrt(2) - 0.7
    arena.reset(seed, robot=(-0.7, -0.7, math.pi / 4), block=(out, out, seed))
    (mask,) = blobs(colour(arena.world.read("colour").message), arena.settings.task.pick.block)
    assert np.nonzero(mask)[0].min() <= 2
    assert Sight(arena.observe(), arena.settings).block.x == pytest.approx(1.54, abs=0.03)


def test_the_arm_and_the_head_keep_to_the_speeds_of_their_servos(arena):
    arena.reset(0, block=(-0.5, 0, 0))
    states = run(arena.world, Command(arm=(0.3, 0.4, -0.2, 0.9, 0.5), head=(1, 0.7)), 1.5)
    for joint, speed in (("joint_1", 0.96), ("head_pan_joint", 0.24)):
        turned = states[-1].joints[joint] - states[-26].joints[joint]
        assert turned / 0.5 == pytest.approx(speed, rel=0.05)


def test_halting_holds_the_arm(arena):
    arena.reset(0, block=(-0.5, 0, 0))
    before = run(arena.world, Command(0.2, arm=(1, 0.7, -1.15, 1.5, 0)), 0.5)[-1]
    arena.world.halt()
    after = run(arena.world, Command(), 1)[-1]
    assert after.joints["joint_1"] == pytest.approx(before.joints["joint_1"], abs=0.02)
    assert after.pose == before.pose


def test_the_gripper_goes_through_the_real_controllers_states(arena):
    arena.reset(0)
    states = run(arena.world, Command(gripper="close"), 3)
    states += run(arena.world, Command(gripper="open"), 3)
    seen = list(dict.fromkeys(state.gripper for state in states))
    assert seen == ["closing", "empty", "unknown", "open"]


def test_only_the_fingers_hold_the_block(arena):
    arena.reset(0, block=(0.42, 0, 0.3))
    assert arena.do("grasp").holding
    run(arena.world, Command(angular=0.5), 60)
    assert arena.world.block_lifted
    run(arena.world, Command(gripper="open"), 2)
    assert not arena.world.block_lifted


def test_a_wall_stops_the_robot_and_presses_the_bumper_while_odometry_runs_on(arena):
    arena.reset(0, robot=(0.7, 0, 0), block=(0, 0, 0))
    state = run(arena.world, Command(0.2), 2)[-1]
    assert state.contacts == {"bumper"}
    assert arena.world.robot_pose.x < 0.83 < 0.7 + state.pose.x
    arena.world.intervene()
    assert not arena.world.state().contacts


def test_odometry_drifts_and_the_battery_drains(arena):
    arena.reset(3, block=(0.8, 0.8, 0))
    states = run(arena.world, Command(0.1, 0.5), 30)
    assert 0.005 < math.dist(states[-1].pose[:2], arena.world.robot_pose[:2]) < 0.3
    hours = 30 / 3600 * (states[0].voltage - 14) / (states[0].voltage - states[-1].voltage)
    assert 10 < hours < 30


def test_starts_cover_the_arena_with_blocks_too_near_and_too_far_to_see():
    pairs = starts("pick", False, 1000)
    places = np.array([(*robot[:2], *block[:2]) for robot, block in pairs])
    assert np.abs(places).max(axis=0) == pytest.approx(0.7, abs=0.01)
    apart = np.hypot(*(places[:, :2] - places[:, 2:]).T)
    assert apart.min() < 0.25 and apart.max() > 1.6


def test_difficult_forward_starts_are_near_a_wall_and_ordinary_ones_are_not():
    for difficult, (least, most) in ((True, (0.7, 0.85)), (False, (0, 0.5))):
        for robot, block in starts("pick_forward", difficult):
            assert least <= max(map(abs, block[:2])) <= most
            assert 0.53 < math.dist(robot[:2], block[:2]) < 0.77


def test_a_place_is_where_the_camera_then_sees_the_block(arena):
    arena.reset(5)
    arena.world.place(Pose2D(0.1, -0.2, math.pi / 2), Pose2D(0.05, 0.2, 0.4))
    seen = Sight(arena.observe(), arena.settings).block
    assert (seen.x, seen.y) == pytest.approx((0.4, 0.05), abs=0.003)
    assert seen.yaw == pytest.approx(0.4, abs=0.1)
