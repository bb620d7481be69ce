"""Range readings as points: a PointCloud2, or a depth image with its CameraInfo."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import PointCloud2, Reading
from understudy.perception.buffers import check_size, rows
from understudy.perception.decode import as_metres, depth_samples
from understudy.perception.rays import Rays, camera_rays
from understudy.perception.tiles import around, reduce_tiles

FIELD_TYPES = {7: "f4", 8: "f8"}
"""sensor_msgs/PointField's FLOAT32 and FLOAT64."""
SLACK = 1e-3
"""Metres by which `Scan.region` widens its limits: far more than float32 rounds a point by."""
DIRECTIONS = (360, 720)
"""The rows and columns, of half a degree each, into which an unorganised cloud is sorted."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A range reading whose points are not yet placed, so that part of it costs only that part."""

    rays: Rays
    """For a cloud these are its points, and every depth is 1."""
    samples: np.ndarray
    """H×W depths, as `as_metres` takes them."""

    @classmethod
    def of(cls, reading: Reading) -> Scan:
        """Read a cloud or a depth image."""
        if isinstance(reading.message, PointCloud2):
            planes = _cloud_planes(reading.message)
            if reading.message.height == 1:
                planes = _organised(planes[:, 0], reading.pose)
            return cls(Rays(tuple(planes)), np.ones_like(planes[0]))
        samples = depth_samples(reading.message)
        height, width = samples.shape
        return cls(camera_rays(reading.info, width, height), samples)

    @cached_property
    def depths(self) -> np.ndarray:
        """H×W float32 metres, NaN where there is no measurement."""
        return as_metres(self.samples)

    def crop(self, rows: slice | np.ndarray, columns: slice = slice(None)) -> Scan:
        """Return the pixels of some rows and columns."""
        return Scan(self.rays.crop(rows, columns), self.samples[rows, columns])

    def place(self, transform: np.ndarray) -> np.ndarray:
        """Return K×H×W float32: K rows of a 4×4 transform, applied to every point.

        All points here are stored as planes, even behind an H×W×3 view. Work on one coordinate
        then runs over contiguous memory, which is several times faster.
        """
        x, y, z = self.rays.axes
        placed = np.empty((len(transform), *self.samples.shape), np.float32)
        for plane, (a, b, c, offset) in zip(placed, transform.astype(np.float32)):
            np.add(a * x, b * y + c * z, out=plane)
            plane *= self.depths
            plane += offset
        return placed

    def ranges(self) -> np.ndarray:
        """Return H×W float32 metres from the sensor along each ray, NaN where there is none."""
        x, y, z = self.rays.axes
        return np.sqrt(x * x + (y * y + z * z)) * self.depths

    def region(self, transform: np.ndarray, limits: np.ndarray) -> tuple[slice, slice]:
        """Return rows and columns outside which no point, once placed, is within K×2 limits.

        `transform` is K×4. A tile's rays and depths each lie in an interval, and so its points
        lie in the product of the two.
        """
        (centres, sizes), (nearest, furthest) = self.rays.tile_boxes, self._tile_depths()
        turned = transform[:, :3]
        middle, spread = turned @ centres.reshape(3, -1), abs(turned) @ sizes.reshape(3, -1)
        depths = np.array([nearest, furthest]).reshape(2, 1, -1)
        low, high = (
            ((middle - spread) * depths).min(axis=0),
            ((middle + spread) * depths).max(axis=0),
        )
        bounds = limits - transform[:, 3:]
        possible = (high >= bounds[:, :1] - SLACK) & (low <= bounds[:, 1:] + SLACK)
        return around(possible.all(axis=0).reshape(nearest.shape))

    def _tile_depths(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each tile's least and greatest depth in metres, NaN if it has none."""
        if self.samples.dtype.kind != "u":
            return reduce_tiles(np.fmin, self.depths), reduce_tiles(np.fmax, self.depths)
        # Zero is no measurement. Less one, it wraps round to the top, out of the way.
        least = reduce_tiles(np.minimum, self.samples - 1) + 1
        return as_metres(least), as_metres(reduce_tiles(np.maximum, self.samples))


def points(reading: Reading) -> np.ndarray:
    """Return H×W×3 float32 metres in the base frame, NaN where there is no measurement."""
    return Scan.of(reading).place(reading.pose[:3]).transpose(1, 2, 0)


def ranges(reading: Reading) -> np.ndarray:
    """Return H×W float32 metres from the sensor along each ray, NaN where there is none."""
    return Scan.of(reading).ranges()


def rotate(rotation: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """Return H×W×3 float32 points turned by a 3×3 rotation."""
    planes = xyz.transpose(2, 0, 1)
    # Row by row, which BLAS does faster than a product with so thin a matrix.
    turned = rotation.astype(np.float32)[:, None] @ planes.reshape(3, -1)
    return turned.reshape(planes.shape).transpose(1, 2, 0)


def _cloud_planes(cloud: PointCloud2) -> np.ndarray:
    """Return 3×H×W. `is_dense` is ignored, since drivers set it on clouds that hold NaN."""
    check_size("cloud", cloud.width, cloud.height)
    data = rows("cloud", cloud.data, cloud.height, cloud.row_step, cloud.width * cloud.point_step)
    layout = _layout(cloud)
    records = np.ascontiguousarray(data).view(layout)
    with np.errstate(over="ignore", invalid="ignore"):
        planes = np.array([records[axis] for axis in "xyz"], np.float32)
    # Some drivers put a pixel with no return at the sensor's own origin.
    planes[:, ~(np.isfinite(planes).all(axis=0) & planes.any(axis=0))] = np.nan
    return planes


def _organised(xyz: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return 3×N points as a range image, so that two steps can be compared pixel by pixel.

    The image is upright on the robot and centred ahead. Each pixel keeps its nearest point.
    """
    xyz = xyz[:, np.isfinite(xyz[0])]
    x, y, z = pose[:3, :3] @ xyz
    height, width = DIRECTIONS
    row = ((0.5 - np.arctan2(z, np.hypot(x, y)) / np.pi) * height).clip(0, height - 1)
    column = ((0.5 - np.arctan2(y, x) / (2 * np.pi)) * width).clip(0, width - 1)
    pixels = row.astype(int) * width + column.astype(int)
    nearest_first = np.argsort(x * x + y * y + z * z)
    seen, first = np.unique(pixels[nearest_first], return_index=True)
    planes = np.full((3, height * width), np.nan, np.float32)
    planes[:, seen] = xyz[:, nearest_first[first]]
    return planes.reshape(3, height, width)


def _layout(cloud: PointCloud2) -> np.dtype:
    """Return the type of one point, with only x, y and z named."""
    fields = {field.name: field for field in cloud.fields}
    layout = {}
    for axis in "xyz":
        if axis not in fields:
            present = ", ".join(fields) or "none"
            raise UnderstudyError(f"the cloud has no field {axis!r}, only: {present}")
        field = fields[axis]
        if field.datatype not in FIELD_TYPES:
            raise UnderstudyError(f"the cloud's field {axis!r} is not FLOAT32 or FLOAT64")
        sample = np.dtype((">" if cloud.is_bigendian else "<") + FIELD_TYPES[field.datatype])
        if field.offset + sample.itemsize > cloud.point_step:
            raise UnderstudyError(
                f"the cloud's field {axis!r} lies outside its {cloud.point_step}-byte points"
            )
        layout[axis] = sample, field.offset
    formats, offsets = zip(*layout.values())
    return np.dtype(
        {
            "names": list(layout),
            "formats": formats,
            "offsets": offsets,
            "itemsize": cloud.point_step,
        }
    )
