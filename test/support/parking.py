"""A continuous task with a simulator and an expert, and a learner, as a plug-in would add them."""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from understudy.control.task import Task
from understudy.messages import Reading, Termination, header
from understudy.policies.network import seal
from understudy.policies.policy import Policy
from understudy.sim.sensors import odometry
from understudy.state import Pose2D, RobotState
from understudy.training.cards import card_for
from understudy.training.inputs import read_for_training, vector_inputs
from understudy.training.learner import Learner, LearnerOptions

PARKING = """
plugins: [support.parking:Parking]
name: parking
skill: parking
step_limit: 40
action_space:
  type: twist
  rate: 10
  axes: {linear: {min: -0.5, max: 0.5}, angular: {min: -1, max: 1}}
robot:
  name: cart
  streams: {odometry: {kind: odometry, topic: /odom}}
  base: {twist: /cmd_vel}
"""


class Line:
    """A cart on the x axis."""

    def __init__(self):
        self._x, self._time = 0.0, 1.0

    def reset(self, seed, difficult=False):
        self._x = random.Random(seed).uniform(-1.2, -1)

    def advance(self, command, seconds):
        self._x += command.linear * seconds
        self._time += seconds

    def state(self):
        return RobotState(self._time, Pose2D(self._x, 0, 0))

    def read(self, stream):
        return Reading(odometry(header(self._time, "odom"), "base_link", self.state().pose))

    def judge(self):
        return Termination()

    def rewind(self):
        self._time = 1.0

    def halt(self):
        """It has no inertia, holds nothing, and is never stuck."""

    close = intervene = halt


class ToOrigin(Policy):
    def act(self, observation):
        return -0.3 * observation["odometry"][0], 0


class Parking(Task):
    name = "parking"

    def expert(self):
        return ToOrigin(self.settings)

    def world(self, perturbed=False):
        return Line()


class LinearOptions(LearnerOptions):
    gain: float = 1


class Linear(Learner):
    """Least squares on one vector."""

    name = "least_squares"
    Options = LinearOptions

    def train(self, job):
        inputs = vector_inputs(job.source, self.options.input, self.name)
        examples = read_for_training(job.source, inputs, self.options.mirror, job.reporter)
        (values,) = examples.inputs.values()
        weights = self.options.gain * np.linalg.lstsq(values, examples.labels, rcond=None)[0]
        graph = helper.make_graph(
            [helper.make_node("MatMul", ["values", "weights"], ["scores"])],
            self.name,
            [helper.make_tensor_value_info("values", TensorProto.FLOAT, [1, len(weights)])],
            [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 2])],
            [numpy_helper.from_array(weights, "weights")],
        )
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
        return job.save(seal(model.SerializeToString(), card_for(self.name, examples)))
