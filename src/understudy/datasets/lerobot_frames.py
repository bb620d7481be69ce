"""One step as the columns of a LeRobot frame."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import cv2
import numpy as np
import pyarrow as pa

from understudy.datasets.tables import Columns
from understudy.episode import Step
from understudy.messages import CompressedImage, PointCloud2
from understudy.sensors.observation import Observation

IMAGES = "observation.images."
IMAGE_TYPE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
STATE_NAMES = {"imu": ("roll", "pitch"), "odometry": ("x", "y", "yaw")}
SAMPLE_SIDE = 5
"""An image's statistics come from about this many pixels along each side."""


class Frame:
    """A step's arrays by column: vectors, and height×width×channels images."""

    def __init__(self, step: Step, columns: Columns, row: int, streams: Sequence[str]) -> None:
        snapshot, robot = step.snapshot, columns.settings.robot
        # Whole nanoseconds, since LeRobot reads every float as float32.
        counts = {"stamp_ns": round(snapshot.stamp * 1e9), "step": snapshot.id.step}
        self.arrays = {key: np.array([count], np.int64) for key, count in counts.items()}
        self._names: dict[str, list[str]] = {}
        self._files: dict[str, bytes] = {}
        observation = Observation(snapshot, robot)
        state: dict[str, float] = {}
        for name in streams:
            kind, message = robot.streams[name].kind, snapshot[name].message
            if kind == "colour":
                self._add_colour(IMAGES + name, observation[name], message)
            elif kind in STATE_NAMES:
                state.update(zip(STATE_NAMES[kind], observation[name]))
            elif kind != "range":
                values = np.ravel(observation[name]).astype(np.float32)
                self.arrays[f"observation.{name}"] = np.where(np.isfinite(values), values, 0)
            elif not isinstance(message, PointCloud2):
                self.arrays[IMAGES + name] = np.nan_to_num(observation[name])[..., None]
        self._add_vector("observation.state", state)
        features = dict(zip(columns.feature_names, columns.features(row)))
        self._add_vector("observation.environment_state", features)
        names, label = columns.space.names, step.label
        action = [float(name == label) for name in names] if isinstance(label, str) else label
        self._add_vector("action", dict(zip(names, action)))

    def features(self) -> dict[str, dict[str, Any]]:
        """Return the columns as meta/info.json describes them."""
        return {key: _describe(array, self._names.get(key)) for key, array in self.arrays.items()}

    def cell(self, key: str) -> object:
        """Return a column's value as Parquet holds it."""
        array = self.arrays[key]
        if array.ndim == 1:
            return array.item() if array.size == 1 else array.tolist()
        suffix = ".png" if array.dtype == np.uint8 else ".tiff"
        encoded = self._files.get(key) or cv2.imencode(suffix, array[..., ::-1])[1].tobytes()
        return {"bytes": encoded, "path": None}

    def sample(self, key: str) -> np.ndarray:
        """Return float64 values for the statistics: a whole vector, or some pixels."""
        array = self.arrays[key]
        if array.ndim == 1:
            return array.astype(np.float64)
        down, across = (max(side // SAMPLE_SIDE, 1) for side in array.shape[:2])
        pixels = array[down // 2 :: down, across // 2 :: across].astype(np.float64)
        return pixels / (255 if array.dtype == np.uint8 else 1)

    def _add_colour(self, key: str, rgb: np.ndarray, message: Any) -> None:
        """A compressed frame stays as it is, if any image library would read it as we do."""
        self.arrays[key] = rgb
        if isinstance(message, CompressedImage):
            plain = cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED)
            if plain is not None and np.array_equal(plain[..., ::-1], rgb):
                self._files[key] = message.data.tobytes()

    def _add_vector(self, key: str, values: Mapping[str, float]) -> None:
        if values:
            self.arrays[key] = np.array([*values.values()], np.float32)
            self._names[key] = list(values)


def arrow_type(feature: Mapping[str, Any]) -> Any:
    """Return the Parquet type of a column that `Frame.features` describes."""
    if feature["dtype"] == "image":
        return IMAGE_TYPE
    entry, (length,) = pa.from_numpy_dtype(np.dtype(feature["dtype"])), feature["shape"]
    return entry if length == 1 else pa.list_(entry, length)


def _describe(array: np.ndarray, names: Sequence[str] | None) -> dict[str, Any]:
    if array.ndim == 1:
        return {"dtype": array.dtype.name, "shape": array.shape, "names": names}
    image = {"dtype": "image", "shape": array.shape, "names": ["height", "width", "channels"]}
    if array.dtype == np.uint8:
        return image
    return {**image, "info": {"is_depth_map": True, "depth_unit": "m"}}
