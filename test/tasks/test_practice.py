"""The expert practises in physics of its own, which must stay true to the simulator's."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from understudy.perception.lane.outlook import outlook_size
from understudy.policies.network import Network
from understudy.robots.state import Pose2D
from understudy.sim.caster import fields
from understudy.sim.caster.chassis import Chassis
from understudy.sim.caster.model import TIMESTEP
from understudy.tasks.stepfield.expert import NETWORK

SCRIPTS = Path(__file__).parents[2] / "scripts" / "stepfield_expert"


@pytest.fixture(scope="module")
def practice():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        return importlib.import_module("practice")


def test_a_step_in_practice_ends_within_centimetres_of_mujocos(practice):
    random, chassis, cases = np.random.default_rng(0), Chassis(*practice.COURSE), []
    for twist in np.tile(practice.TWISTS, (12, 1)):
        heights = fields.random_course(random, fields.LEVELS["standard"])
        chassis.lay(heights)
        chassis.place(Pose2D(*random.uniform((-0.4, -0.2, -0.3), (2, 0.2, 0.3))))
        chassis.drive(0, 0, 100)
        before = np.pad(chassis.data.qpos, (0, 7))
        chassis.drive(*twist[:2], round(twist[2] / TIMESTEP))
        chassis.drive(0, 0, round(practice.TASK.settle / TIMESTEP))
        cases.append((heights, before, twist, chassis.data.qpos.copy()))
    heights, states, twists, after = (np.float32(part) for part in zip(*cases))
    practice.Physics().move(heights, states, twists, practice.TASK.settle, 1)
    errors = abs(practice.stances(states) - practice.stances(after))
    assert (np.median(errors, axis=0) < [0.01] * 3 + [0.035] * 3).all()
    assert np.percentile(np.linalg.norm(errors[:, :3], axis=1), 80) < 0.04


def test_the_expert_crosses_many_of_its_practice_courses(practice):
    robots, network, firsts = practice.Practice(40, 0), Network(NETWORK), np.zeros(40)
    while not firsts.all():
        seen = robots.look()
        assert seen.shape == (40, outlook_size(len(practice.TWISTS)))
        ends = robots.step(np.array([network.scores(each).argmax() for each in seen])).ends
        firsts = np.where(firsts, firsts, ends)
    # The physics is chaotic, so each CPU draws its own sample, of about three in four.
    assert (firsts > 0).mean() > 0.4
