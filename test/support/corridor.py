"""A wheeled robot with one camera in a ring-shaped corridor, by ray casting."""

import math

import numpy as np

INNER, OUTER, WALL_HEIGHT = 2.0, 3.2, 1.0
MIDDLE = (INNER + OUTER) / 2
WIDTH, HEIGHT, FOCAL, EYE = 64, 48, 36.0, 0.3
RADIUS = 0.15


class Corridor:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.place(0.0, 0.0, 1)

    def place(self, aside, askew, way):
        """`way` is 1 to go round to the left and -1 to the right."""
        self.x, self.y, self.yaw, self.way = MIDDLE + aside, 0.0, way * math.pi / 2 + askew, way
        self.progress, self.crashed = 0.0, False

    def drive(self, linear, angular, seconds):
        self.progress += linear * seconds * math.cos(self._askew())
        self.x += linear * seconds * math.cos(self.yaw)
        self.y += linear * seconds * math.sin(self.yaw)
        self.yaw += angular * seconds
        self.crashed |= not INNER + RADIUS < math.hypot(self.x, self.y) < OUTER - RADIUS

    def steering_error(self):
        """Return the radians by which the robot points left of a course to the middle."""
        return self._askew() - self.way * 1.2 * (math.hypot(self.x, self.y) - MIDDLE)

    def scripted(self):
        """Return the action that steers for the middle."""
        error = self.steering_error()
        return "forward" if abs(error) < 0.15 else "right" if error > 0 else "left"

    def picture(self):
        bearing = np.arctan(((WIDTH - 1) / 2 - np.arange(WIDTH)) / FOCAL)
        along = self.x * np.cos(self.yaw + bearing) + self.y * np.sin(self.yaw + bearing)
        with np.errstate(invalid="ignore"):
            inner, outer = (
                np.sqrt(along**2 - self.x**2 - self.y**2 + r**2) for r in (INNER, OUTER)
            )
        distance = np.where(-along - inner > 0, -along - inner, -along + outer)
        depth = np.nan_to_num(distance * np.cos(bearing), nan=0.01)
        z = EYE + ((HEIGHT - 1) / 2 - np.arange(HEIGHT))[:, None] / FOCAL * depth
        rgb = np.array([230, 210, 170]) / (1 + 0.3 * depth[:, None]) * np.ones((HEIGHT, 1, 1))
        rgb[z < 0], rgb[z > WALL_HEIGHT] = (50, 70, 110), (235, 235, 235)
        return (rgb + self.random.integers(-3, 4, rgb.shape)).clip(0, 255).astype(np.uint8)

    def _askew(self):
        tangent = math.atan2(self.y, self.x) + self.way * math.pi / 2
        return math.remainder(self.yaw - tangent, math.tau)
