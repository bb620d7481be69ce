import importlib.util
import runpy

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from understudy.errors import UnderstudyError
from understudy.messages import StopCause
from understudy.sim.environment import SHIPPED, Environment
from understudy.sim.simulation import Setup, Simulation
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_environment_passes_gymnasiums_checks(name):
    with gymnasium.make(f"understudy/{name}-v0", render_mode="rgb_array") as environment:
        check_env(environment.unwrapped, skip_close_check=True, skip_render_check=True)
        observation, _ = environment.reset(seed=0)
        assert environment.render().shape == (360, 640, 3)
    if name == "Stepfield":
        assert observation.shape == (len(FEATURE_NAMES),)
    else:
        assert observation.shape[2:] == (3,)


def test_an_episode_ends_as_it_does_in_the_loop():
    with Environment("stepfield", changes={"task": {"step_limit": 45}}) as environment:
        simulation = Simulation(Setup(environment.settings, "forward"))
        results = []
        for seed in range(3):
            simulation.reset(seed)
            steps = []
            result = simulation.run("loop", steps.append)
            environment.reset(seed=seed)
            rewards, terminated, truncated = [], False, False
            while not (terminated or truncated):
                _, reward, terminated, truncated, info = environment.step(0)
                rewards.append(reward)
            assert (info["outcome"], info["interventions"]) == (
                result.outcome,
                result.interventions,
            )
            assert len(rewards) == sum(step.result is not None for step in steps)
            assert info["is_success"] == result.success
            assert sum(rewards) == (result.outcome == "success") - result.interventions
            assert truncated == (result.outcome == "step_limit")
            results.append(result)
        simulation.world.close()
    assert any(result.interventions for result in results)


def test_an_action_out_of_range_is_refused():
    with Environment("stepfield") as environment:
        environment.reset(seed=0)
        with pytest.raises(UnderstudyError, match="unknown action '-1'"):
            environment.step(-1)


def test_a_grasp_that_a_stop_cuts_short_ends_the_episode_as_in_the_loop():
    with Environment("pick") as environment:
        loop = environment._loop
        loop._on_tick = lambda: loop._executor.trip("the bumper is pressed", StopCause.HAZARD)
        _, reward, terminated, _, info = environment.step(environment.actions.index("grasp"))
    assert (terminated, reward, info["outcome"]) == (True, -1, "failure")


def test_a_machine_without_osmesa_is_told_what_to_install(monkeypatch):
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    with pytest.raises(UnderstudyError, match="apt install libosmesa6"):
        runpy.run_path(importlib.util.find_spec("understudy.sim.mujoco").origin)


def test_a_reading_that_gives_no_observation_is_an_intervention_and_not_an_error(monkeypatch):
    env = Environment("stepfield", changes={"task": {"step_limit": 5}})
    env.reset(seed=0)
    encode = TerrainEncoder.encode

    def sometimes_falling(encoder, snapshot):
        if snapshot.id.step in (1, 5):
            raise UnderstudyError("upside down")
        return encode(encoder, snapshot)

    monkeypatch.setattr(TerrainEncoder, "encode", sometimes_falling)
    assert env.step(0)[1:3] == (-1, False)
    last, reward, *_ = env.step(0)
    observation, _, _, truncated, info = env.step(0)
    assert (reward, truncated, info["interventions"]) == (0, True, 1)
    assert (observation == last).all()


def test_the_robot_varies_by_seed_only_if_asked():
    envs = Environment("stepfield"), Environment("stepfield", vary=True)
    nominal, varied = (env.world.chassis.model.body_mass.sum() for env in envs)
    assert nominal == pytest.approx(39) and varied != pytest.approx(39)
