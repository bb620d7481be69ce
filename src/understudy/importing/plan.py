"""Deciding a recording's steps and episodes, with an account of all that is left out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator, Mapping, NamedTuple

import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.importing import driving
from understudy.importing.bags import Recording
from understudy.importing.clock import Span, spans
from understudy.importing.cutting import TICK, Move, cut
from understudy.importing.looks import MAX_AGE, Look, drop_unplaced, ground_view
from understudy.importing.survey import Survey, Track, Watch, survey
from understudy.importing.topics import ODOMETRY, Finder, Sources, needed_streams

EPISODE_PAUSE = 10.0
"""Seconds without a step, after which a new episode begins."""


class Planned(NamedTuple):
    """A look and the move that followed. An episode's last look has none."""

    look: Look
    move: Move | None


class Gap(NamedTuple):
    """A silence on a topic, `at` so many seconds into the recording."""

    topic: str
    at: float
    seconds: float


@dataclass
class Plan:
    """All that will be written, but for the messages themselves."""

    recording: Recording
    settings: Settings
    sources: Sources
    commands: str
    surveyed: Survey
    episodes: list[list[Planned]] = field(default_factory=list)
    left_out: dict[str, float] = field(default_factory=dict)
    """Seconds, by cause."""
    notes: list[str] = field(default_factory=list)

    def leave_out(self, cause: str, seconds: float) -> None:
        """Account for time that gives no step."""
        if seconds:
            self.left_out[cause] = self.left_out.get(cause, 0.0) + float(seconds)

    @property
    def gaps(self) -> list[Gap]:
        """The streams' silences that are too long to pair an action across."""
        found = []
        for topic in self.sources.topics.values():
            start, end = self.recording.start, self.recording.bags[-1].end
            times = np.hstack([start, self.surveyed.tracks[topic].arrivals, end]) - start
            for row in np.flatnonzero(np.diff(times) > MAX_AGE):
                found.append(Gap(topic, float(times[row]), float(times[row + 1] - times[row])))
        return sorted(found, key=lambda gap: gap.at)


def make_plan(
    recording: Recording,
    settings: Settings,
    named: Mapping[str, str],
    hold: float | None,
    watch: Watch,
) -> Plan:
    """Read a recording once, and plan its episodes. Raises if there is not one step in it."""
    finder, types = Finder(recording, settings, named), recording.types
    sources, commands = finder.streams(needed_streams(settings)), finder.commands()
    joystick = finder.joystick() if driving.button_actions(settings) else None
    measures = {t: driving.measure(types[t], settings) for t in (commands, joystick) if t}
    surveyed = survey(recording, sources.topics.values(), measures, watch)
    drop_unplaced(recording, settings.robot, sources, surveyed)

    plan = Plan(recording, settings, sources, commands, surveyed)
    camera = sources.topics[sources.needed[0]]
    parts = list(spans(surveyed.tracks, camera))
    for span in parts:
        frames = span.tracks[camera].times
        end = max(track.times[-1] for track in span.tracks.values() if len(track))
        times = np.arange(frames[0] + TICK, min(frames[-1] + MAX_AGE, end), TICK)
        velocities = driving.velocities(span.tracks[commands], types[commands], times, hold)
        if types[commands] != ODOMETRY:
            plan.notes += _silence_notes(plan, span.tracks[commands], end, hold)
        moves, left_out = cut(times, velocities, settings)
        for cause, seconds in left_out.items():
            plan.leave_out(cause, seconds)
        for time, action in driving.presses(span.tracks[joystick], settings) if joystick else ():
            moves.append(Move(time, action, time + settings.task.actions[action].duration))
        _add_episodes(plan, span, sorted(moves, key=lambda move: move.time))
    plan.notes += _notes(plan, parts)
    if not plan.episodes:
        causes = "; ".join(f"{s:.1f} s: {cause}" for cause, s in plan.left_out.items())
        raise UnderstudyError(f"{recording}: no step to import, going by {commands} ({causes})")
    return plan


def _add_episodes(plan: Plan, span: Span, moves: list[Move]) -> None:
    camera = plan.sources.needed[0]
    groups: list[list[tuple[Look, Move]]] = []
    for move in moves:
        look = ground_view(move.time, span, plan.sources)
        last_look, last_move = groups[-1][-1] if groups else (None, None)
        if stale := [name for name in plan.sources.needed if name not in look.ordinals]:
            plan.leave_out(f"no fresh {stale[0]} message", move.end - move.time)
        elif last_look and last_look.ordinals[camera] == look.ordinals[camera]:
            plan.leave_out("no new frame since the step before", move.end - move.time)
        elif (
            last_move
            and move.time - last_move.end <= EPISODE_PAUSE
            and len(groups[-1]) < plan.settings.task.step_limit
        ):
            groups[-1].append((look, move))
        else:
            groups.append([(look, move)])
    for group in groups:
        episode, (look, move) = [Planned(*pair) for pair in group], group[-1]
        final = ground_view(move.end, span, plan.sources)
        complete = all(name in final.ordinals for name in plan.sources.needed)
        if complete and final.ordinals[camera] != look.ordinals[camera]:
            episode.append(Planned(final, None))
        plan.episodes.append(episode)


def _silence_notes(plan: Plan, commands: Track, end: float, hold: float | None) -> Iterator[str]:
    silences = driving.long_silences(commands, end)
    if len(silences):
        hold = driving.hold_of(commands, plan.recording.types[plan.commands], hold)
        taken = "held throughout" if hold >= silences.max() else f"ending after {hold:g} s"
        yield (
            f"Long silences on {plan.commands} after a command to move: {len(silences)}, of up to "
            f"{silences.max():.1f} s. The command was taken as {taken}; see --hold"
        )


def _notes(plan: Plan, parts: list[Span]) -> Iterator[str]:
    for stream, why in plan.sources.absent.items():
        yield f"No {stream} stream: {why}"
    if len(parts) > 1:
        yield f"The camera's stamps jump or break off, so it was read as {len(parts)} parts"
    for topic in sorted({topic for span in parts for topic in span.restamped}):
        yield f"{topic} is not stamped by the camera's clock, so its arrival times were used"
    for topic in plan.sources.topics.values():
        if repeats := sum(span.repeats[topic] for span in parts):
            yield f"Messages on {topic} that repeat a stamp, and were ignored: {repeats}"
    moved = {step.move.action for episode in plan.episodes for step in episode if step.move}
    for name, action in plan.settings.task.actions.items():
        if action.special and name not in moved:
            yield f"No step is {name}, which only its button in `joystick.buttons` can show"
