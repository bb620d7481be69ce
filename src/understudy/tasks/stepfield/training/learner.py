"""`--model map`: a small network on the elevation map and the robot's recent history."""

from __future__ import annotations

from typing import TYPE_CHECKING

from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.encoders import Encoder
from understudy.errors import UnderstudyError
from understudy.policies.card import Scale
from understudy.training.examples import Demonstrations
from understudy.training.networks.learners import NetworkLearner
from understudy.training.networks.recipe import Recipe

if TYPE_CHECKING:
    from understudy.training.networks.net import Trunk


class MapLearner(NetworkLearner):
    """It learns the demonstrator's scores, so that a toss-up is not learnt as a rule."""

    name = "map"
    standardises = hidden_layer = False

    def inputs(self, source: Demonstrations) -> dict[str, Input]:
        settings = source.settings
        if set(self.options.input) - {"map"}:
            raise UnderstudyError("--model map reads only the map; --model mlp takes any --input")
        if "map" not in settings.inputs:
            raise UnderstudyError(
                "--model map needs a task with named actions and a `terrain` section, and a robot "
                f"with odometry; these are {settings.task.name} and {settings.robot.name}"
            )
        return {"map": settings.inputs["map"]}

    def recipe(self, settings: Settings) -> Recipe:
        return Recipe(
            epochs=40,
            batch=128,
            peak_rate=1e-2,
            weight_decay=0.3,
            held_out=0.05,
            soft_labels=True,
            both_ways=True,
        )

    def trunk(self, encoder: Encoder, scale: Scale | None) -> Trunk:
        from understudy.tasks.stepfield.training.net import MapTrunk

        return MapTrunk(encoder.shape[0])
