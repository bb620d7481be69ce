"""A picture of what calibration took for what, for a person to check."""

from __future__ import annotations

import cv2
import numpy as np

from understudy.calibration.floor import THICKNESS
from understudy.calibration.measure import Calibration, calibrated_streams
from understudy.calibration.objects import inside
from understudy.perception.decode import colour
from understudy.sensors.cameras import Range
from understudy.sensors.picture import INK, PAPER
from understudy.tasks.pick.block import blobs
from understudy.tasks.pick.options import Pick
from understudy.tasks.stepfield.options import Terrain

HEIGHT = 420
FLOOR, OTHER, BODY, WINDOW, BLOCK = (
    (0, 158, 115), (130, 130, 130), (230, 159, 0), (86, 180, 233), (255, 80, 255),
)  # fmt: skip


def overlay(calibration: Calibration) -> np.ndarray:
    """Return an RGB picture: what the camera saw, beside what each pixel was taken for."""
    settings, snapshot, xyz = calibration.settings, calibration.snapshots[0], calibration.cloud()
    x, y, z = np.moveaxis(xyz, -1, 0)
    floor = np.abs(z) < THICKNESS
    layers = {"other": (OTHER, np.isfinite(z)), "floor": (FLOOR, floor)}
    seen = Range().picture(snapshot[calibration.stream])
    if terrain := Terrain.of(settings):
        (near, far), (right, left) = terrain.window.x, terrain.window.y
        in_window = (x >= near) & (x <= far) & (y >= right) & (y <= left)
        layers["floor in the window"] = WINDOW, floor & in_window
        layers["body"] = BODY, inside(xyz, settings.robot.body)
    elif pick := Pick.of(settings):
        rgb = colour(snapshot[calibrated_streams(settings)[1]].message)
        if rgb.shape == seen.shape:
            patches = [np.zeros_like(floor), *blobs(rgb, pick.block)]
            seen, layers["the block's colour"] = rgb, (BLOCK, np.any(patches, axis=0))

    taken = np.zeros_like(seen)
    for shade, mask in layers.values():
        taken[mask] = shade
    size = (round(seen.shape[1] * HEIGHT / seen.shape[0]), HEIGHT)
    panels = np.hstack(
        [cv2.resize(p, size, interpolation=cv2.INTER_NEAREST) for p in (seen, taken)]
    )
    legend = np.full((44, panels.shape[1], 3), PAPER, np.uint8)
    at = 12
    for name, (shade, _) in layers.items():
        cv2.rectangle(legend, (at, 13), (at + 18, 31), shade, cv2.FILLED)
        cv2.putText(legend, name, (at + 26, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.6, INK, 1, cv2.LINE_AA)
        at += 56 + 10 * len(name)
    return np.vstack([panels, legend])
