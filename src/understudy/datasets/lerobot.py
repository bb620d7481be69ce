"""Episodes as a LeRobot data set, format v3.0, written without LeRobot.

LeRobot takes an episode's frames to be evenly spaced and unbroken. So one step is one frame at a
nominal 1 fps, the real time goes in `stamp`, and an episode is split wherever a step is left out
or the robot was stopped or moved by hand.
"""

from __future__ import annotations

import itertools
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from understudy.config import Settings
from understudy.datasets.reader import Episode
from understudy.datasets.tables import Chosen, provenance
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import PointCloud2
from understudy.perception import decode
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.tasks.stepfield.features import FEATURE_NAMES

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
OUR_MARK = "meta/understudy.json"
IMAGES = "observation.images."
FILES_PER_CHUNK = 1000
FRAMES_PER_ROW_GROUP = 32
QUANTILES = (1, 10, 50, 90, 99)
IMAGE_TYPE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])

Frame = Mapping[str, np.ndarray]
Values = Sequence[float]


def refuse_existing_dataset(folder: Path, overwrite: bool) -> None:
    """Raise unless `folder` is new, empty, or an earlier export that the user offered up."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / OUR_MARK).is_file():
        raise UnderstudyError(f"{folder} exists and is not an earlier export; choose another name")
    if not overwrite:
        raise UnderstudyError(f"{folder} already exists; choose another name or pass --overwrite")


def common_streams(chosen: Iterable[Chosen], settings: Settings) -> list[str]:
    """Return the streams that every chosen step has. An imported one may lack some."""
    streams = list(settings.robot.streams)
    for episode, features in chosen:
        for record in episode.records():
            if record.id.step in features:
                streams = [name for name in streams if name in record.streams]
    return streams


def write_lerobot(
    chosen: Iterable[Chosen], settings: Settings, streams: Sequence[str], folder: Path
) -> None:
    """Write `data/` and `meta/` in `folder`, once both are complete."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent) as scratch:
        dataset = _Dataset(Path(scratch), settings, streams)
        for episode, features in chosen:
            examples = _examples(episode, features)
            for _, run in itertools.groupby(examples, key=lambda example: example[0]):
                dataset.add(episode, (example[1:] for example in run))
        dataset.close()
        folder.mkdir(exist_ok=True)
        for part in ("data", "meta"):
            if (folder / part).exists():
                shutil.rmtree(folder / part)
            shutil.move(f"{scratch}/{part}", folder / part)


def _examples(
    episode: Episode, features: Mapping[int, Values]
) -> Iterator[tuple[int, Step, Values]]:
    """Yield the steps to export, each with the number of the unbroken run that it is in."""
    run = 0
    for step in episode.steps():
        number = step.snapshot.id.step
        run += not (number in features and step.snapshot.previous_action)
        if number in features:
            yield run, step, features[number]


