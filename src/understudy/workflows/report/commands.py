"""A continuous episode's commands over time, and its path."""

from __future__ import annotations

from typing import Any

import numpy as np

from understudy.actions import ActionSpace
from understudy.config import Settings
from understudy.control.viewer import driven
from understudy.datasets.edits import EditedStep
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.sensors import sensor_of


class Series:
    """Collects the points of one episode's charts."""

    def __init__(self, settings: Settings) -> None:
        self._streams = settings.robot.streams
        self.points: list[dict[str, Any]] = []
        """Each has its `time` in seconds, and any of these: a `position` in metres, a command that
        was `driven` or has been `dropped`, a `relabelled` one, and a `predicted` one."""
        self._time = 0.0
        self._stamp: float | None = None
        self._labels: list[tuple[float, ...]] = []
        self._predictions: list[tuple[float, ...]] = []

    def advance(self, stamp: float) -> None:
        """Move on to the next step. Time never runs backwards here, though a robot's clock may."""
        self._time += 0 if self._stamp is None else max(0.0, stamp - self._stamp)
        self._stamp = stamp

    def add(self, step: Step, clone: Choice | None) -> None:
        """Chart the present step, and the clone's choice for it."""
        label, edited = step.demonstration, isinstance(step, EditedStep)
        values = {
            "dropped" if edited else "driven": _values(driven(step) or label),
            "relabelled": _values(label) if edited else None,
            "predicted": _values(clone),
            "position": self._position(step.snapshot),
        }
        known = {key: value for key, value in values.items() if value}
        self.points.append({"time": round(self._time, 2), **known})
        if label and label.values and clone and clone.values:
            self._labels.append(label.values)
            self._predictions.append(clone.values)

    def score(self, space: ActionSpace) -> str:
        """Return in a sentence how well the predictions match the labels, if there are any."""
        if not self._labels:
            return ""
        r2 = space.metrics(np.array(self._labels), np.array(self._predictions)).get("r2", {})
        parts = [f"{value:.2f} for {axis}" for axis, value in r2.items() if value is not None]
        steps = f"{len(self._labels):,} demonstrated steps"
        return f"On the {steps} charted, R² is {' and '.join(parts)}." if parts else ""

    def _position(self, snapshot: Snapshot) -> list[float] | None:
        for name, stream in self._streams.items():
            if stream.kind == "odometry" and name in snapshot.readings:
                try:
                    return _rounded(sensor_of(stream).decode(snapshot[name])[:2])
                except UnderstudyError:
                    return None
        return None


def _values(choice: Choice | None) -> list[float] | None:
    return _rounded(np.array(choice.values)) if choice and choice.values else None


def _rounded(values: np.ndarray) -> list[float] | None:
    return values.round(3).tolist() if np.isfinite(values).all() else None
