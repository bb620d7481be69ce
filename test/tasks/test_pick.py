import math
from dataclasses import replace

import numpy as np
import pytest

from support.pick import Arena
from understudy.config import load_settings
from understudy.config.loading import revise
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Choice, StepId
from understudy.robots.locobot.arm import pose_of
from understudy.robots.locobot.options import Arm
from understudy.state import Command, Pose2D
from understudy.tasks.pick import reset
from understudy.tasks.pick.task import PickTask

OUTSIDE = (1.5, 1.5, 0)


@pytest.fixture(scope="module")
def arenas():
    arenas = {task: Arena(task) for task in ("pick", "pick_forward")}
    yield arenas
    for arena in arenas.values():
        arena.world.close()


@pytest.fixture
def arena(arenas):
    return arenas["pick"]


class Forgetful:
    """The expert with no memory, as a clone is."""

    def __init__(self, task):
        self.task = task

    def choose(self, snapshot):
        return self.task.expert().choose(snapshot)


def is_ready(world):
    state = world.state()
    stowed = pose_of(state, Arm()) == pytest.approx(Arm().stowed, abs=0.09)
    return stowed and state.gripper == "open"


def start(arena, choice, until):
    """Leave an action halfway, as a crash would."""
    world = arena.world
    motion = arena.task.motion(choice, arena.observe(), world.state())
    world.advance(next(motion), 0.02)
    while not until(world.state()):
        world.advance(motion.send(world.state()), 0.02)
    world.halt()


@pytest.mark.parametrize("task", ["pick", "pick_forward"])
@pytest.mark.parametrize("seed", range(4))
def test_the_expert_lifts_the_block_and_knows_it(arenas, task, seed):
    arena = arenas[task]
    arena.reset(seed, difficult=seed == 3)
    result, _ = arena.episode()
    assert result.success and arena.world.block_lifted
    assert task == "pick" or 2 <= result.steps - 1 <= 4


@pytest.mark.parametrize(
    ("block", "action"),
    [
        ((0.7, 0.3), "turn_left"),
        ((0.7, -0.3), "turn_right"),
        ((0.8, 0.1), "forward"),
        ((0.55, 0), "small_forward"),
        ((0.4, -0.05), "grasp"),
        ((-0.5, 0), "turn_left"),
    ],
)
def test_the_expert_follows_algorithm_1(arena, block, action):
    arena.reset(0, block=(*block, 0))
    assert arena.task.expert().choose(arena.observe()).action == action


@pytest.mark.parametrize(
    "block", [(0.325, 0, 0.7), (0.34, 0.1, 0), (0.49, 0, 0.3), (0.46, -0.13, 1)]
)
def test_a_grasp_a_step_early_or_late_still_lifts_the_block(arena, block):
    arena.reset(1, block=block)
    assert arena.do("grasp").completed and arena.world.block_lifted


@pytest.mark.parametrize(
    ("robot", "block"), [((0, 0, 0), (-0.1, 0.22, 0)), ((-0.7, -0.7, 0), (0.7, 0.7, 0))]
)
def test_a_block_too_near_or_too_far_to_see_is_found_without_memory(arena, robot, block):
    arena.reset(0, robot=robot, block=block, policy=Forgetful(arena.task))
    assert arena.episode()[0].success


def test_after_a_fruitless_turn_the_expert_moves_elsewhere_even_with_no_open_floor(arena):
    cramped = revise(arena.settings, changes={"task": {"pick": {"open_floor": 5}}})
    arena.reset(0, block=(-0.25, 0, 0), policy=PickTask(cramped).expert())
    result, steps = arena.episode()
    assert [step.action for step in steps[:22]] == ["turn_left"] * 21 + ["forward"]
    assert result.success


@pytest.mark.parametrize(
    ("x", "error", "note"),
    [(0.6, 0, "within reach"), (-0.5, 0, "within reach"), (0.42, 0.2, "missed")],
)
def test_a_failed_grasp_ends_the_episode_with_the_arm_ready(arena, x, error, note):
    arena.reset(0, block=(x, 0, 0))
    arena.world.error = error
    result = arena.do("grasp")
    assert note in result.note and is_ready(arena.world) and not arena.world.block_lifted
    assert arena.task.judge(arena.observe(), result).outcome == "failure"


def test_a_reset_fetches_a_block_that_slipped_while_the_gripper_says_holding(arenas):
    arena = arenas["pick_forward"]
    arena.reset(0, block=(0.42, 0, 0))
    assert arena.do("grasp").holding
    arena.world.place(arena.world.robot_pose, Pose2D(-0.5, 0.3, 0))
    arena.reset_by_robot(1)
    assert arena.episode()[0].success


