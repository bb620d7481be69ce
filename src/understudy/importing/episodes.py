"""Writing a plan's episodes: each whole or not at all, and none twice."""

from __future__ import annotations

import hashlib
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Iterable, Iterator, Mapping

import numpy as np

from understudy.datasets.disk import BAG, DISCARDED, bags_under, explained, move
from understudy.datasets.reader import open_episode
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import IMPORTED, SOURCE_BAG, EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.files import clear_scratch, scratch_folder
from understudy.importing.checks import Reader, doubt, refuse_doubtful, refuse_upside_down
from understudy.importing.driving import TICK
from understudy.importing.plan import Plan, PlannedEpisode
from understudy.importing.readings import fetch
from understudy.messages import ActionResult, Choice, Outcome, Proposal, Reading, Snapshot, StepId


@dataclass
class Written:
    """What came of a plan."""

    new: list[Path] = field(default_factory=list)
    present: list[Path] = field(default_factory=list)
    """Episodes that an earlier import made, and that were left alone."""
    actions: Counter[str] = field(default_factory=Counter)
    """The steps of the new episodes."""
    unreadable: Counter[str] = field(default_factory=Counter)
    """Steps left out, by cause."""


class Destination:
    """A folder of episodes, and what has been imported into it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._imported: dict[Path, EpisodeHeader] = {}
        with explained(folder):
            clear_scratch(folder)
            for path in bags_under(folder) if folder.exists() else ():
                if path.name.endswith(BAG):
                    self._note(path)

    def _note(self, path: Path) -> None:
        """An imported episode is known by its header, so that it may be renamed."""
        try:
            header = open_episode(path).header
        except UnderstudyError:
            if IMPORTED in path.name:
                raise
            return
        if IMPORTED in header.tags:
            self._imported[path] = header

    def write(self, plan: Plan, outcome: Outcome | None, simulated: bool) -> Written:
        """Write the episodes that are missing, so that an interrupted import can be run again."""
        prefix, marks = _prefix(plan), [SOURCE_BAG + each for each in plan.index.fingerprints]
        present = self._earlier(plan, prefix, set(marks))
        for path in present.values():
            _refuse_changes(plan, path, outcome, simulated)
        names = (f"{prefix}-{number:03}" for number in range(1, len(plan.episodes) + 1))
        todo = {name: each for name, each in zip(names, plan.episodes) if name not in present}
        ordinals = np.vstack([plan.episodes[0].ordinals[:0], *(e.ordinals for e in todo.values())])
        readings = fetch(plan.recording, ordinals, plan.streams, plan.settings, plan.index)
        tags = (IMPORTED, plan.recording.sources[0].path.resolve().name, *marks)
        written = Written(present=list(present.values()))
        for name, planned in todo.items():
            header = EpisodeHeader(name, plan.settings, "teleop", simulated, tags=tags)
            steps = _steps(name, plan, planned, islice(readings, len(planned.times)), written)
            if new := self._write(header, steps, outcome or "unknown"):
                written.new.append(new)
                self._imported[new] = header
        if not (written.new or written.present):
            cause = next(iter(written.unreadable))
            raise UnderstudyError(f"{plan.recording}: no step is usable: {cause}")
        return written

    def _earlier(self, plan: Plan, prefix: str, marks: set[str]) -> dict[str, Path]:
        """Return a plan's episodes that exist, by name. Raises if another plan used its bags."""
        present = {}
        for path in (self.folder / DISCARDED).glob(f"{prefix.rpartition('-')[0]}-*{BAG}"):
            if path.name.startswith(prefix):
                present[path.stem] = path
            elif name := _name_of_format_1(path, plan, prefix, marks):
                present[name] = path
        for path, header in self._imported.items():
            if header.name.startswith(prefix):
                present[header.name] = path
            elif not marks & set(header.tags):
                continue
            elif name := _name_of_format_1(path, plan, prefix, marks):
                present[name] = path
            else:
                raise UnderstudyError(
                    f"{plan.recording}: already imported with other settings, options or parts, "
                    f"as {path}; choose another --out, or discard those episodes first"
                )
        return present

    def _write(self, header: EpisodeHeader, steps: Iterable[Step], outcome: Outcome) -> Path | None:
        """Return the episode's path, unless no step had an action."""
        # Hidden, so that a killed import leaves nothing for training or repair to find.
        with explained(self.folder), scratch_folder(self.folder) as scratch:
            writer, count = EpisodeWriter(scratch / "episode", header, crash_safe=False), 0
            try:
                for step in steps:
                    writer.append(step)
                    count += bool(step.action)
                finished = writer.finish(EpisodeResult(outcome, count, interventions=0))
            finally:
                writer.abandon()
            if not count:
                return None
            move(finished, self.folder / finished.name)
            return self.folder / finished.name


