"""A goal, or waypoints in order, as the readings of the `goal` stream."""

from __future__ import annotations

from collections import deque
from typing import Iterable, Sequence

import numpy as np

from understudy.messages import Reading, header
from understudy.perception.goals import goal_message, is_within


class Route:
    """The places that are still to be reached. The last stays when it has been reached."""

    def __init__(self, frame: str, places: Iterable[Sequence[float]], tolerance: float) -> None:
        """Each place is an x, y and z."""
        self.frame = frame
        self._places, self._tolerance = deque(places), tolerance

    def in_frame(self, frame: str, transform: np.ndarray) -> Route:
        """Return this route in another frame, given the 4×4 transform to that."""
        places = ((transform[:3] @ (*place, 1)).tolist() for place in self._places)
        return Route(frame, places, self._tolerance)

    def reading(self, now: float, to_base: np.ndarray) -> Reading:
        """Return the next place, given the 4×4 transform from the route's frame to the base."""
        while True:
            x, y = self._places[0][:2]
            reading = Reading(goal_message(header(now, self.frame), x, y), to_base)
            if len(self._places) == 1 or not is_within(reading, self._tolerance):
                return reading
            self._places.popleft()
