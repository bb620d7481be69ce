"""Writing a plan's episodes: each whole or not at all, and none twice."""

from __future__ import annotations

import hashlib
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from understudy.datasets.disk import BAG, DISCARDED, bags_under, explained, move
from understudy.datasets.reader import open_episode
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import IMPORTED, SOURCE_BAG, EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.importing.looks import fetch
from understudy.importing.plan import Plan, Planned
from understudy.messages import ActionResult, Choice, Outcome, Proposal, Reading, Snapshot, StepId
from understudy.perception.attitude import roll_pitch
from understudy.perception.decode import colour
from understudy.perception.points import points

CHECKS = {"colour": lambda reading: colour(reading.message), "range": points, "imu": roll_pitch}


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


def write_episodes(plan: Plan, folder: Path, outcome: Outcome, simulated: bool) -> Written:
    """Write the episodes that `folder` lacks, so that an interrupted import can be run again."""
    prefix, marks = _prefix(plan), [SOURCE_BAG + each for each in plan.surveyed.fingerprints]
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        present = _earlier(plan, folder, prefix, marks)
    for path in present.values():
        _refuse_changes(plan, path, outcome, simulated)
    names = (f"{prefix}-{number:03}" for number in range(1, len(plan.episodes) + 1))
    todo = {name: steps for name, steps in zip(names, plan.episodes) if name not in present}
    looks = [step.look for steps in todo.values() for step in steps]
    readings = fetch(plan.recording, looks, plan.sources, plan.settings.robot, plan.surveyed)
    tags = (IMPORTED, plan.recording.bags[0].path.resolve().name, *marks)
    written = Written(present=list(present.values()))
    for name, planned in todo.items():
        header = EpisodeHeader(name, plan.settings, "teleop", simulated, tags=tags)
        steps = _steps(name, plan, planned, islice(readings, len(planned)), written)
        written.new += _write(folder, header, steps, outcome)
    if not (written.new or written.present):
        cause = next(iter(written.unreadable))
        raise UnderstudyError(f"{plan.recording}: no step can be read: {cause}")
    return written


def _prefix(plan: Plan) -> str:
    """Name episodes by when they were driven, and by all that decides their content."""
    steps = [[(s.look.ordinals, s.move and s.move.action) for s in each] for each in plan.episodes]
    basis = (plan.surveyed.fingerprints, plan.settings.model_dump_json(), plan.sources, steps)
    began = time.strftime("%Y%m%d-%H%M%S", time.gmtime(plan.recording.start))
    return f"{began}-{IMPORTED}-{hashlib.sha256(repr(basis).encode()).hexdigest()[:8]}"


def _earlier(plan: Plan, folder: Path, prefix: str, marks: Sequence[str]) -> dict[str, Path]:
    """Return this plan's episodes that exist, by name. Raises if another plan used these bags."""
    present = {path.stem: path for path in (folder / DISCARDED).glob(f"{prefix}-*{BAG}")}
    for path in bags_under(folder):
        if path.match(f"*-{IMPORTED}-*{BAG}"):
            header = open_episode(path).header
            if header.name.startswith(prefix):
                present[header.name] = path
            elif set(marks) & set(header.tags):
                raise UnderstudyError(
                    f"{plan.recording}: already imported with other settings, options or parts, "
                    f"as {path}; choose another --out, or discard those episodes first"
                )
    return present


def _refuse_changes(plan: Plan, path: Path, outcome: Outcome, simulated: bool) -> None:
    """Raise if the options say something else of an episode, which is never written again."""
    episode, already = open_episode(path), f"{plan.recording}: already imported as {path}"
    if episode.header.simulated != simulated:
        raise UnderstudyError(
            f"{already}, {'without' if simulated else 'with'} --simulated; "
            "choose another --out, or delete those episodes first"
        )
    if outcome not in (episode.recorded_result.outcome, episode.result.outcome):
        raise UnderstudyError(
            f"{already}, with the outcome {episode.result.outcome}; "
            f"`understudy inspect --relabel {outcome}` changes that"
        )


def _steps(
    name: str,
    plan: Plan,
    planned: Sequence[Planned],
    readings: Iterable[dict[str, Reading]],
    written: Written,
) -> Iterator[Step]:
    number, last = 0, None
    for seen, (look, now) in zip(readings, planned):
        if fault := _fault(plan, seen):
            written.unreadable[fault] += 1
            last = None
            continue
        # Whatever happened in a longer interval, the last action alone does not account for it.
        actions = plan.settings.task.actions
        linked = last and look.time - last.end <= actions[last.action].duration
        step = StepId(name, number)
        snapshot = Snapshot(step, look.time, seen, last.action if last and linked else "")
        if now is None:
            yield Step(snapshot, "teleop")
            continue
        how = "{:+.2f} m/s, {:+.2f} rad/s".format(*now.velocity) if now.velocity else "a button"
        proposal = Proposal(step, "teleop", Choice(now.action, reason=f"imported: {how}"))
        yield Step(snapshot, "teleop", (proposal,), ActionResult(step, now.action, completed=True))
        written.actions[now.action] += 1
        number, last = number + 1, now


def _fault(plan: Plan, readings: dict[str, Reading]) -> str:
    for stream in plan.sources.needed:
        try:
            CHECKS[plan.settings.robot.streams[stream].kind](readings[stream])
        except UnderstudyError as error:
            return f"{plan.sources.topics[stream]}: {error}"
    return ""


def _write(
    folder: Path, header: EpisodeHeader, steps: Iterable[Step], outcome: Outcome
) -> list[Path]:
    """Return the episode's path in a list, which is empty if no step had an action."""
    # Hidden, so that a killed import leaves nothing for training or repair to find.
    with tempfile.TemporaryDirectory(prefix=".importing-", dir=folder) as scratch:
        writer, count = EpisodeWriter(Path(scratch), header), 0
        try:
            for step in steps:
                writer.append(step)
                count += bool(step.action)
            finished = writer.finish(EpisodeResult(outcome, count, interventions=0))
        finally:
            writer.abandon()
        if count:
            move(finished, folder / finished.name)
        return [folder / finished.name] if count else []
