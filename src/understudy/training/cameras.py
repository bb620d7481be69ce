"""Finding the one camera that stands for all the steps of a data set."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from understudy.policies.camera import Camera


def usual_camera(cameras: Sequence[Camera], episodes: Sequence[int]) -> Camera:
    """Return the most typical of the steps' cameras, given each step's episode.

    One that moves relative to the base in most episodes does not ride on it, and gets no mount.
    """
    first: dict[int, Camera] = {}
    moved: dict[int, bool] = {}
    for camera, episode in zip(cameras, episodes):
        if episode in first:
            moved[episode] = moved.get(episode) or bool(first[episode].difference(camera))
        first.setdefault(episode, camera)

    mounts = [camera.mount for camera in cameras if camera.mount]
    traits = np.hstack(
        [
            [mount.xyz for mount in mounts],
            Rotation.from_euler("xyz", [mount.rpy for mount in mounts]).as_matrix().reshape(-1, 9),
            [camera.lens.field_of_view if camera.lens else (0, 0) for camera in cameras],
        ]
    )
    usual = cameras[np.abs(traits - np.median(traits, axis=0)).sum(axis=1).argmin()]
    return Camera(mount=None, lens=usual.lens) if sum(moved.values()) > len(moved) / 2 else usual
