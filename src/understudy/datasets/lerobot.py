"""Episodes as a LeRobot data set, format v3.0, written without LeRobot.

LeRobot takes an episode's frames to be evenly spaced and unbroken. So an episode is split wherever
a step is left out, the robot was stopped or moved by hand, or continuous driving has a gap.
"""

from __future__ import annotations

import itertools
import json
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from understudy.config import Settings
from understudy.datasets.lerobot_frames import IMAGES, Frame, arrow_type
from understudy.datasets.reader import Episode
from understudy.datasets.tables import Chosen, Columns, provenance
from understudy.datasets.timing import GAP_FACTOR, timing
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.files import scratch_folder

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
OUR_MARK = "meta/understudy.json"
FILES_PER_CHUNK = 1000
GROUP_FRAMES, GROUP_BYTES = 32, 8_000_000
"""A row group, which is built in memory, ends with the frame that reaches either."""
QUANTILES = (1, 10, 50, 90, 99)
RATE_SPREAD = 0.15
"""How far an episode's rate may be from the data set's one fps, as a share of that."""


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
    for episode, rows in chosen:
        for record in episode.records():
            if record.id.step in rows:
                streams = [name for name in streams if name in record.streams]
    return streams


def frame_rate(chosen: Sequence[Chosen]) -> float:
    """Return the measured rate of continuous driving. Named steps count as one a second."""
    options = chosen[0][0].header.settings.task.action_space
    if options is None:
        return 1
    rates = {}
    for episode, _ in chosen:
        times = np.array([(record.id.step, record.stamp) for record in episode.records()])
        pace = timing(times[:, 0].astype(int).tolist(), times[:, 1].tolist())
        if pace.rate and pace.duration >= 1:  # In less, jitter outweighs the rate.
            rates[episode.path] = pace.rate
    usual = median(rates.values()) if rates else options.rate
    for path, rate in rates.items():
        if abs(rate - usual) > RATE_SPREAD * usual:
            raise UnderstudyError(
                f"{path} runs at {rate:.1f} Hz, and the median is {usual:.1f} Hz; a LeRobot data "
                "set has one rate, so export the episodes of each rate by themselves"
            )
    return round(usual) if abs(usual - round(usual)) < 0.02 * usual else round(usual, 2)


def write_lerobot(
    chosen: Iterable[Chosen], columns: Columns, streams: Sequence[str], fps: float, folder: Path
) -> None:
    """Write `data/` and `meta/` in `folder`, once both are complete."""
    longest_wait = GAP_FACTOR / fps if columns.space.continuous else None
    with scratch_folder(folder.absolute().parent) as scratch:
        dataset = _Dataset(scratch, columns, streams, fps)
        for episode, rows in chosen:
            examples = _examples(episode, rows, longest_wait)
            for _, run in itertools.groupby(examples, key=lambda example: example[0]):
                dataset.add(episode, (example[1:] for example in run))
        dataset.close()
        folder.mkdir(exist_ok=True)
        for part in ("meta", "data"):  # With meta/ there, a rerun knows the folder as an export.
            if (folder / part).exists():
                shutil.move(str(folder / part), scratch / f"old-{part}")
            shutil.move(str(scratch / part), folder / part)


def _examples(
    episode: Episode, rows: Mapping[int, int], longest_wait: float | None
) -> Iterator[tuple[int, Step, int]]:
    """Yield the steps to export, each after the number of its unbroken run and before its row."""
    run, last_number, last_stamp = 0, -1, 0.0
    for step in episode.steps():
        number, stamp = step.snapshot.id.step, step.snapshot.stamp
        if number in rows:
            on_time = longest_wait is None or 0 <= stamp - last_stamp <= longest_wait
            if not (number == last_number + 1 and on_time and step.snapshot.previous_action):
                run += 1
            last_number, last_stamp = number, stamp
            yield run, step, rows[number]


