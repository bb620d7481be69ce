"""Where the goal lies from the robot."""

from __future__ import annotations

import math

import numpy as np
from pydantic import PositiveFloat

from understudy.config.section import Section
from understudy.encoders.encoder import Encoder
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.goals import goal_offset


class GoalOptions(Section):
    """How far away a goal can be told from a further one."""

    max_distance: PositiveFloat = 2.0
    """Metres. A further goal counts as this far, so none is further than those of training."""


class GoalEncoder(Encoder):
    """The goal's bearing in the base frame, its cosine and sine, and the distance."""

    name = "goal"
    Options = GoalOptions
    options: GoalOptions
    can_be_novel = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (4,)

    @property
    def streams(self) -> tuple[str, ...]:
        return ("goal",)

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        reading = snapshot.readings.get("goal")
        offset = goal_offset(reading) if reading else None
        if offset is None:
            raise UnderstudyError("there is no goal; `train --hindsight` makes goals from odometry")
        bearing = math.atan2(offset[1], offset[0])
        distance = min(math.hypot(*offset), self.options.max_distance)
        return np.array([bearing, math.cos(bearing), math.sin(bearing), distance], self.dtype)

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        return samples * np.array([-1, 1, -1, 1], samples.dtype)
