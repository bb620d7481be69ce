"""Which of a bag's topics is which: as the user says, as the robot's file says, or by type."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Any, Mapping, Protocol, Sequence

from understudy.config import Settings
from understudy.config.robot import NAMED_BY_KIND
from understudy.config.topics import IMAGES, TRANSPORTS, image_of, info_beside, rooted
from understudy.errors import UnderstudyError, unknown
from understudy.importing.bags import Recording
from understudy.importing.commands import ACKERMANNS, JOY, ODOMETRY, TWISTS
from understudy.perception.decode import DEPTH_ENCODINGS
from understudy.sensors import Sensor

INFO = "sensor_msgs/CameraInfo"
COMMANDS = "commands"


class Topics(Protocol):
    """The topics of a recording, or of a live robot."""

    @property
    def types(self) -> Mapping[str, str]:
        """The type of each topic."""

    def of_type(self, *types: str) -> list[str]:
        """Return the topics of these types."""


@dataclass
class Streams:
    """The topic of each stream that the bag has, the needed ones first."""

    needed: Sequence[str]
    topics: dict[str, str] = field(default_factory=dict)
    infos: dict[str, str] = field(default_factory=dict)
    frames: dict[str, str] = field(default_factory=dict)
    in_tf: set[str] = field(default_factory=set)
    """The streams whose pose comes from the bag's tf."""
    absent: dict[str, str] = field(default_factory=dict)
    """Why each of the other streams is left out."""

    @property
    def main_topic(self) -> str:
        """The topic whose clock and frames the steps follow."""
        return self.topics[self.needed[0]]

    def leave_out(self, stream: str, why: str, recording: Recording) -> None:
        """Do without a stream, or raise if it is needed."""
        if stream in self.needed:
            raise UnderstudyError(f"{recording}: the {stream} stream is needed, but {why}")
        self.topics.pop(stream, None)
        self.infos.pop(stream, None)
        self.absent[stream] = why


def needed_streams(settings: Settings) -> list[str]:
    """Return the streams without which no model could be trained, a camera first."""
    task, streams = settings.task, settings.robot.streams
    in_views = {name for view in task.views.values() for name in (view.colour, view.depth)}
    needs = (need.stream for section in task.sections for need in section.needs(settings))
    needed = [name for name in dict.fromkeys(needs) if name not in {*in_views, "goal"}]
    if task.views and not any(streams[name].is_camera for name in needed):
        needed.insert(0, next(iter(task.views.values())).colour)
    if set(needed) <= set(NAMED_BY_KIND):
        needed = [name for name in streams if name not in NAMED_BY_KIND][:1] + needed
    if not needed:
        raise UnderstudyError(f"task {task.name} has no `views` or other input, so it sees nothing")
    return sorted(needed, key=lambda name: (not streams[name].is_camera, name in NAMED_BY_KIND))


