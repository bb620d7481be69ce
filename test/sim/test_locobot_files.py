"""Each LoCoBot's file, on its simulated robot."""

import itertools

import numpy as np
import pytest

from support.locobots import LOCOBOTS
from support.pick import Arena
from understudy.perception.points import points
from understudy.robots.locobot.arm import pose_of
from understudy.robots.locobot.options import arm_of
from understudy.sim.in_process import SimEnvironment
from understudy.state import Command, Pose2D
from understudy.tasks.pick.reset import Move
from understudy.tasks.pick.sim.robot_model import BASE_RADIUS, FINGERS

CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
SLEEP = (0, -1.3, 1.55, 0.5, 0)


@pytest.fixture(scope="module", params=LOCOBOTS)
def arena(request):
    arena = Arena("pick", request.param)
    arena.arm = arm_of(arena.settings.robot)
    yield arena
    arena.world.close()


def run(world, seconds, command=None):
    for tick in range(round(seconds / 0.02)):
        world.advance(command if command and not tick else Command(), 0.02)


def arm_corners(world):
    """Return the corners of the arm's boxes, in the arena."""
    model, data = world.model, world.data
    robot = model.body_rootid[model.geom_bodyid] == model.body("base_link").id
    touching = robot & (model.geom_contype > 0) & (model.geom_bodyid != model.body("base_link").id)
    return np.vstack(
        [
            data.geom_xpos[g] + (CORNERS * model.geom_size[g]) @ data.geom_xmat[g].reshape(3, 3).T
            for g in np.flatnonzero(touching)
        ]
    )


def test_the_model_agrees_with_the_kinematics(arena):
    arena.reset(0, block=(-0.5, 0, 0))
    world, arm = arena.world, arena.arm
    run(world, 3, Command(arm=arm.angles(arm.linkage.reach(0.4, 0.1, 0.1, yaw=0.6))))
    link = world.data.body("gripper_link")
    forward, across, _ = link.xmat.reshape(3, 3).T
    true = arm.pose(world.data.qpos[3 : 3 + len(arm.arm_joints)])
    assert link.xpos + forward * FINGERS == pytest.approx(arm.linkage.fingertips(true), abs=0.001)
    assert np.arctan2(across[1], across[0]) == pytest.approx(0.6 + np.pi / 2, abs=0.03)


def test_the_arm_stows_from_its_makers_sleep_pose_over_the_base_and_out_of_view(arena):
    arena.reset(0, block=(-0.5, 0, 0))
    world, arm = arena.world, arena.arm
    run(world, 3, Command(arm=arm.angles(SLEEP), head=(0.3, 0)))
    assert arena.do(Move.STOW.by()).completed
    assert pose_of(world.state(), arm) == pytest.approx(arm.stowed, abs=0.04)
    corners = arm_corners(world)
    overhang = 0.02 if len(arm.arm_joints) == 6 else 0
    assert np.hypot(*corners[:, :2].T).max() < BASE_RADIUS + overhang
    assert corners[:, 2].min() > 0.115
    assert np.nanmin(points(world.read("depth"))[..., 0]) > 0.25


def test_a_loaded_arm_sags_afresh_at_every_halt(arena):
    arena.reset(0, block=(-0.5, 0, 0))
    world, heights = arena.world, []
    run(world, 3, Command(arm=arena.arm.angles((0, 0.3, -0.3, 0, 0))))
    for _ in range(3):
        heights.append(world.data.body("gripper_link").xpos[2])
        world.halt()
        run(world, 0.6)
    assert max(np.diff(heights)) < -0.01


def test_it_picks_the_block_up_sets_it_down_and_picks_it_up_again(arena):
    arena.reset(1, block=(0.6, 0.1, 0.3))
    assert arena.episode()[0].success and arena.world.block_lifted
    assert arena.do(Move.DROP.by(0.43, 0, 0)).completed and not arena.world.block_lifted
    assert arena.episode()[0].success and arena.world.block_lifted


@pytest.mark.parametrize("height", [0.06, 0.25])
def test_a_block_that_slips_and_falls_out_of_sight_is_a_failure(arena, height):
    arena.reset(0, block=(0.43, 0, 0))
    world = arena.world

    def slip():
        if world.block_position[2] > height:
            world.place(world.robot_pose, Pose2D(-0.5, 0, 0))

    arena.environment = SimEnvironment(world, arena.task, "expert", {}, on_tick=slip)
    result = arena.do("grasp")
    assert world.block_position[0] < 0
    assert result.holding == (arena.arm.name == "arm"), "only PyRobot's gripper is deceived"
    assert arena.task.judge(arena.observe(), result).outcome == "failure"
