"""The robot's pose and the crop, from the overhead images alone, against the simulator's truth."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId
from understudy.perception import decode
from understudy.sim import sensors
from understudy.state import Pose2D
from understudy.tasks.pick.encoder import OverheadEncoder
from understudy.tasks.pick.localisation import find_robot
from understudy.tasks.pick.overhead import Overhead
from understudy.tasks.pick.sim.world import LocobotWorld

ENCODER = OverheadEncoder(load_settings("pick"), colour="overhead_colour", depth="overhead_depth")


@pytest.fixture(scope="module")
def world():
    world = LocobotWorld(load_settings("pick"))
    yield world
    world.close()


def observe(world):
    return Snapshot(StepId(), 0, {stream: world.read(stream) for stream in ENCODER.streams})


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.booleans())
def test_the_robot_is_found_within_2_cm_and_3_degrees(world, seed, as_in_format_1):
    world.reset(seed)
    if as_in_format_1:
        world.data.qpos[3:8] = -1.5, 0.7, -1.15, 1.5, 0
    x, y, yaw = find_robot(Overhead.of(world.read("overhead_depth")))
    true = world.robot_pose
    assert math.dist((x, y), true[:2]) < 0.02
    assert abs(math.remainder(yaw - true.yaw, math.tau)) < math.radians(3)


@pytest.mark.parametrize(("ahead", "left"), [(0.44, 0), (0.7, 0.3), (1.3, -0.4)])
@pytest.mark.parametrize(
    "camera", [((0, 0, 4), (1, 0, 0, 0)), ((0, -0.8, 3), (0.99, 0.13, 0, 0.05))]
)
def test_a_row_is_a_distance_and_a_column_a_bearing_wherever_the_camera_hangs(
    world, camera, ahead, left
):
    lens, robot = world.model.camera("overhead"), Pose2D(-0.5, -0.4, 0.8)
    usual = lens.pos.copy(), lens.quat.copy()
    block = complex(*robot[:2]) + complex(ahead, left) * np.exp(1j * robot.yaw)
    world.reset(1)
    world.place(robot, Pose2D(block.real, block.imag, 0))
    lens.pos, lens.quat = camera[0], np.divide(camera[1], np.linalg.norm(camera[1]))
    snapshot = observe(world)
    lens.pos, lens.quat = usual
    red, green = np.moveaxis(ENCODER.encode(snapshot)[..., :2].astype(int), 2, 0)
    redness = np.where(green < 100, red - green, 0)
    expected = 48 * (1.64 - ahead) / 1.32 - 0.5, 24 * (1 - left / ahead * 1.64 / 1.1) - 0.5
    row, column = np.unravel_index(redness.argmax(), red.shape)
    assert abs(row - expected[0]) < 1.2 and abs(column - expected[1]) < 2.2  # 3 cm and 3°


def test_an_empty_arena_or_an_arm_that_is_not_stowed_is_no_robot(world):
    for x, arm in [(3.5, None), (0, (0, -0.3, 1.4, 0.5, 0))]:
        world.reset(0)
        if arm:
            world.data.qpos[3:8] = arm
        world.place(Pose2D(x, 0, 0), Pose2D(0.5, 0.5, 0))
        with pytest.raises(UnderstudyError, match="shows no robot"):
            ENCODER.encode(observe(world))


def test_a_stool_and_a_cupboard_are_not_taken_for_the_robot(world):
    world.reset(0)
    world.place(Pose2D(0.3, 0.2, 2), Pose2D(0, -0.5, 0))
    reading = world.read("overhead_depth")
    metres, (rows, columns) = decode.depth(reading.message), np.indices((240, 320))
    metres[np.hypot(rows - 60, columns - 40) < 14] = 3.55
    metres[150:220, 260:300] = 3.6
    cluttered = replace(reading, message=sensors.depth_image(reading.message.header, metres))
    assert find_robot(Overhead.of(cluttered)) == pytest.approx((0.3, 0.2, 2), abs=0.04)


def test_a_camera_that_cannot_serve_is_told_why(world):
    world.reset(0)
    reading = world.read("overhead_depth")
    blind = sensors.depth_image(reading.message.header, np.full((240, 320), np.nan))
    bent = replace(reading.info, D=np.array([-0.3, 0.1, 0, 0, 0]), distortion_model="plumb_bob")
    for faulty, cause in [
        (replace(reading, message=blind), "too few valid pixels"),
        (replace(reading, info=bent), "rectify"),
        (world.read("depth"), "straight down"),
    ]:
        with pytest.raises(UnderstudyError, match=cause):
            Overhead.of(faulty)
