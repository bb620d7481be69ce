"""What a seed fixes, whoever runs it and whatever they read."""

import math
import socket

import numpy as np
import pytest

from support.episodes import bits
from support.models import NEVER_FAMILIAR, write_vector_network
from understudy.config import load_settings
from understudy.control.task import task_for
from understudy.errors import UnderstudyError
from understudy.evaluation.trials import trials
from understudy.messages import Choice, StepId
from understudy.perception.points import points
from understudy.policies.camera import MAX_SHIFT, MAX_TURN
from understudy.policies.policy import ask_for_help
from understudy.sim.in_process import SimEnvironment
from understudy.sim.mujoco import perturbation
from understudy.sim.registry import world_for
from understudy.sim.simulation import Setup, Simulation
from understudy.sim.workers import Workers


@pytest.fixture(scope="module", params=["stepfield", "pick"])
def simulation(request):
    settings = load_settings(request.param, changes={"task": {"step_limit": 1}})
    simulation = Simulation(Setup(settings, "forward"))
    yield simulation
    simulation.world.close()


def environment_of(simulation, policies=None, lazy=False):
    simulation.reset(3)
    task = task_for(simulation.setup.settings)
    return SimEnvironment(simulation.world, task, "policy", policies or {}, lazy=lazy)


def test_a_seed_gives_the_same_bits_whatever_ran_before(simulation):
    runs = [], []
    for steps in runs:
        simulation.reset(3)
        simulation.run("run", steps.append)
    assert bits(runs[0]) == bits(runs[1])


def test_a_lazy_environment_senses_only_what_is_read_and_the_same_as_ever(simulation, monkeypatch):
    whole = environment_of(simulation).observe(StepId(), "")
    camera = [name for name, reading in whole.readings.items() if reading.info][-1]
    environment, read, sensed = environment_of(simulation, lazy=True), simulation.world.read, []
    monkeypatch.setattr(simulation.world, "read", lambda name: sensed.append(name) or read(name))
    snapshot = environment.observe(StepId(), "")
    assert bits(snapshot[camera]) == bits(whole[camera]) and sensed == [camera]
    environment.act(snapshot, "policy", Choice("forward"))
    with pytest.raises(RuntimeError, match="moved on"):
        snapshot["odometry"]


def test_a_coach_drives_the_step_at_which_the_clone_asks_for_help(simulation):
    class Lost:
        def choose(self, snapshot):
            return ask_for_help("lost")

    expert = task_for(simulation.setup.settings).expert()
    environment = environment_of(simulation, {"policy": Lost(), "expert": expert})
    decision = environment.decide(environment.observe(StepId(), ""))
    assert decision.driver == "expert" and decision.choice.action


def test_a_perturbed_world_differs_in_all_four_ways_and_does_not_tell_tf(simulation):
    settings = simulation.setup.settings
    change, stream = (
        (perturbation.CASTER, "range") if settings.task.course else (perturbation.LOCOBOT, "depth")
    )
    assert change.camera_shift < MAX_SHIFT and change.camera_tilt < MAX_TURN
    worlds = simulation.world, world_for(settings, perturbed=True)
    for world in worlds:
        world.reset(3)
    usual, changed = (getattr(world, "chassis", world).model for world in worlds)
    assert np.allclose(changed.geom_friction, 0.8 * usual.geom_friction)
    assert np.allclose(changed.body_mass, 1.15 * usual.body_mass)

    poses, slopes, roughness = [], [], []
    for world in worlds:
        reading = world.read(stream)
        cloud = points(reading).reshape(-1, 3)
        x, y, z = cloud.T
        floor = cloud[(x > 0.45) & (x < 0.7) & (abs(y) < 0.15) & (z < 0.06)]
        plane = np.column_stack([floor[:, :2], np.ones(len(floor))])
        fit = np.linalg.lstsq(plane, floor[:, 2], rcond=None)[0]
        poses.append(reading.pose)
        slopes.append(math.atan(fit[0]))
        roughness.append(np.std(floor[:, 2] - plane @ fit))
    worlds[1].close()
    assert np.allclose(*poses, atol=1e-3)
    assert slopes[1] - slopes[0] == pytest.approx(change.camera_tilt, abs=0.01)
    assert roughness[1] / roughness[0] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    ("address", "cause"), [("local", "HOST:PORT"), ("127.0.0.1:{}", "cannot join")]
)
def test_a_cluster_that_is_not_there_is_refused_at_once(address, cause):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        workers = Workers(ray=address.format(deaf.getsockname()[1]))
        with pytest.raises(UnderstudyError, match=cause):
            list(trials([Setup(load_settings("stepfield"), "forward")], 0, 1, workers))


def test_a_novelty_pause_is_an_intervention_and_the_run_goes_on(tmp_path):
    brief = load_settings("stepfield", changes={"task": {"step_limit": 3}})
    path = write_vector_network(tmp_path / "m.onnx", brief, novelty=NEVER_FAMILIAR)
    simulation, steps = Simulation(Setup(brief, str(path))), []
    simulation.reset(0)
    result = simulation.run("e", steps.append)
    simulation.world.close()
    assert ([step.action for step in steps], result.interventions) == (["", "", "forward", ""], 1)
    assert "needs help" in steps[1].intervention
