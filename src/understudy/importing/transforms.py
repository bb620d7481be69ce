"""A bag's tf tree, without ROS."""

from __future__ import annotations

from typing import Any

import numpy as np

from understudy.errors import UnderstudyError
from understudy.perception.geometry import transform_matrix

BASE_FRAMES = ("base_link", "base_footprint")


class Transforms:
    """The newest transform of each frame, which is what the live observer looks up too."""

    def __init__(self) -> None:
        self._links: dict[str, Any] = {}

    def add(self, message: Any, replace: bool = True) -> None:
        """Take in a TFMessage."""
        for link in message.transforms:
            child = link.child_frame_id.lstrip("/")
            if replace or child not in self._links:
                self._links[child] = link

    def copy(self) -> Transforms:
        """Return a tree that can move on without this one."""
        other = Transforms()
        other._links = dict(self._links)
        return other

    def pose(self, frame: str, base: str) -> np.ndarray:
        """Return the 4×4 transform from `frame` to `base`."""
        ours, theirs = self._ancestry(frame), self._ancestry(base)
        for common in ours:
            if common in theirs:
                return np.linalg.inv(self._climb(theirs, common)) @ self._climb(ours, common)
        if not self._links:
            raise UnderstudyError(
                f"the bag has no tf to place {frame!r}; give the stream a `mount`"
            )
        raise UnderstudyError(
            f"the bag's tf leads from {' to '.join(map(repr, ours))} and not to {base!r}; "
            "give the stream a `mount`, or set the robot's `base_frame`"
        )

    def base_of(self, frame: str) -> str:
        """Return the frame of the base that carries a sensor, by REP 105's names."""
        ancestry = self._ancestry(frame)
        if ancestry[-1] == self._ancestry(BASE_FRAMES[0])[-1]:
            return BASE_FRAMES[0]
        return next((each for each in ancestry if each.endswith(BASE_FRAMES)), BASE_FRAMES[0])

    def _ancestry(self, frame: str) -> list[str]:
        line: list[str] = []
        while (frame := frame.lstrip("/")) not in line:
            line.append(frame)
            if frame in self._links:
                frame = self._links[frame].header.frame_id
        return line

    def _climb(self, ancestry: list[str], until: str) -> np.ndarray:
        pose = np.eye(4)
        for frame in ancestry[: ancestry.index(until)]:
            t, q = self._links[frame].transform.translation, self._links[frame].transform.rotation
            pose = transform_matrix((t.x, t.y, t.z), (q.x, q.y, q.z, q.w)) @ pose
        return pose