def _prefix(plan: Plan) -> str:
    """Name episodes by when they were driven, and by all that decides their frames and labels.

    A continuous task's settings decide neither, so its file may be edited between imports.
    """
    continuous = plan.settings.task.action_space is not None
    basis = [*plan.index.fingerprints, plan.streams.main_topic]
    basis += [] if continuous else [plan.settings.model_dump_json(), repr(plan.streams.topics)]
    digest = hashlib.sha256(repr(basis).encode())
    for episode in plan.episodes:
        digest.update(repr(episode.actions).encode() + episode.ordinals[:, 0].tobytes())
        digest.update(episode.velocities.astype(np.float32).tobytes() if continuous else b"")
    began = time.strftime("%Y%m%d-%H%M%S", time.gmtime(plan.recording.start))
    return f"{began}-{IMPORTED}-{digest.hexdigest()[:8]}"


def _name_of_format_1(path: Path, plan: Plan, prefix: str, marks: set[str]) -> str | None:
    """Return the name of the planned episode that this one is. Format 1 named them otherwise."""
    try:
        episode = open_episode(path)
    except UnderstudyError:  # It may have been discarded for that.
        return None
    header = episode.header
    if episode.format != 1 or not marks <= set(header.tags):
        return None
    if header.settings.comparable() != plan.settings.comparable():
        return None
    times, actions = zip(*((step.snapshot.stamp, step.action) for step in episode.outline()))
    for number, planned in enumerate(plan.episodes, start=1):
        if list(actions) == planned.actions and np.abs(planned.times - times).max() < 2 * TICK:
            return f"{prefix}-{number:03}"
    return None


def _refuse_changes(plan: Plan, path: Path, outcome: Outcome | None, simulated: bool) -> None:
    """Raise if the options say something else of an episode, which is never written again."""
    episode, already = open_episode(path), f"{plan.recording}: already imported as {path}"
    if episode.header.simulated != simulated:
        raise UnderstudyError(
            f"{already}, {'without' if simulated else 'with'} --simulated; "
            "choose another --out, or delete those episodes first"
        )
    if outcome not in (None, episode.recorded_result.outcome, episode.result.outcome):
        raise UnderstudyError(
            f"{already}, with the outcome {episode.result.outcome}; "
            f"`understudy inspect --relabel {outcome}` changes that"
        )


def _steps(
    name: str,
    plan: Plan,
    planned: PlannedEpisode,
    readings: Iterable[dict[str, Reading]],
    written: Written,
) -> Iterator[Step]:
    reader = Reader(plan.settings)
    doubts: list[str] = []
    number, previous = 0, ""
    rows = zip(planned.times.tolist(), planned.actions, planned.velocities, planned.follows)
    for seen, (stamp, action, velocity, follows) in zip(readings, rows):
        try:
            stored = _stored(plan, reader, seen)
            if not doubts or doubts[-1]:
                doubts.append(doubt({key: seen[key] for key in stored}, plan.settings))
        except UnderstudyError as error:
            written.unreadable[str(error)] += 1
            previous = ""
            continue
        step = StepId(name, number)
        snapshot = Snapshot(step, stamp, stored, previous if follows else "")
        if not action:
            yield Step(snapshot, "teleop")
            continue
        proposal = Proposal(step, "teleop", _choice(plan, action, velocity))
        yield Step(snapshot, "teleop", (proposal,), ActionResult(step, action, completed=True))
        written.actions[action] += 1
        number, previous = number + 1, action
    if not (written.new or written.present):
        refuse_doubtful(doubts, plan.recording)


def _stored(plan: Plan, reader: Reader, readings: Mapping[str, Reading]) -> dict[str, Reading]:
    """Return the readings that are usable, or raise if one that the task needs is not."""
    stored = {}
    for stream, reading in readings.items():
        try:
            stored[stream] = reader.stored(stream, reading)
        except UnderstudyError as error:
            if stream in plan.streams.needed:
                raise UnderstudyError(f"{plan.streams.topics[stream]}: {error}") from None
    if "imu" in stored:
        refuse_upside_down(stored["imu"])
    return stored


def _choice(plan: Plan, action: str, velocity: np.ndarray) -> Choice:
    if plan.settings.task.action_space:
        return Choice(action, values=tuple(velocity.tolist()))
    how = "a button" if np.isnan(velocity[0]) else "{:+.2f} m/s, {:+.2f} rad/s".format(*velocity)
    return Choice(action, reason=f"imported: {how}")