class Finder:
    """Settles topics. `named` holds the user's: by stream, `STREAM.info` or `commands`."""

    def __init__(self, recording: Recording, settings: Settings, named: Mapping[str, str]) -> None:
        self._recording, self._robot, self._types = recording, settings.robot, recording.types
        self._space = settings.task.action_space
        roles = {
            name: Sensor.named(each.kind).message_types
            for name, each in self._robot.streams.items()
        }
        sensed = recording.of_type(INFO, *(each for types in roles.values() for each in types))
        roles.setdefault("odometry", (ODOMETRY,))
        roles[COMMANDS] = tuple(each for types in self._command_types() for each in types)
        roles.update({f"{name}.info": (INFO,) for name in self._robot.cameras})
        self._named = checked_topics(named, roles, recording)
        self._firsts = recording.firsts(sensed)

    def streams(self, needed: Sequence[str]) -> Streams:
        """Find the robot's streams, or raise if one of `needed` is not there."""
        found, streams = Streams(needed), self._robot.streams
        order = [name for name in dict.fromkeys([*needed, *streams]) if name != "goal"]
        if "goal" in streams:
            found.absent["goal"] = "goals are not imported, but `train --hindsight` makes them"
        known = {name: self._named.get(name) or self._configured(name) for name in order}
        for name in order:
            kind = streams[name].kind
            taken = {image_of(topic) for topic in known.values() if topic}
            free = [topic for topic in self._of_kind(kind) if image_of(topic) not in taken]
            # A spare image topic is as likely a rectified copy of the first camera as a second.
            is_first = name == next(each for each in order if streams[each].kind == kind)
            try:
                topic = known[name] or only(name, free, kind, may_guess=is_first)
                found.topics[name] = known[name] = topic
                found.frames[name] = self._firsts[topic].header.frame_id
                if self._types[topic] in IMAGES:
                    infos = self._infos(name, topic)
                    if kind == "range" or len(infos) == 1:
                        found.infos[name] = only(f"{name}.info", infos, "CameraInfo")
            except UnderstudyError as error:
                found.leave_out(name, str(error), self._recording)
        return found

    def commands(self) -> list[str]:
        """Return the topics that may tell how the robot was driven."""
        if self._recording.is_tub and not (self._space and self._space.unitless):
            raise UnderstudyError(
                f"{self._recording}: a tub's commands have no units, and the task's have; "
                "import it without --task, into a folder of its own"
            )
        if COMMANDS in self._named:
            return [self._named[COMMANDS]]
        base = self._robot.base
        usual = (base.twist, base.ackermann, self._robot.joystick.topic, self.odometry())
        for types in self._command_types():
            if candidates := self._recording.of_type(*types):
                return [topic for topic in candidates if topic in usual] or candidates
        *names, last = (each.split("/")[1] for types in self._command_types() for each in types)
        raise UnderstudyError(
            f"{self._recording}: no {', '.join(names)}{' or ' * bool(names)}{last} topic tells how "
            "it drove, and the task's commands can come from no other"
        )

    def joystick(self) -> str | None:
        """Return the topic whose buttons may be actions, if there is just one."""
        joys = self._recording.of_type(JOY)
        usual = (self._named.get(COMMANDS), self._robot.joystick.topic, *joys[: len(joys) == 1])
        return next((topic for topic in usual if topic in joys), None)

    def odometry(self) -> str | None:
        """Return a topic that shows how the robot really moved, whether or not it is a stream."""
        every = sorted(self._recording.of_type(ODOMETRY), key=len)
        return (
            self._named.get("odometry") or self._configured("odometry") or next(iter(every), None)
        )

    def _command_types(self) -> list[tuple[str, ...]]:
        """Return the types that the task's labels can come from, the best first."""
        if self._space and self._space.unitless:
            return [ACKERMANNS] if self._recording.is_tub else [(JOY,)]
        return [ACKERMANNS, (JOY,)] if self._robot.base.ackermann else [TWISTS, (JOY,), (ODOMETRY,)]

    def _configured(self, name: str) -> str | None:
        """Return the stream's own topic, or the same images by another transport."""
        if (stream := self._robot.streams.get(name)) is None:
            return None
        types = Sensor.named(stream.kind).message_types
        forms = [
            each for each in _forms(stream.topic, stream.kind) if self._types.get(each) in types
        ]
        return next(iter(forms), None)

    def _of_kind(self, kind: str) -> list[str]:
        return topics_of_kind(kind, self._recording, self._firsts, compressed=bool(self._space))

    def _infos(self, name: str, image: str) -> list[str]:
        """Return the CameraInfo beside the image, or those of its frame nearest by name."""
        beside = info_beside(image)
        for topic in (self._named.get(f"{name}.info"), self._robot.streams[name].info, beside):
            if topic and self._types.get(topic) == INFO:
                return [topic]
        shared = {
            topic: len(posixpath.commonpath([topic, image]))
            for topic in self._recording.of_type(INFO)
            if self._firsts[topic].header.frame_id in ("", self._firsts[image].header.frame_id)
        }
        return [topic for topic, length in shared.items() if length == max(shared.values())]


def checked_topics(
    named: Mapping[str, str], roles: Mapping[str, Sequence[str]], recording: Recording
) -> dict[str, str]:
    """Return the user's topics, or raise unless each is of a type that its role allows."""
    for role, topic in named.items():
        if role not in roles:
            raise UnderstudyError(f"--topic: {unknown('name', role, roles)}")
        if rooted(topic) not in (choices := recording.of_type(*roles[role])):
            raise UnderstudyError(
                f"{recording}: {unknown(f'{role} topic', rooted(topic), choices)}"
            )
    return {role: rooted(topic) for role, topic in named.items()}


def topics_of_kind(
    kind: str, recording: Topics, firsts: Mapping[str, Any], compressed: bool
) -> list[str]:
    """Return the topics that could be such a stream, with one transport for each image.

    `firsts` has each image topic's first message. With `compressed`, a JPEG beats its raw image.
    """
    fitting = [
        topic
        for topic in recording.of_type(*Sensor.named(kind).message_types)
        if recording.types[topic] not in IMAGES or _is_depth(firsts[topic]) == (kind == "range")
    ]
    best = {}
    for image in map(image_of, fitting):
        wish = f"{image}/compressed" if compressed and kind == "colour" else image
        best[image] = next(each for each in _forms(wish, kind) if each in fitting)
    return list(best.values())


def only(role: str, candidates: Sequence[str], kind: str, may_guess: bool = True) -> str:
    """Return the one candidate, or raise naming them and the option that chooses."""
    if len(candidates) == 1 and may_guess:
        return candidates[0]
    if not candidates:
        raise UnderstudyError(f"the bag has no {kind} topic for it")
    raise UnderstudyError(
        f"{role} could be {' or '.join(candidates)}; choose with --topic {role}={candidates[0]}"
    )


def _forms(topic: str, kind: str) -> list[str]:
    """Return a topic and its other transports, the best first. Depth as JPEG is useless."""
    image = image_of(topic)
    transports = TRANSPORTS[::-1] if kind == "range" else TRANSPORTS
    others = [image, *(f"{image}/{transport}" for transport in transports)]
    return others if kind == "range" and topic.endswith("/compressed") else [topic, *others]


def _is_depth(image: Any) -> bool:
    encoding = image.encoding if hasattr(image, "encoding") else image.format.partition(";")[0]
    return encoding in DEPTH_ENCODINGS or "compressedDepth" in getattr(image, "format", "")
