"""Working out a continuous task and its robot from recordings alone."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Sequence

import numpy as np

from understudy.actions.continuous import RISE_TIME
from understudy.config.actions import MAX_RATE, MIN_RATE, Axis
from understudy.config.joystick import Joystick
from understudy.config.robot import Safety
from understudy.config.topics import IMAGES, info_beside
from understudy.errors import UnderstudyError
from understudy.importing import commands
from understudy.importing.bags import Recording
from understudy.importing.commands import ACKERMANNS, JOY, ODOMETRY, VELOCITIES
from understudy.importing.continuous import typical_interval
from understudy.importing.extras import IMU, extra_streams
from understudy.importing.index import Index, Progress, build_index
from understudy.importing.planning import Options
from understudy.importing.scanner import LASER_SCAN, SCAN, first_scan, likeliest_mount, scan_topic
from understudy.importing.task_file import CAMERA, Findings, Scanner
from understudy.importing.topics import COMMANDS, INFO, checked_topics, only, topics_of_kind
from understudy.importing.track import Track
from understudy.sensors import Sensor

ROLES = {
    CAMERA: IMAGES,
    f"{CAMERA}.info": (INFO,),
    SCAN: (LASER_SCAN,),
    COMMANDS: (*VELOCITIES, JOY),
    "imu": (IMU,),
    "odometry": (ODOMETRY,),
}
SEEING = (*IMAGES, LASER_SCAN)
STICK_SPEED, WHEELBASE = 0.3, 0.33
"""Assumed to tell which way a lidar faces: a full stick's m/s and rad/s, and a car's metres."""
KEEPS_UP = 0.8
"""The share of the steps for which a depth camera must have a frame."""
QUICKEST_TURN = 0.1
"""Seconds from straight ahead to the full turn, however abruptly the driver steered."""
AXES, BUTTONS = 8, 16
"""How many of a joystick's are examined."""
RIGHT_STICK = (2, 3)
"""Which of these is its left and right depends on the pad."""


def infer(recordings: Sequence[Recording], options: Options, progress: Progress) -> Findings:
    """Return the robot of the longest recording, with the limits of all that have its topics."""
    complete = [each for each in recordings if each.of_type(*SEEING) and _candidates(each, {})]
    main = max(complete or recordings, key=_how_much_seen)
    named = checked_topics(options.topics, ROLES, main)
    firsts = main.firsts(main.of_type(*IMAGES))
    with main.named_in_errors():
        scan, candidates = scan_topic(main, named), _candidates(main, named)
        camera = named.get(CAMERA) or _camera(main, firsts, has_lidar=bool(scan))
        if not candidates:
            raise UnderstudyError(
                "no Twist, TwistStamped, AckermannDrive, AckermannDriveStamped or Joy topic tells "
                "how it drove; if another bag has the commands, give both"
            )
    kinds = {topic: kind for topic, kind in ((camera, "colour"), (scan, "scan")) if topic}
    index, pace = _index(main, kinds, candidates, progress), next(iter(kinds))
    with main.named_in_errors():
        topic = commands.teleop_topic({each: index.tracks[each] for each in candidates})
        interval = _frame_interval(pace, index.tracks[pace])

    msgtype, rate = main.types[topic], _rate(interval)
    tracks = [index.tracks[topic]]
    for other in complete:
        if other is not main and other.types.get(topic) == msgtype:
            tracks.append(_index(other, {}, [topic], progress).tracks[topic])
    joystick = _joystick(topic, tracks) if msgtype == JOY else None
    if joystick:
        tracks = [_stick(track, joystick) for track in tracks]
    speed, turn = (_axis(tracks, n, 1 / rate, t) for n, t in enumerate((RISE_TIME, QUICKEST_TURN)))
    if not (speed.reach or turn.reach):
        raise UnderstudyError(f"{main}: no command on {topic} tells the robot to move")
    findings = Findings(
        camera=camera,
        info=named.get(f"{CAMERA}.info"),
        noise_free=options.simulated,
        interval=interval,
        commands=topic,
        stamped=msgtype.endswith("Stamped"),
        steers=msgtype in ACKERMANNS,
        from_tub=main.is_tub,
        joystick=joystick,
        rate=rate,
        speed=speed,
        turn=turn,
        depth=_depth(main, firsts, pace),
    )
    if scan:
        with main.named_in_errors():
            findings = _with_scanner(findings, main, scan, index, tracks[0])
    return replace(findings, extras=extra_streams(main, named, index, pace, findings))


def _how_much_seen(recording: Recording) -> tuple[int, int]:
    return recording.size(recording.of_type(*IMAGES)), recording.size(recording.of_type(LASER_SCAN))


def _with_scanner(
    findings: Findings, recording: Recording, topic: str, index: Index, commanded: Track
) -> Findings:
    frame, scans = first_scan(recording, topic).header.frame_id, index.tracks[topic]
    base_frame, mount = index.transforms.base_of(frame), None
    try:
        index.transforms.pose(frame, base_frame)
    except UnderstudyError:
        mount = likeliest_mount(recording, topic, scans, _as_twist(commanded, findings))
    scanner = Scanner(topic, _interval(scans), mount)
    return replace(findings, scanner=scanner, base_frame=base_frame)


def _as_twist(commanded: Track, findings: Findings) -> Track:
    """Return roughly the speed and turn rate that commands stood for."""
    speed, turn = commanded.values[:, :2].T * (STICK_SPEED if findings.unitless else 1)
    turn = speed * np.tan(turn) / WHEELBASE if findings.steers else turn
    return replace(commanded, values=np.nan_to_num(np.column_stack([speed, turn])))


