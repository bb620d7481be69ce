"""How an episode lies in a bag: standard messages only, and JSON for the rest.

The order is the header; then each step's sensor messages followed by its record; then the ending.
A step exists once its record does. docs/data.md describes the format for other tools.
"""

from __future__ import annotations

import hashlib
import struct
import zlib
from dataclasses import asdict, replace
from typing import Any, Iterable, Iterator, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rosbags.typesys import Stores, get_typestore

from understudy.config import Settings
from understudy.config.section import describe
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Driver, Proposal, Reading, Snapshot, StepId, noetic

FORMAT = 2
HEADER = "/episode/header"
STEP = "/episode/step"
ENDING = "/episode/ending"
MAX_MESSAGE_BYTES = 256_000_000
TYPES = get_typestore(Stores.ROS1_NOETIC)

D = TypeVar("D", bound="Document")


class ContentError(UnderstudyError):
    """A bag's content breaks the format. Whoever knows the file's name adds it."""


class VersionError(ContentError):
    """The bag may be sound, so nothing should try to mend it."""


class Message(NamedTuple):
    """A serialised message and where it goes."""

    topic: str
    type: str
    data: bytes

    @classmethod
    def of(cls, topic: str, message: Any) -> Message:
        """Serialise one of rosbags' dataclasses."""
        try:
            data = bytes(TYPES.serialize_ros1(message, message.__msgtype__))
        except (struct.error, ValueError) as error:
            raise ContentError(f"{topic} holds a value that its type cannot: {error}") from None
        if len(data) > MAX_MESSAGE_BYTES:
            raise ContentError(f"{topic} is past the limit of {MAX_MESSAGE_BYTES / 1e6:g} MB")
        return cls(topic, message.__msgtype__, data)


class Document(BaseModel):
    """JSON in a std_msgs/String. JSON has no NaN or Infinity, so those are written as strings."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    @classmethod
    def of(cls: type[D], **fields: Any) -> D:
        """Validate before writing, so that whatever is written can be read."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise ContentError(describe(error)) from None

    @classmethod
    def parse(cls: type[D], message: Message) -> D:
        """Read the JSON that follows a String's four bytes of length."""
        try:
            return cls.model_validate_json(bytes(message.data[4:]))
        except ValidationError as error:
            raise ContentError(f"{message.topic}: {describe(error)}") from None

    def on(self, topic: str) -> Message:
        """Return this as a message."""
        return Message.of(topic, noetic.std_msgs__msg__String(self.model_dump_json()))


class Version(Document):
    """The one key that every format's header has."""

    format: int = Field(ge=1)


class Opening(Version):
    """The content of /episode/header."""

    episode: EpisodeHeader


class Closing(Document):
    """The content of /episode/ending."""

    ending: EpisodeResult
    digest: str
    """See `Digest`."""


class Digest:
    """SHA-256 of the header, the step records and the ending. The records check all the rest."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, message: Message) -> None:
        """Take in the header or a step's record."""
        self._hash.update(message.data)

    def closing(self, ending: EpisodeResult) -> Closing:
        """Return what must follow the messages so far, if the episode ended so."""
        whole = self._hash.copy()
        whole.update(f"{ending.outcome} {ending.steps} {ending.interventions}".encode())
        return Closing.of(ending=asdict(ending), digest=whole.hexdigest())


class StreamRecord(Document):
    """What a step keeps of one reading, beside its messages."""

    pose: list[float] = Field(min_length=16, max_length=16)
    """The 4×4 transform to the base frame, row by row."""
    crc: int
    """CRC-32 of the serialised message followed by its CameraInfo."""


class StepRecord(Document):
    """The content of /episode/step: all of a step but its sensor messages."""

    id: StepId
    stamp: float
    previous_action: str
    streams: dict[str, StreamRecord]
    driver: Driver
    proposals: tuple[Proposal, ...]
    result: ActionResult | None
    intervention: str

    def step(self, readings: dict[str, Reading]) -> Step:
        """Return the step with these readings."""
        snapshot = Snapshot(self.id, self.stamp, readings, self.previous_action)
        return Step(snapshot, self.driver, self.proposals, self.result, self.intervention)


def stream_topics(stream: str) -> tuple[str, str]:
    """Return the topics of a stream's message and of its CameraInfo."""
    topic = f"/episode/{stream}"
    if topic in (HEADER, STEP, ENDING):
        raise ContentError(f"a stream may not be named {stream!r}; rename it in the robot's file")
    return topic, f"{topic}/camera_info"


_settings: WeakValueDictionary[str, Settings] = WeakValueDictionary()
"""One copy of each in use. A copy per episode is 30 kB, and sets off full garbage collections."""


def read_header(message: Message) -> EpisodeHeader:
    """Return the header, having checked the version before anything that depends on it."""
    version = Version.parse(message).format
    if version > FORMAT:
        raise VersionError(
            f"the episode has format {version}, and this version reads up to {FORMAT}; "
            "update Understudy"
        )
    try:
        header = Opening.parse(message).episode
    except ContentError as error:
        raise VersionError(f"this version cannot read the episode's header ({error})") from None
    shared = _settings.setdefault(header.settings.model_dump_json(), header.settings)
    return replace(header, settings=shared)


def pack(step: Step) -> tuple[list[Message], Message]:
    """Return a step's sensor messages, and the record that commits them."""
    snapshot = step.snapshot
    messages, streams = [], {}
    for stream, reading in snapshot.readings.items():
        parts = zip(stream_topics(stream), (reading.message, reading.info))
        own = [Message.of(topic, part) for topic, part in parts if part is not None]
        streams[stream] = {"pose": np.ravel(reading.pose).tolist(), "crc": _crc(own)}
        messages += own
    record = StepRecord.of(
        id=asdict(snapshot.id),
        stamp=snapshot.stamp,
        previous_action=snapshot.previous_action,
        streams=streams,
        driver=step.driver,
        proposals=[asdict(proposal) for proposal in step.proposals],
        result=step.result and asdict(step.result),
        intervention=step.intervention,
    )
    return messages, record.on(STEP)


def unpack(messages: Iterable[Message]) -> Iterator[Step]:
    """Yield each step that is committed among `messages`, checking its sensor messages."""
    waiting: dict[str, Message] = {}
    for message in messages:
        if message.topic == STEP:
            yield assemble(StepRecord.parse(message), waiting)
            waiting = {}
        else:
            waiting[message.topic] = message


def assemble(record: StepRecord, waiting: dict[str, Message]) -> Step:
    """Return a record's step, given the messages since the record before it, by topic."""
    return record.step({name: _reading(record, name, waiting) for name in record.streams})


def _reading(record: StepRecord, stream: str, waiting: dict[str, Message]) -> Reading:
    own = [waiting[topic] for topic in stream_topics(stream) if topic in waiting]
    if not own or _crc(own) != record.streams[stream].crc:
        fault = "fails its checksum" if own else "is missing"
        raise ContentError(f"the {stream!r} message of step {record.id.step} {fault}")
    parts: list[Any] = [TYPES.deserialize_ros1(each.data, each.type) for each in own]
    return Reading(parts[0], np.reshape(record.streams[stream].pose, (4, 4)), *parts[1:])


def _crc(messages: Iterable[Message]) -> int:
    crc = 0
    for message in messages:
        crc = zlib.crc32(message.data, crc)
    return crc
