"""Working out the range of colours that an object shows, from its pixels or from photographs."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.tasks.pick.options import Colour

LEAST_SATURATION = 0.3
MAX_HUE_TOLERANCE = 40
SUFFIXES = (".jpg", ".jpeg", ".png")
MAX_PICTURES, MAX_BYTES = 20, 50_000_000
SIDE, RIM = 96, 4
"""A picture is judged at this many pixels a side, of which so many all round are background."""
CORE = slice(SIDE // 2 - 1, SIDE // 2 + 2)
"""The rows and columns that are surely the object's."""


def colour_of(pixels: np.ndarray) -> Colour:
    """Return a range that holds most of an object's N×3 RGB pixels, with room for other light."""
    hue, saturation, value = cv2.cvtColor(pixels[None] / np.float32(255), cv2.COLOR_RGB2HSV)[0].T
    if np.median(saturation) < LEAST_SATURATION:
        raise UnderstudyError("the block is too grey to be found by its colour")
    # The outline's pixels are partly floor.
    pure = saturation >= 0.8 * np.median(saturation)
    directions = np.exp(1j * np.radians(hue[pure]))
    middle = directions.mean()
    spread = np.degrees(np.quantile(np.abs(np.angle(directions / middle)), 0.9))
    if spread > MAX_HUE_TOLERANCE:
        raise UnderstudyError("the block shows no one colour to be found by")
    return Colour(
        hue=round(float(np.angle(middle, deg=True))) % 360,
        hue_tolerance=round(float(np.clip(2 * spread, 10, MAX_HUE_TOLERANCE))),
        min_saturation=round(0.75 * float(np.median(saturation)), 2),
        min_value=round(0.6 * float(np.median(value)), 2),
    )


def colour_in_pictures(path: Path) -> Colour:
    """Return the colour of the object in the middle of a picture, or of each in a folder."""
    if not path.exists():
        raise UnderstudyError(f"{path}: no such picture or folder")
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    files = [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file()]
    if not 1 <= len(files) <= MAX_PICTURES:
        raise UnderstudyError(
            f"{path}: give 1 to {MAX_PICTURES} pictures that end in {', '.join(SUFFIXES)}, "
            f"not {len(files)}"
        )
    objects = [_middle_object(file) for file in files]
    first, *others = map(_colour_in, files, objects)
    for file, other in zip(files[1:], others):
        if abs((other.hue - first.hue + 180) % 360 - 180) > MAX_HUE_TOLERANCE:
            raise UnderstudyError(
                f"{file} has a hue of {other.hue:g}° in its middle, and {files[0].name} one of "
                f"{first.hue:g}°; each must show the same object there"
            )
    return _colour_in(path, np.concatenate(objects))


def _colour_in(path: Path, pixels: np.ndarray) -> Colour:
    try:
        return colour_of(pixels)
    except UnderstudyError as error:
        raise UnderstudyError(f"{path}: {error}; is it in the middle of the picture?") from None


def _middle_object(file: Path) -> np.ndarray:
    """Return the N×3 RGB pixels of whatever lies in the middle of a picture."""
    refuse_oversized(file, MAX_BYTES, "picture")
    bgr = cv2.imread(str(file))
    if bgr is None:
        raise UnderstudyError(f"{file}: cannot be read as a picture")
    rgb = cv2.cvtColor(
        cv2.resize(bgr, (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB
    )
    labels = np.full((SIDE, SIDE), cv2.GC_BGD, np.uint8)
    labels[RIM:-RIM, RIM:-RIM] = cv2.GC_PR_BGD
    labels[CORE, CORE] = cv2.GC_FGD
    # Its first guess is whatever is coloured more like the middle than like the rim.
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)[..., 1:].astype(float)
    core, rim = (np.median(lab[labels == each], axis=0) for each in (cv2.GC_FGD, cv2.GC_BGD))
    alike = np.linalg.norm(lab - core, axis=2) < np.linalg.norm(lab - rim, axis=2)
    labels[alike & (labels == cv2.GC_PR_BGD)] = cv2.GC_PR_FGD
    cv2.setRNGSeed(0)  # Every node loads the settings, and must find the same colour.
    cv2.grabCut(rgb, labels, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    _, parts = cv2.connectedComponents(np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype("u1"))
    return rgb[parts == parts[SIDE // 2, SIDE // 2]]
