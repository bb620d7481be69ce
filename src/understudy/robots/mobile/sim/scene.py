"""What a task puts round the robot. Metres and radians, in the world frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from understudy.state import Pose2D

WALL_HEIGHT, WALL_THICKNESS = 1.0, 0.1


class Obstacles:
    """Things that stand on the floor and never move."""

    def __init__(self, cylinders: ArrayLike = (), boxes: ArrayLike = ()) -> None:
        self.cylinders = _table(cylinders, ("x", "y", "radius", "height"), sizes=2)
        """N×4: x, y, radius and height."""
        self.boxes = _table(boxes, ("x", "y", "yaw", "length", "width", "height"), sizes=3)
        """N×6: x and y of the middle, yaw, length, width and height."""

    @classmethod
    def room(cls, x: tuple[float, float], y: tuple[float, float]) -> Obstacles:
        """Return four walls round a floor, given as (least, greatest) along each axis."""
        thick, out = WALL_THICKNESS, np.array([-1, 1]) * WALL_THICKNESS / 2
        length, width = x[1] - x[0] + 2 * thick, y[1] - y[0]
        ends = [(end, sum(y) / 2, 0, thick, width, WALL_HEIGHT) for end in x + out]
        sides = [(sum(x) / 2, side, 0, length, thick, WALL_HEIGHT) for side in y + out]
        return cls(boxes=ends + sides)

    def __add__(self, other: Obstacles) -> Obstacles:
        return Obstacles(
            np.vstack([self.cylinders, other.cylinders]), np.vstack([self.boxes, other.boxes])
        )

    def __len__(self) -> int:
        return len(self.cylinders) + len(self.boxes)

    def clearance(self, points: ArrayLike) -> np.ndarray:
        """Return the distance from each of N×2 points to the nearest surface; negative inside."""
        points = np.asarray(points, float).reshape(-1, 2)
        # In batches, so that memory does not grow with points times obstacles.
        batches = np.array_split(points, 1 + len(points) * len(self) // 200_000)
        distances = (np.hstack(self._distances(batch)) for batch in batches)
        return np.concatenate([each.min(axis=1, initial=np.inf) for each in distances])

    def near(self, x: float, y: float, reach: float) -> Obstacles:
        """Return those that come within `reach` of a point."""
        cylinders, boxes = self._distances(np.array([[x, y]]))
        return Obstacles(self.cylinders[cylinders[0] <= reach], self.boxes[boxes[0] <= reach])

    def taller_than(self, height: float) -> Obstacles:
        """Return those that a level beam at this height can meet."""
        cylinders, boxes = self.cylinders, self.boxes
        return Obstacles(cylinders[cylinders[:, 3] > height], boxes[boxes[:, 5] > height])

    def _distances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's signed distance to each cylinder, and to each box."""
        px, py = points[:, :1], points[:, 1:]
        x, y, radius, _ = self.cylinders.T
        to_cylinders = np.hypot(px - x, py - y) - radius
        x, y, yaw, length, width, _ = self.boxes.T
        along = abs((px - x) * np.cos(yaw) + (py - y) * np.sin(yaw)) - length / 2
        across = abs((py - y) * np.cos(yaw) - (px - x) * np.sin(yaw)) - width / 2
        outside = np.hypot(np.maximum(along, 0), np.maximum(across, 0))
        return to_cylinders, outside + np.minimum(np.maximum(along, across), 0)


@dataclass(frozen=True, eq=False)
class Floor:
    """A picture laid on the floor."""

    picture: np.ndarray
    """H×W×3 RGB bytes. As in a map, row 0 is at the greatest y."""
    x: tuple[float, float]
    y: tuple[float, float]
    """Where its edges lie, as (least, greatest)."""


@dataclass(frozen=True, eq=False)
class Scene:
    """One episode's surroundings. The walls' colours and the light come from its seed."""

    start: Pose2D
    obstacles: Obstacles = field(default_factory=Obstacles)
    floor: Floor | None = None
    """By default it too comes from the seed."""


def _table(rows: ArrayLike, columns: tuple[str, ...], sizes: int) -> np.ndarray:
    """Return checked rows, whose last `sizes` columns are sizes."""
    table = np.array(rows, float)
    table = table if table.size else np.empty((0, len(columns)))
    if table.shape[1:] != (len(columns),):
        raise ValueError(f"expected rows of ({', '.join(columns)})")
    if not (np.isfinite(table).all() and (table[:, -sizes:] > 0).all()):
        raise ValueError("an obstacle's numbers must be finite, and its sizes above 0")
    table.flags.writeable = False
    return table