def test_a_head_that_looks_far_down_is_raised_to_see_the_block_in_the_gripper(arena):
    arena.reset(0, block=(0.42, 0, 0))
    for _ in range(50):
        arena.world.advance(Command(head=(0, 0.9)), 0.02)
    assert arena.episode()[0].success


def test_a_jammed_gripper_is_no_success_while_the_block_is_on_the_floor(arena):
    arena.reset(0, block=(0.42, 0, 0))
    jam = ActionResult(StepId(), "grasp", completed=True, holding=True)
    assert arena.task.judge(arena.observe(), jam).outcome == "failure"
    assert not arena.task.judge(arena.observe(), replace(jam, action="forward")).outcome


@pytest.mark.parametrize("task", ["pick", "pick_forward"])
def test_episodes_follow_one_another_with_no_help_despite_misses(arenas, task):
    arena, places = arenas[task], []
    arena.reset(7)
    for number, error in enumerate([0, 0.2, 0, -0.1, 0]):
        arena.world.error = 0
        arena.reset_by_robot(number, first=number == 0)
        assert is_ready(arena.world) and not arena.world.block_lifted
        places.append((*arena.world.robot_pose[:2], *arena.world.block_position[:2]))
        arena.world.error = error
        result, _ = arena.episode()
        assert result.success == arena.world.block_lifted == (error == 0)
        assert task == "pick" or 2 <= result.steps - 1 <= 4
    assert np.abs(places).max() < 0.75
    assert task == "pick_forward" or np.ptp(places, axis=0).min() > 0.2


@pytest.mark.parametrize(
    ("robot", "about"), [((0.68, 0, 0), 3), ((-0.68, 0, 0), 0), ((0, 0.7, 0.2), -1)]
)
def test_the_forward_reset_moves_away_from_a_wall_ahead_behind_or_beside(arenas, robot, about):
    arena = arenas["pick_forward"]
    x, y, yaw = robot
    arena.reset(
        0,
        robot=(x, y, yaw + about),
        block=(x + 0.42 * math.cos(yaw + about), y + 0.42 * math.sin(yaw + about), 0),
    )
    assert arena.do("grasp").holding
    arena.do(reset.Move.TURN.by(-about))
    arena.reset_by_robot(1)
    assert np.abs([*arena.world.robot_pose[:2], *arena.world.block_position[:2]]).max() < 0.73
    assert arena.episode()[0].success


@pytest.mark.parametrize("gripper", ["closing", "holding"])
def test_a_run_that_died_in_mid_grasp_resumes(arena, gripper):
    arena.reset(0, block=(0.42, 0, 0))
    start(arena, reset.Move.GRASP.by(0.42, 0, 0), until=lambda state: state.gripper == gripper)
    for _ in range(50):
        arena.world.advance(Command(head=(0.5, 0.1)), 0.02)
    arena.reset_by_robot(0, first=True)
    assert is_ready(arena.world) and not arena.world.block_lifted
    assert arena.world.state().joints["head_tilt_joint"] == pytest.approx(0.7, abs=0.01)
    assert arena.episode()[0].success


@pytest.mark.parametrize("task", ["pick", "pick_forward"])
def test_a_first_reset_leaves_an_episode_that_is_set_up_alone(arenas, task):
    arena = arenas[task]
    arena.reset(4)
    before = arena.world.robot_pose
    arena.reset_by_robot(0, first=True)
    assert math.dist(arena.world.robot_pose, before) < 0.001


def test_a_lost_block_stops_the_reset(arena, monkeypatch):
    monkeypatch.setattr(reset, "SEARCH_STEPS", 30)
    arena.reset(0, block=OUTSIDE)
    with pytest.raises(UnderstudyError, match="the block is lost"):
        arena.reset_by_robot(0)


def test_an_arm_that_always_misses_stops_the_reset(arena):
    arena.reset(0, block=(0.42, 0, 0))
    arena.world.error = 0.3
    with pytest.raises(UnderstudyError, match="missed 5 times"):
        arena.reset_by_robot(0)


@pytest.mark.parametrize(
    "choice",
    [Choice("jump"), reset.Move.TURN.by(), reset.Move.DRIVE.by(math.nan), reset.Move.DROP.by(0.4)],
)
def test_a_malformed_action_is_refused(arena, choice):
    arena.reset(0)
    assert "unknown action" in arena.do(choice).stop


@pytest.mark.parametrize(
    ("changes", "need"),
    [
        ({"robot": {"arm": None}}, "arm"),
        ({"task": {"views": {"first": {"depth": None}}}}, "depth"),
        ({"task": {"actions": {"backward": None}}}, "backward"),
        ({"task": {"actions": {"turn_left": {"angular": -0.5}}}}, "turn_left"),
    ],
)
def test_a_task_that_cannot_be_done_says_what_it_needs(changes, need):
    with pytest.raises(UnderstudyError, match=f"needs .*{need}"):
        PickTask(load_settings("pick", changes=changes))
