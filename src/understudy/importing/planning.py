"""Reading a recording once, to decide its steps and episodes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterator, Mapping

import numpy as np

from understudy.config import Settings
from understudy.importing import commands
from understudy.importing.bags import Recording
from understudy.importing.clock import Span, spans
from understudy.importing.continuous import limit_notes, plan_frames
from understudy.importing.driving import TICK, TIMEOUT, Driving, Hold, is_under_way
from understudy.importing.index import Progress, build_index
from understudy.importing.plan import Plan
from understudy.importing.readings import MAX_AGE, drop_unplaced
from understudy.importing.stepped import missing_actions, plan_steps
from understudy.importing.topics import Finder, needed_streams
from understudy.importing.track import runs
from understudy.sensors import sensor_of


@dataclass(frozen=True)
class Options:
    """What the user has said about the recordings."""

    topics: Mapping[str, str] = field(default_factory=dict)
    """By stream, `STREAM.info` or `commands`."""
    hold: float | None = None
    """Seconds for which the base obeys a command that is not repeated."""
    simulated: bool = False


def make_plan(
    recording: Recording, settings: Settings, options: Options, progress: Progress
) -> Plan:
    """Plan a recording's episodes. There are none if the robot was never driven in sight."""
    finder, types = Finder(recording, settings, options.topics), recording.types
    streams, candidates = finder.streams(needed_streams(settings)), finder.commands()
    joystick = finder.joystick() if commands.button_actions(settings) else None
    odometry = finder.odometry()
    velocities = recording.of_type(*commands.VELOCITIES) if settings.task.action_space else []
    measured = filter(None, (*candidates, *velocities, joystick, odometry))
    measures = {topic: commands.measure(types[topic], settings) for topic in measured}
    sensors = {t: sensor_of(settings.robot.streams[name]) for name, t in streams.topics.items()}
    index = build_index(recording, sensors, measures, progress, fingerprint=True)
    drop_unplaced(recording, settings, streams, index)
    with recording.named_in_errors():
        topic = commands.teleop_topic({each: index.tracks[each] for each in candidates})

    plan = Plan(recording, settings, streams, topic, index)
    plan.notes += [note for source in recording.sources for note in source.notes]
    used = filter(None, (*streams.topics.values(), topic, joystick, odometry))
    parts = list(spans({each: index.tracks[each] for each in used}, streams.main_topic))
    for span in parts:
        poses = span.tracks[odometry] if odometry else None
        driving = Driving.of(topic, types[topic], span.tracks[topic], poses, options.hold)
        plan.notes += [*driving.notes, *_silences(plan, span, driving)]
        if not options.simulated:
            span = _without_frozen(plan, span, driving)
        if settings.task.action_space:
            for other in velocities:
                span = _without_driving_by(other, plan, span, driving)
            plan_frames(plan, span, driving)
        else:
            pressed = commands.presses(span.tracks[joystick], settings) if joystick else []
            plan_steps(plan, span, driving, pressed)
    plan.notes += _stream_notes(plan, parts)
    plan.notes += limit_notes(plan) if settings.task.action_space else missing_actions(plan)
    plan.notes = list(dict.fromkeys(plan.notes))
    return plan


def _without_frozen(plan: Plan, span: Span, driving: Driving) -> Span:
    """Drop the frames that repeat one before them while the robot drives on."""
    tracks = dict(span.tracks)
    for stream, topic in plan.streams.topics.items():
        track = tracks[topic]
        if plan.settings.robot.streams[stream].noise_free or not track.repeats.any():
            continue
        driven = is_under_way(driving.at(track.times), plan.settings)
        seconds = np.diff(track.times, prepend=track.times[0])
        frozen = np.zeros(len(track), bool)
        for first, last in runs(track.repeats):
            frozen[first:last] = seconds[first:last] @ driven[first:last] > MAX_AGE + TICK
        if frozen.any() and not plan.settings.robot.streams[stream].is_camera:
            # On level ground or in open space, a noiseless sensor may be right to repeat itself.
            plan.notes.append(f"{topic} repeats itself while the robot drives; is it frozen?")
        elif frozen.any():
            plan.leave_out(
                f"{topic} was frozen (if equal frames are normal, pass --simulated)",
                seconds[frozen].sum(),
            )
            # The frame that froze goes too, so that no later moment is paired with it.
            tracks[topic] = track.only(~(frozen | np.append(frozen[1:], False)))
    return replace(span, tracks=tracks)


def _without_driving_by(other: str, plan: Plan, span: Span, driving: Driving) -> Span:
    """Drop the frames at which our topic has let go and another drives: they show no stop."""
    ours, theirs = driving.track, plan.index.tracks[other].by_arrival()
    if other == plan.commands or not len(ours):
        return span
    frames = span.tracks[plan.streams.main_topic]
    # The other topic is not aligned, so it is compared on the recorder's clock.
    arrivals = frames.times + np.interp(frames.times, ours.times, ours.arrivals - ours.times)
    sent = theirs.times[theirs.latest(arrivals)]
    is_newer = sent > ours.arrivals[ours.latest(frames.times)] + commands.RELAY_TIME
    drives = is_under_way(Driving(theirs, Hold(TIMEOUT)).at(arrivals), plan.settings)
    overridden = is_newer & drives & ~driving.at(frames.times).any(axis=1)
    seconds = np.diff(frames.times, prepend=frames.times[:1])[overridden].sum()
    plan.leave_out(f"{other} drove the robot while {plan.commands} was silent", seconds)
    return replace(span, tracks={**span.tracks, plan.streams.main_topic: frames.only(~overridden)})


def _silences(plan: Plan, span: Span, driving: Driving) -> Iterator[str]:
    silences = driving.silences(span.end)
    if len(silences) and driving.hold and not plan.recording.is_tub:
        hold = driving.hold.seconds
        taken = "held throughout" if hold >= silences.max() else f"ending after {hold:.2g} s"
        yield (
            f"Long silences on {plan.commands} after a command to move: {len(silences)}, of up to "
            f"{silences.max():.1f} s. The command was taken as {taken}; see --hold"
        )


def _stream_notes(plan: Plan, parts: list[Span]) -> Iterator[str]:
    for stream, why in plan.streams.absent.items():
        yield f"No {stream} stream: {why}"
    if len(parts) > 1 and not plan.recording.is_tub:
        yield f"The clock jumps or the camera breaks off, so it was read as {len(parts)} parts"
    for topic in sorted({topic for span in parts for topic in span.restamped}):
        if topic == plan.streams.main_topic:
            yield f"The stamps on {topic} do not advance, so its arrival times were used"
        else:
            yield f"{topic} is not stamped by the camera's clock, so its arrival times were used"
    for topic in plan.streams.topics.values():
        if count := sum(span.ignored[topic] for span in parts):
            yield f"Messages on {topic} whose stamp repeats or goes back, and were ignored: {count}"