class _Dataset:
    """A data set being written, with one Parquet file for each of its episodes."""

    def __init__(self, folder: Path, settings: Settings, streams: Sequence[str]) -> None:
        self._folder, self._settings, self._streams = folder, settings, streams
        self._features: dict[str, Any] = {}
        self._episodes: list[dict[str, Any]] = []
        self._sources: list[dict[str, object]] = []
        self._samples: dict[str, list[np.ndarray]] = defaultdict(list)
        self._length = 0

    def add(self, episode: Episode, examples: Iterable[tuple[Step, Values]]) -> None:
        """Write one unbroken run of steps as an episode."""
        start = self._length
        chunk, file = divmod(len(self._episodes), FILES_PER_CHUNK)
        path = self._folder / DATA_PATH.format(chunk_index=chunk, file_index=file)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = (self._row(episode, *example, index) for index, example in enumerate(examples))
        groups = iter(lambda: list(itertools.islice(rows, FRAMES_PER_ROW_GROUP)), [])
        first = next(groups)
        schema = pa.schema([(key, _arrow_type(each)) for key, each in self._features.items()])
        with pq.ParquetWriter(path, schema) as writer:
            for group in itertools.chain([first], groups):
                writer.write_table(pa.Table.from_pylist(group, schema))
        statistics = self._statistics(start)
        self._sources.append(provenance(episode))
        self._episodes.append(
            {
                "episode_index": len(self._episodes),
                "tasks": [self._settings.task.name],
                "length": self._length - start,
                "data/chunk_index": chunk,
                "data/file_index": file,
                "dataset_from_index": start,
                "dataset_to_index": self._length,
                "meta/episodes/chunk_index": 0,
                "meta/episodes/file_index": 0,
                **{f"stats/{k}/{name}": v for k in statistics for name, v in statistics[k].items()},
            }
        )

    def close(self) -> None:
        """Write `meta/`."""
        listing = self._folder / "meta/episodes/chunk-000/file-000.parquet"
        listing.parent.mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist(self._episodes), listing)
        # LeRobot reads this table with pandas, and expects the task's name as its index.
        column = {
            "name": "task",
            "pandas_type": "unicode",
            "numpy_type": "object",
            "metadata": None,
        }
        indexed = {"pandas": json.dumps({"index_columns": ["task"], "columns": [column]})}
        tasks = pa.table({"task_index": [0], "task": [self._settings.task.name]}, metadata=indexed)
        pq.write_table(tasks, self._folder / "meta/tasks.parquet")
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._settings.robot.name,
            "total_episodes": len(self._episodes),
            "total_frames": self._length,
            "total_tasks": 1,
            "chunks_size": FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": 1,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA_PATH,
            "video_path": None,
            "features": self._features,
        }
        ours = {"settings": self._settings.model_dump(mode="json"), "episodes": self._sources}
        documents = {"meta/info.json": info, "meta/stats.json": self._statistics(0), OUR_MARK: ours}
        for name, document in documents.items():
            (self._folder / name).write_text(json.dumps(document, indent=2))

    def _row(self, episode: Episode, step: Step, features: Values, index: int) -> dict[str, Any]:
        try:
            frame, names = _frame(step, features, self._settings, self._streams)
            frame["timestamp"] = np.array([index], np.float32)
            counters = {"frame_index": index, "episode_index": len(self._episodes)}
            for key, value in {**counters, "index": self._length, "task_index": 0}.items():
                frame[key] = np.array([value], np.int64)
            self._check(frame, names)
        except UnderstudyError as error:
            raise UnderstudyError(
                f"{episode.path}: step {step.snapshot.id.step}: {error}"
            ) from None
        self._length += 1
        for key, array in frame.items():
            self._samples[key].append(_sample(array))
        return {key: _cell(array) for key, array in frame.items()}

    def _check(self, frame: Frame, names: Mapping[str, Sequence[str]]) -> None:
        """Let the first frame fix the columns, and hold all the others to them."""
        found = {key: _describe(array, names.get(key)) for key, array in frame.items()}
        self._features = self._features or found
        for key in {**self._features, **found}:
            if found.get(key) != self._features.get(key):
                now, was = (each.get(key, {}).get("shape") for each in (found, self._features))
                raise UnderstudyError(f"{key} has the shape {now}, and earlier steps have {was}")

    def _statistics(self, start: int) -> dict[str, dict[str, Any]]:
        """Return each column's statistics over the frames from `start` on."""
        result = {}
        for key, samples in self._samples.items():
            values = np.concatenate(samples[start:]).astype(np.float64)
            figures = {
                name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")
            }
            figures.update(
                zip((f"q{q:02}" for q in QUANTILES), np.percentile(values, QUANTILES, 0))
            )
            shape = (-1, 1, 1) if key.startswith(IMAGES) else (-1,)
            result[key] = {name: figure.reshape(shape).tolist() for name, figure in figures.items()}
            result[key]["count"] = [len(samples) - start]
        return result


def _frame(
    step: Step, features: Values, settings: Settings, streams: Sequence[str]
) -> tuple[dict[str, np.ndarray], dict[str, Sequence[str]]]:
    """Return a step's columns, and the names of each vector's entries."""
    snapshot = step.snapshot
    frame = {"stamp": np.array([snapshot.stamp]), "step": np.array([snapshot.id.step], np.int64)}
    state: dict[str, float] = {}
    for name in streams:
        stream, reading = settings.robot.streams[name], snapshot[name]
        if stream.kind == "colour":
            frame[IMAGES + name] = decode.colour(reading.message)
        elif stream.kind == "imu":
            state.update(zip(("roll", "pitch"), roll_pitch(reading)))
        elif stream.kind == "odometry":
            state.update(zip(("x", "y", "yaw"), pose2d(reading.message)))
        elif not isinstance(reading.message, PointCloud2):
            frame[IMAGES + name] = np.nan_to_num(decode.depth(reading.message))[..., None]
    vectors = {
        "observation.state": state,
        "observation.environment_state": dict(zip(FEATURE_NAMES, features)),
        "action": {action: float(action == step.label) for action in settings.task.actions},
    }
    frame.update({key: np.array([*v.values()], np.float32) for key, v in vectors.items() if v})
    return frame, {key: list(vector) for key, vector in vectors.items()}


def _describe(array: np.ndarray, names: Sequence[str] | None) -> dict[str, Any]:
    if array.ndim == 1:
        return {"dtype": array.dtype.name, "shape": array.shape, "names": names}
    image = {"dtype": "image", "shape": array.shape, "names": ["height", "width", "channels"]}
    if array.dtype == np.uint8:
        return image
    return {**image, "info": {"is_depth_map": True, "depth_unit": "m"}}


def _arrow_type(feature: Mapping[str, Any]) -> Any:
    if feature["dtype"] == "image":
        return IMAGE_TYPE
    entry, (length,) = pa.from_numpy_dtype(np.dtype(feature["dtype"])), feature["shape"]
    return entry if length == 1 else pa.list_(entry, length)


def _cell(array: np.ndarray) -> object:
    if array.ndim == 1:
        return array.item() if array.size == 1 else array.tolist()
    _, encoded = cv2.imencode(".png" if array.dtype == np.uint8 else ".tiff", array[..., ::-1])
    return {"bytes": encoded.tobytes(), "path": None}


def _sample(array: np.ndarray) -> np.ndarray:
    """Return rows for the statistics: a vector whole, or about 10×10 of an image's pixels."""
    if array.ndim == 1:
        return array[None]
    height, width, channels = array.shape
    pixels = array[:: max(height // 10, 1), :: max(width // 10, 1)].reshape(-1, channels)
    return pixels.astype(np.float32) / (255 if array.dtype == np.uint8 else 1)
