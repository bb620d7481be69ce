"""Range readings as points: an organised PointCloud2, or a depth image with its CameraInfo."""

from __future__ import annotations

import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import PointCloud2, Reading
from understudy.perception.buffers import check_size, rows
from understudy.perception.decode import depth
from understudy.perception.rays import rays

FIELD_TYPES = {7: "f4", 8: "f8"}
"""sensor_msgs/PointField's FLOAT32 and FLOAT64."""


def points(reading: Reading) -> np.ndarray:
    """Return H×W×3 float32 metres in the base frame, NaN where there is no measurement."""
    placed = rotate(reading.pose[:3, :3], _sensed(reading))
    placed += reading.pose[:3, 3].astype(np.float32)
    return placed


def ranges(reading: Reading) -> np.ndarray:
    """Return H×W float32 metres from the sensor along each ray, NaN where there is none."""
    sensed = _sensed(reading)
    return np.sqrt(np.einsum("...i,...i", sensed, sensed))


def rotate(rotation: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """Return H×W×3 float32 points turned by a 3×3 rotation.

    All points here are stored as three planes, x, y and z, behind an H×W×3 view. Work on one
    coordinate then runs over contiguous memory, which is several times faster.
    """
    planes = np.moveaxis(xyz, -1, 0)
    turned = rotation.astype(np.float32) @ planes.reshape(3, -1)
    return np.moveaxis(turned.reshape(planes.shape), 0, -1)


def _sensed(reading: Reading) -> np.ndarray:
    """Return H×W×3 in the sensor's own frame."""
    if isinstance(reading.message, PointCloud2):
        planes = _cloud_planes(reading.message)
    else:
        metres = depth(reading.message)
        height, width = metres.shape
        planes = rays(reading.info, width, height) * metres
    return np.moveaxis(planes, 0, -1)


def _cloud_planes(cloud: PointCloud2) -> np.ndarray:
    """Return 3×H×W. `is_dense` is ignored, since drivers set it on clouds that hold NaN."""
    check_size("cloud", cloud.width, cloud.height)
    if cloud.height == 1:
        raise UnderstudyError(
            "the cloud is not organised (its height is 1), so steps cannot be compared pixel by "
            "pixel; use the depth image, or have the driver publish an ordered cloud"
        )
    data = rows("cloud", cloud.data, cloud.height, cloud.row_step, cloud.width * cloud.point_step)
    layout = _layout(cloud)
    records = np.ascontiguousarray(data).view(layout)
    with np.errstate(over="ignore", invalid="ignore"):
        planes = np.array([records[axis] for axis in "xyz"], np.float32)
    # Some drivers put a pixel with no return at the sensor's own origin.
    planes[:, ~(np.isfinite(planes).all(axis=0) & planes.any(axis=0))] = np.nan
    return planes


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
