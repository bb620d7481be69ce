"""Waypoints in the in-process simulator, which `collect`, `evaluate` and `dagger` share."""

import json
import math

import pytest

from support.data_commands import understudy
from understudy import Policy
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.perception.attitude import pose2d
from understudy.perception.goals import to_base
from understudy.sim.simulation import Setup, Simulation

THERE_AND_BACK = [[0.7, 0], [0, 0]]


class Shuttle(Policy):
    """Drives forwards or backwards to the goal."""

    def act(self, observation):
        return math.copysign(0.25, observation["goal"][0]), 0


def simulation(**task):
    settings = load_settings("navigate", changes={"task": task})
    return Simulation(Setup(settings, f"{__name__}:Shuttle"))


def test_each_run_visits_the_waypoints_in_order_and_ends_at_the_last():
    shuttle = simulation(goal={"waypoints": THERE_AND_BACK})
    for seed in (0, 1):
        steps = []
        shuttle.reset(seed)
        assert shuttle.run("run", steps.append).success
        poses = [pose2d(step.snapshot["odometry"].message) for step in steps]
        ahead = [to_base(poses[0])[0] @ (x, y, 0, 1) for x, y, _ in poses]
        assert 0.4 <= max(ahead) < 0.5 and 0.25 < ahead[-1] <= 0.3


def test_a_frame_that_the_simulator_lacks_is_refused_by_name(tmp_path):
    task, goal = tmp_path / "tour.yaml", {"waypoints": THERE_AND_BACK, "frame": "map"}
    task.write_text(json.dumps({"extends": "navigate", "goal": goal}))
    ran = understudy("evaluate", "expert", "--task", task, "--episodes", 1, "--jobs", 1)
    assert ran.code == 1 and "no frame 'map', only odom and base_link" in ran.err


def test_a_run_that_would_wait_for_a_goal_for_ever_is_refused():
    waiting = simulation(navigation={"goals": "clicked"})
    waiting.reset(0)
    with pytest.raises(UnderstudyError, match="only under roslaunch"):
        waiting.run("run")
