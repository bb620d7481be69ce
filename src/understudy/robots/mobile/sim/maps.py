"""A map_server map as walls for the simulator. Metres and radians, in the map's frame."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from understudy.config.loading import at_home
from understudy.config.section import Section, describe, in_radians
from understudy.config.yaml_file import Blank, read_yaml
from understudy.errors import UnderstudyError
from understudy.robots.mobile.sim.scene import WALL_HEIGHT, Obstacles
from understudy.state import Pose2D

MAX_SIDE = 10_000
"""Cells along either side."""
MAX_BOXES = 500_000
UNKNOWN = 205
"""The grey in which map_saver paints what was never seen."""


class MapFile(Section):
    """The YAML file. As for map_server, other keys mean nothing."""

    model_config = ConfigDict(extra="ignore")

    image: str
    resolution: float = Field(ge=0.001, le=1)
    origin: tuple[float, float, float]
    negate: bool
    occupied_thresh: float = Field(ge=0, le=1)
    free_thresh: float = Field(ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("origin", mode="before")
    @classmethod
    def _no_yaw_is_zero(cls, origin: Any) -> Any:
        """map_saver writes `nan` or `-nan` for a map whose quaternion was left empty."""
        if isinstance(origin, list) and len(origin) == 3 and str(origin[2]).lstrip("-") == "nan":
            return [*origin[:2], 0]
        return origin

    @model_validator(mode="after")
    def _consistent(self) -> MapFile:
        in_radians(self.origin[2])
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh must not be above occupied_thresh")
        return self


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """Where a robot may drive. All else is wall: occupied cells, unknown ones, and the edge."""

    free: np.ndarray
    """H×W booleans. As in an OccupancyGrid, row 0 is at the origin."""
    resolution: float
    origin: Pose2D
    """The outer corner of the first cell."""

    def centres(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """Return N×2: where the middles of some cells lie."""
        ahead, left = (self.resolution * (np.ravel(each) + 0.5) for each in (columns, rows))
        x, y, yaw = self.origin
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.column_stack([x + cos * ahead - sin * left, y + sin * ahead + cos * left])

    @cached_property
    def obstacles(self) -> Obstacles:
        """Boxes over the cells that border free ones. Nothing could see or touch the others."""
        free = np.pad(self.free, 1)
        beside, above = np.zeros_like(free), np.zeros_like(free)
        beside[:, 1:] |= free[:, :-1]
        beside[:, :-1] |= free[:, 1:]
        above[1:] |= free[:-1]
        above[:-1] |= free[1:]
        # A cell with free floor above or below joins a box in its row; any other, in its column.
        row, first, count = _runs(above & ~free)
        along_rows = np.array([row, first + (count - 1) / 2, count, np.ones(len(row))])
        column, first, count = _runs((beside & ~above & ~free).T)
        along_columns = np.array([first + (count - 1) / 2, column, np.ones(len(column)), count])
        rows, columns, lengths, widths = np.hstack([along_rows, along_columns])
        if len(rows) > MAX_BOXES:
            raise UnderstudyError(
                f"the map's walls have {len(rows):,} pieces, past the limit of {MAX_BOXES:,}; "
                "crop it, or clean up its speckle"
            )
        boxes = np.empty((len(rows), 6))
        boxes[:, :2], boxes[:, 2] = self.centres(rows - 1, columns - 1), self.origin.yaw
        boxes[:, 3], boxes[:, 4] = self.resolution * lengths, self.resolution * widths
        boxes[:, 5] = WALL_HEIGHT
        return Obstacles(boxes=boxes)


def load_map(path: Path | str) -> OccupancyMap:
    """Read a map_server YAML file and its image."""
    path = Path(path)
    given = {key: value for key, value in read_yaml(path).items() if not isinstance(value, Blank)}
    try:
        file = MapFile.model_validate(given)
    except ValidationError as error:
        raise UnderstudyError(f"{path}: {describe(error, MapFile)}") from None
    levels, opaque = _read_image(_image_path(path, file.image))
    darkness = np.arange(256) if file.negate else 255 - np.arange(256)
    # In `raw` mode, a level is the cell's occupancy in per cent.
    occupancy = (255 - darkness) / 100 if file.mode == "raw" else darkness / 255
    is_free = occupancy < file.free_thresh
    if file.mode == "trinary":
        # ROS 2's map_saver writes a free_thresh of 0.25, by which its own grey would be floor.
        is_free[UNKNOWN] = False
    free = is_free[levels] & opaque
    if not free.any():
        raise UnderstudyError(f"{path}: the map has no free cell; check negate and free_thresh")
    return OccupancyMap(free[::-1], file.resolution, Pose2D(*file.origin))


def _image_path(path: Path, image: str) -> Path:
    """map_saver writes the path that it was given, which is wrong once the map has been copied."""
    named, beside = path.parent / at_home(image), path.parent / PureWindowsPath(image).name
    for candidate in (named, beside):
        if image.isprintable() and len(image) < 256 and candidate.is_file():
            return candidate
    raise UnderstudyError(f"{path}: its image {str(named)[:300]!r} is not a file")


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray | bool]:
    """Return each pixel's level from 0 to 255, and which are not see-through."""
    too_large = UnderstudyError(f"{path}: a map has at most {MAX_SIDE:,} cells along each side")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF"))
        with image:
            if max(image.size) > MAX_SIDE:
                raise too_large
            if image.mode.startswith("I"):
                return (np.asarray(image) >> 8).astype(np.uint8), True
            if image.mode == "L" and not image.has_transparency_data:
                return np.asarray(image), True
            rgba = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnderstudyError(f"{path}: not a whole PGM or PNG image: {error}") from None
    return (rgba[..., :3].sum(axis=2, dtype=np.uint16) // 3).astype(np.uint8), rgba[..., 3] > 0


def _runs(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, the first column and the length of each run of true cells."""
    padded = np.pad(cells, ((0, 0), (1, 1)))
    rows, ends = np.nonzero(padded[:, 1:] != padded[:, :-1])
    return rows[::2], ends[::2], ends[1::2] - ends[::2]