def _row_groups(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += sum(len(cell["bytes"]) for key, cell in row.items() if key.startswith(IMAGES))
        if len(group) == GROUP_FRAMES or size >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


class _Dataset:
    """A data set being written, with one Parquet file for each of its episodes."""

    def __init__(self, folder: Path, columns: Columns, streams: Sequence[str], fps: float) -> None:
        self._folder, self._columns, self._streams, self._fps = folder, columns, streams, fps
        self._settings = columns.settings
        self._features: dict[str, Any] = {}
        self._episodes: list[dict[str, Any]] = []
        self._sources: list[dict[str, object]] = []
        self._samples: dict[str, bytearray] = defaultdict(bytearray)
        """For each column, every frame's sample as float64."""
        self._length = 0

    def add(self, episode: Episode, examples: Iterable[tuple[Step, int]]) -> None:
        """Write one unbroken run of steps as an episode."""
        start = self._length
        chunk, file = divmod(len(self._episodes), FILES_PER_CHUNK)
        path = self._folder / DATA_PATH.format(chunk_index=chunk, file_index=file)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = (self._row(episode, *example, index) for index, example in enumerate(examples))
        groups = _row_groups(rows)
        first = next(groups)
        schema = pa.schema([(key, arrow_type(each)) for key, each in self._features.items()])
        # For statistics, the writer would keep each group's least and greatest image in memory.
        numbers = [key for key in self._features if not key.startswith(IMAGES)]
        with pq.ParquetWriter(
            path, schema, write_statistics=numbers, use_dictionary=False
        ) as writer:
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
            "fps": self._fps,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA_PATH,
            "video_path": None,
            "features": self._features,
        }
        ours = {"settings": self._settings.model_dump(mode="json"), "episodes": self._sources}
        documents = {"meta/info.json": info, "meta/stats.json": self._statistics(0), OUR_MARK: ours}
        for name, document in documents.items():
            (self._folder / name).write_text(json.dumps(document, indent=2))

    def _row(self, episode: Episode, step: Step, row: int, index: int) -> dict[str, Any]:
        counters = {"frame_index": index, "episode_index": len(self._episodes)}
        try:
            frame = Frame(step, self._columns, row, self._streams)
            frame.arrays["timestamp"] = np.array([index / self._fps], np.float32)
            for key, value in {**counters, "index": self._length, "task_index": 0}.items():
                frame.arrays[key] = np.array([value], np.int64)
            self._check(frame.features())
        except UnderstudyError as error:
            raise UnderstudyError(
                f"{episode.path}: step {step.snapshot.id.step}: {error}"
            ) from None
        self._length += 1
        for key in frame.arrays:
            self._samples[key] += frame.sample(key).tobytes()
        return {key: frame.cell(key) for key in frame.arrays}

    def _check(self, found: dict[str, Any]) -> None:
        """Let the first frame fix the columns, and hold all the others to them."""
        self._features = self._features or found
        for key in {**self._features, **found}:
            if found.get(key) != self._features.get(key):
                now, was = (each.get(key, {}).get("shape") for each in (found, self._features))
                raise UnderstudyError(f"{key} has the shape {now}, and earlier steps have {was}")

    def _statistics(self, start: int) -> dict[str, dict[str, Any]]:
        """Return each column's statistics over the frames from `start` on."""
        result = {}
        for key, samples in self._samples.items():
            width = self._features[key]["shape"][-1]
            values = np.frombuffer(samples).reshape(self._length, -1)[start:].reshape(-1, width)
            figures = {
                name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")
            }
            figures.update(
                zip((f"q{q:02}" for q in QUANTILES), np.percentile(values, QUANTILES, 0))
            )
            shape = (-1, 1, 1) if key.startswith(IMAGES) else (-1,)
            result[key] = {name: figure.reshape(shape).tolist() for name, figure in figures.items()}
            result[key]["count"] = [self._length - start]
        return result