def _camera(recording: Recording, firsts: dict[str, Any], has_lidar: bool) -> str | None:
    images = recording.of_type(*IMAGES)
    cameras = topics_of_kind("colour", recording, firsts, compressed=True)
    if has_lidar and not cameras:
        return None
    if not images:
        raise UnderstudyError(
            "no Image, CompressedImage or LaserScan topic shows what the robot saw; if another bag "
            "has one, give both, and for another sensor give a --task"
        )
    # What looks like depth may be a 16-bit camera, but only the user can say so.
    return only(CAMERA, cameras or images, "colour", may_guess=bool(cameras))


def _depth(recording: Recording, firsts: dict[str, Any], pace: str) -> str | None:
    """Return a calibrated depth image for the obstacle guard, if one keeps up with the steps."""
    topics = [
        topic
        for topic in topics_of_kind("range", recording, firsts, compressed=True)
        if topic != pace
        and recording.types[topic] in IMAGES
        and recording.types.get(info_beside(topic)) == INFO
        and recording.size([topic]) >= KEEPS_UP * recording.size([pace])
    ]
    return min(topics, key=len, default=None)


def _candidates(recording: Recording, named: dict[str, str]) -> list[str]:
    if COMMANDS in named:
        return [named[COMMANDS]]
    return recording.of_type(*VELOCITIES) or recording.of_type(JOY)


def _index(
    recording: Recording, kinds: dict[str, str], topics: list[str], progress: Progress
) -> Index:
    sensors = {topic: Sensor.named(kind)() for topic, kind in kinds.items()}
    measures = {t: _controls if recording.types[t] == JOY else commands.velocity for t in topics}
    return build_index(
        recording,
        sensors,
        measures,
        lambda records, n, _: progress(records, n, f"Measuring {recording}"),
    )


def _controls(joy: Any) -> list[float]:
    padded = np.zeros(AXES + BUTTONS)
    axes, buttons = joy.axes[:AXES], joy.buttons[:BUTTONS]
    padded[: len(axes)], padded[AXES : AXES + len(buttons)] = axes, buttons
    return padded.tolist()


def _interval(frames: Track) -> float:
    """Go by the stamps if they advance, since a simulator's seconds need not be the recorder's."""
    stamped = np.mean(np.diff(frames.times) > 0) > 0.9 if len(frames) > 1 else False
    times = frames.times[np.isfinite(frames.times)] if stamped else frames.arrivals
    return typical_interval(np.cumsum(np.abs(np.diff(times, prepend=times[0]))))


def _frame_interval(camera: str, frames: Track) -> float:
    interval = _interval(frames)
    if not 0 < interval < 1.25 / MIN_RATE:
        found = f"{1 / interval:.2g} frames a second" if interval > 0 else "too few frames"
        raise UnderstudyError(
            f"{camera} has {found}, and continuous driving needs {MIN_RATE} a second; "
            "for a slower sensor, give a --task with named actions"
        )
    return interval


def _rate(interval: float) -> int:
    """Return the camera's rate, or the greatest whole fraction of it that is allowed."""
    camera = max(round(1 / interval), MIN_RATE)
    return min(round(camera / math.ceil(camera / (MAX_RATE + 2))), MAX_RATE)


def _joystick(topic: str, tracks: list[Track]) -> Joystick:
    """Return which axes steered, and the button that was held while driving, if one was."""
    usual, values = Joystick(), np.vstack([track.values for track in tracks])
    # A trigger rests at one end, and a stick in the middle.
    steered = (np.abs(values).max(axis=0) > 0.3) & (np.abs(np.median(values, axis=0)) < 0.9)
    # A thumb that pushes the left stick forward also moves it sideways, though only a little.
    use = np.mean(values**2, axis=0) * steered
    right = [axis for axis in RIGHT_STICK if steered[axis]][-1:]
    turning = tuple(axis for axis in right if use[axis] > use[list(usual.angular_axes)].max())
    pushed = np.abs(values[:, list(usual.linear_axes)]).max(axis=1) > 0.1
    held = values[pushed, AXES:].sum(axis=0)
    held[usual.stop_button] = 0
    deadman = int(held.argmax()) if held.max() > 0.7 * pushed.sum() else None
    return Joystick(topic=topic, angular_axes=turning or usual.angular_axes, deadman=deadman)


def _stick(joy: Track, stick: Joystick) -> Track:
    """Return a track of all the controls as one of the speed and the turn."""
    pushes = (joy.values[:, list(axes)] for axes in (stick.linear_axes, stick.angular_axes))
    values = np.column_stack([each[np.arange(len(joy)), np.abs(each).argmax(1)] for each in pushes])
    if stick.deadman is not None:
        values *= joy.values[:, [AXES + stick.deadman]] > 0
    return replace(joy, values=values)


def _axis(tracks: list[Track], column: int, period: float, quickest: float) -> Axis:
    """Return the range that was driven, and the quickest change from one decision to another."""
    low = high = acceleration = 0.0
    for track in tracks:
        track = track.only(np.isfinite(track.values[:, column]))
        values = track.values[:, column]
        low, high = values.min(initial=low), values.max(initial=high)
        rows = np.unique(track.arrivals // period, return_index=True)[1]
        # A change after a silence was made at once, not spread over it.
        seconds = np.diff(track.arrivals[rows]).clip(period, Safety().sensor_timeout)
        acceleration = (np.abs(np.diff(values[rows])) / seconds).max(initial=acceleration)
    acceleration = min(acceleration or math.inf, max(-low, high) / quickest)
    return Axis(min=_tidy(low), max=_tidy(high), acceleration=_tidy(acceleration) or None)


def _tidy(value: float) -> float:
    """Round towards zero, to four places. Float32's 0.21999999 still stands for 0.22."""
    return math.trunc(round(value * 1e4, 2)) / 1e4 + 0.0
