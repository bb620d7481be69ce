"""Which of a bag's topics is which: as the user says, as the robot's file says, or by type."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from understudy import registry
from understudy.config import Settings
from understudy.config.topics import IMAGES, TRANSPORTS, image_of, info_beside, rooted
from understudy.errors import UnderstudyError, unknown
from understudy.importing.bags import Recording
from understudy.perception.decode import DEPTH_ENCODINGS
from understudy.sensors import Sensor

INFO = "sensor_msgs/CameraInfo"
JOY = "sensor_msgs/Joy"
ODOMETRY = "nav_msgs/Odometry"
TWISTS = ("geometry_msgs/Twist", "geometry_msgs/TwistStamped")
COMMANDS = "commands"


@dataclass
class Sources:
    """The topic of each stream that the bag has, the needed ones first."""

    needed: Sequence[str]
    topics: dict[str, str] = field(default_factory=dict)
    infos: dict[str, str] = field(default_factory=dict)
    frames: dict[str, str] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    """Why each of the other streams is left out."""

    def leave_out(self, stream: str, why: str, recording: Recording) -> None:
        """Do without a stream, or raise if it is needed."""
        if stream in self.needed:
            raise UnderstudyError(f"{recording}: the {stream} stream is needed, but {why}")
        self.topics.pop(stream, None)
        self.infos.pop(stream, None)
        self.absent[stream] = why


def needed_streams(settings: Settings) -> list[str]:
    """Return the streams without which no clone could be trained, a camera first."""
    task = settings.task
    if task.terrain:
        return [task.terrain.stream, "imu"]
    if not task.views:
        raise UnderstudyError(f"task {task.name} has no `terrain` or `views`, so it sees nothing")
    return [next(iter(task.views.values())).colour]


class Finder:
    """Settles topics. `named` holds the user's: by stream, `STREAM.info` or `commands`."""

    def __init__(self, recording: Recording, settings: Settings, named: Mapping[str, str]) -> None:
        self._recording, self._robot, self._types = recording, settings.robot, recording.types
        roles = {
            name: Sensor.named(each.kind).message_types
            for name, each in self._robot.streams.items()
        }
        roles[COMMANDS] = (*TWISTS, JOY, ODOMETRY)
        roles.update({f"{name}.info": (INFO,) for name in self._robot.cameras})
        self._named = {role: rooted(topic) for role, topic in named.items()}
        for role, topic in self._named.items():
            if role not in roles:
                raise UnderstudyError(f"--topic: {unknown('name', role, roles)}")
            if topic not in (choices := self._of_type(*roles[role])):
                raise UnderstudyError(f"{recording}: {unknown(f'{role} topic', topic, choices)}")
        sensed = (
            each
            for kind in registry.names(Sensor.group)
            for each in Sensor.named(kind).message_types
        )
        self._firsts = recording.firsts(self._of_type(INFO, *sensed))

    def streams(self, needed: Sequence[str]) -> Sources:
        """Find the robot's streams, or raise if one of `needed` is not there."""
        sources, streams = Sources(needed), self._robot.streams
        order = list(dict.fromkeys([*needed, *streams]))
        known = {name: self._named.get(name) or self._configured(name) for name in order}
        for name in order:
            kind = streams[name].kind
            free = [topic for topic in self._of_kind(kind) if topic not in known.values()]
            # A spare image topic is as likely a rectified copy of the first camera as a second.
            is_first = name == next(each for each in order if streams[each].kind == kind)
            try:
                topic = known[name] or _only(name, free, kind, may_guess=is_first)
                sources.topics[name] = known[name] = topic
                sources.frames[name] = self._firsts[topic].header.frame_id
                if self._types[topic] in IMAGES:
                    infos = self._infos(name, topic)
                    if kind == "range" or len(infos) == 1:
                        sources.infos[name] = _only(f"{name}.info", infos, "CameraInfo")
            except UnderstudyError as error:
                sources.leave_out(name, str(error), self._recording)
        return sources

    def commands(self) -> str:
        """Return the topic that best tells how the robot was driven."""
        if COMMANDS in self._named:
            return self._named[COMMANDS]
        odometry = self._named.get("odometry") or self._configured("odometry")
        for types, usual in (
            (TWISTS, self._robot.base.twist),
            ((JOY,), self._robot.joystick.topic),
            ((ODOMETRY,), odometry),
        ):
            if candidates := self._of_type(*types):
                try:
                    return usual if usual in candidates else _only(COMMANDS, candidates, "command")
                except UnderstudyError as error:
                    raise UnderstudyError(f"{self._recording}: {error}") from None
        raise UnderstudyError(
            f"{self._recording}: no Twist, TwistStamped, Joy or Odometry topic tells how it drove"
        )

    def joystick(self) -> str | None:
        """Return the topic whose buttons may be actions, if there is just one."""
        joys = self._of_type(JOY)
        usual = (self._named.get(COMMANDS), self._robot.joystick.topic, *joys[: len(joys) == 1])
        return next((topic for topic in usual if topic in joys), None)

    def _configured(self, name: str) -> str | None:
        if (stream := self._robot.streams.get(name)) is None:
            return None
        image = image_of(stream.topic)
        forms = [stream.topic, image, *(f"{image}/{transport}" for transport in TRANSPORTS)]
        return next(
            (
                each
                for each in forms
                if self._types.get(each) in Sensor.named(stream.kind).message_types
            ),
            None,
        )

    def _of_type(self, *types: str) -> list[str]:
        return sorted(topic for topic, msgtype in self._types.items() if msgtype in types)

    def _of_kind(self, kind: str) -> list[str]:
        """Return the topics that could be such a stream, but for a raw image's compressed copy."""
        return [
            topic
            for topic in self._of_type(*Sensor.named(kind).message_types)
            if self._types[topic] not in IMAGES
            or (_is_depth(self._firsts[topic]) == (kind == "range") and not self._is_copy(topic))
        ]

    def _is_copy(self, topic: str) -> bool:
        return image_of(topic) != topic and image_of(topic) in self._types

    def _infos(self, name: str, image: str) -> list[str]:
        """Return the CameraInfo beside the image, or those of its frame nearest by name."""
        beside = info_beside(image)
        for topic in (self._named.get(f"{name}.info"), self._robot.streams[name].info, beside):
            if topic and self._types.get(topic) == INFO:
                return [topic]
        shared = {
            topic: len(posixpath.commonpath([topic, image]))
            for topic in self._of_type(INFO)
            if self._firsts[topic].header.frame_id in ("", self._firsts[image].header.frame_id)
        }
        return [topic for topic, length in shared.items() if length == max(shared.values())]


def _only(role: str, candidates: Sequence[str], kind: str, may_guess: bool = True) -> str:
    if len(candidates) == 1 and may_guess:
        return candidates[0]
    if not candidates:
        raise UnderstudyError(f"the bag has no {kind} topic for it")
    raise UnderstudyError(
        f"{role} could be {' or '.join(candidates)}; choose with --topic {role}={candidates[0]}"
    )


def _is_depth(image: Any) -> bool:
    encoding = image.encoding if hasattr(image, "encoding") else image.format.partition(";")[0]
    return encoding in DEPTH_ENCODINGS or "compressedDepth" in getattr(image, "format", "")
