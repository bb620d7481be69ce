"""The map clone's tests. test_networks.py runs them, apart from any that load MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest

from support.episodes import ACTIONS, SETTINGS, make_steps, write_episode
from support.training import Listener
from understudy.config.task import Watch
from understudy.encoders import encoder_for
from understudy.errors import UnderstudyError
from understudy.policies.model import load_model
from understudy.tasks.stepfield.training.learner import MapLearner
from understudy.training.costs import soft_labels
from understudy.training.examples import Demonstrations, read_examples
from understudy.training.learner import Job

SIZE = (24, 32)


def demonstrations(folder, runs, **fields):
    for number, steps in enumerate(runs):
        write_episode(folder, f"run{number}", steps, **fields)
    return Demonstrations.find([folder], Listener())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("map")
    source = demonstrations(folder, [make_steps(f"run{n}", size=SIZE) for n in range(3)])
    return load_model(MapLearner(epochs=40).train(Job(source, folder / "map.onnx", Listener())))


def test_the_clone_repeats_its_demonstrations_from_its_file(model):
    policy = model.policy(Watch(loops=False))
    chosen = [policy.choose(step.snapshot).action for step in make_steps(size=SIZE)[:-1]]
    assert tuple(chosen) == ACTIONS
    assert model.card.training.validation.accuracy == 1
    assert model.streams == ("range", "imu", "odometry")


def test_the_clone_treats_left_and_right_alike(model):
    encoder = encoder_for(SETTINGS.inputs["map"], SETTINGS)
    for step in make_steps(size=SIZE):
        seen = encoder.encode(step.snapshot)
        mirrored = model.predictor.scores(encoder.mirror(seen[np.newaxis])[0])[SETTINGS.task.twins]
        assert model.predictor.scores(seen) == pytest.approx(mirrored, abs=1e-5)


def test_a_demonstrators_scores_are_learnt_and_without_usable_ones_its_choice(tmp_path):
    def scored(step, scores):
        (proposal,) = step.proposals
        choice = replace(proposal.choice, scores=scores)
        return replace(step, proposals=(replace(proposal, choice=choice),))

    steps = make_steps("run0", size=SIZE)
    steps[:3] = map(scored, steps, [(3, 1, 0, 0, 0, 0, 0, 0), (0,) * 8, (2, -1, 0, 0, 0, 0, 0, 0)])
    soft = soft_labels(read_examples(demonstrations(tmp_path, [steps]), {}, Listener()))
    assert soft[0].tolist() == [0.75, 0.25, 0, 0, 0, 0, 0, 0]
    assert soft[1:].argmax(axis=1).tolist() == [3, 0, 5] and (soft[1:].max(axis=1) == 1).all()


def test_a_robot_without_odometry_is_refused_by_name(tmp_path):
    source = demonstrations(tmp_path, [make_steps("run0", size=SIZE)])
    streams = {name: each for name, each in SETTINGS.robot.streams.items() if name != "odometry"}
    robot = SETTINGS.robot.model_copy(update={"streams": streams})
    source = replace(source, settings=SETTINGS.model_copy(update={"robot": robot}))
    with pytest.raises(UnderstudyError, match="a robot with odometry"):
        MapLearner().inputs(source)
