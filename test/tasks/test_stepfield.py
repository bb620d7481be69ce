import math
from dataclasses import replace

import numpy as np
import pytest

from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId, header
from understudy.robots.state import Command, Pose2D
from understudy.sim import sensors
from understudy.sim.simulation import Setup, Simulation
from understudy.tasks.registry import skill_for
from understudy.tasks.stepfield.survey import Survey

SETTINGS = load_settings("stepfield", changes={"task": {"step_limit": 45}})


@pytest.fixture(scope="module")
def simulation():
    simulation = Simulation(Setup(SETTINGS, "expert"))
    yield simulation
    simulation.world.close()


def look(world, step=0):
    readings = {name: world.read(name) for name in ("range", "imu", "odometry")}
    return Snapshot(StepId("run", step), 0, readings, "forward" if step else "")


def stage(simulation, heights, pose):
    simulation.stage(0)
    simulation.world.chassis.lay(heights)
    simulation.world.chassis.place(pose)
    simulation.world.advance(Command(), 0.4)


def test_the_survey_follows_the_robot_where_odometry_slips(simulation):
    simulation.stage(2)
    world, survey = simulation.world, Survey(SETTINGS)
    start = np.array([*world.chassis.pose[:2], 0])
    for step in range(16):
        relief = survey.update(look(world, step))
        truth, odometry = world.chassis.pose - start, world.state().pose
        assert survey.pose == pytest.approx(truth, abs=0.05)
        world.advance(Command(0.15), 1.0)
        world.advance(Command(), 0.3)
    assert math.dist(odometry[:2], truth[:2]) > 0.15
    assert np.add(relief.walls, start[1]) == pytest.approx([-0.495, 0.495], abs=0.04)


def test_the_survey_finds_the_lane_though_the_robot_is_askew_and_the_imu_jolted(simulation):
    stage(simulation, np.zeros((22, 11)), Pose2D(0.5, 0, 0.5))
    snapshot, survey = look(simulation.world), Survey(SETTINGS)
    jolt = replace(snapshot["imu"], message=sensors.accelerometer(header(1, "imu"), [1.5, 1, 9.8]))
    relief = survey.update(replace(snapshot, readings={**snapshot.readings, "imu": jolt}))
    assert survey.pose[2] == pytest.approx(0.5, abs=0.03)
    assert np.ptp(np.percentile(relief.heights, [5, 95])) < 0.03


@pytest.mark.parametrize("side", [1, -1])
def test_the_expert_goes_round_posts_that_would_stop_it(simulation, side):
    heights = np.zeros((22, 11))
    heights[3:6, 5 + side : 5 + 3 * side : side] = 0.36
    stage(simulation, heights, Pose2D(-0.85, 0, 0))
    path = []
    ending = simulation.run("round", lambda step: path.append(simulation.world.chassis.pose))
    assert ending.success
    assert all(side * pose.y < -0.15 for pose in path if 0.2 < pose.x < 0.6)


def test_the_expert_only_drives_forward_on_a_bare_floor_and_starts_each_run_afresh(simulation):
    runs = [], []
    for steps in runs:
        stage(simulation, np.zeros((22, 11)), Pose2D(1.5, 0, 0))
        assert simulation.run("bare", steps.append).success
    assert {step.action for step in runs[0][:-1]} == {"forward"}
    assert [step.proposals for step in runs[0]] == [step.proposals for step in runs[1]]


def test_the_expert_refuses_a_blind_frame(simulation):
    snapshot = look(simulation.world)
    nothing = sensors.depth_image(header(1, "range"), np.full((124, 160), np.nan))
    readings = {**snapshot.readings, "range": replace(snapshot["range"], message=nothing)}
    with pytest.raises(UnderstudyError, match="valid"):
        skill_for(SETTINGS).expert().choose(replace(snapshot, readings=readings))


def test_the_expert_refuses_actions_that_it_has_no_forecast_for():
    settings = load_settings("stepfield", changes={"task": {"actions": {"dash": {"linear": 0.3}}}})
    with pytest.raises(UnderstudyError, match="drives with exactly forward, "):
        skill_for(settings).expert()
