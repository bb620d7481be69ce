"""How an episode lies in a bag: the sensors' own messages, and JSON for the rest.

The order is the header; then each step's sensor messages followed by its record; then the ending.
A step exists once its record does. docs/formats.md describes the format for other tools.
"""

from __future__ import annotations

import hashlib
import zlib
from dataclasses import replace
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from understudy.config import Settings
from understudy.config.section import describe
from understudy.datasets.bag_format import UINT32, ContentError, Message, MessageType, sized
from understudy.datasets.message_types import (
    VersionError,
    deserialised,
    is_standard,
    known_type,
    serialised,
    verified,
    within_limit,
)
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.messages import ActionResult, Driver, Proposal, Reading, Snapshot, StepId

FORMAT = 2
HEADER = "/episode/header"
STEP = "/episode/step"
ENDING = "/episode/ending"
FORMAT_1_HELP = "the clone needs help: "
"""In format 1, a request for help is a choice with no action whose reason begins so."""
CHECKSUM = b',"crc":"%08x"}'
"""From format 2 on, a document ends with the CRC-32 of its text up to here."""

D = TypeVar("D", bound="Document")


class Document(BaseModel):
    """JSON in a std_msgs/String. JSON has no NaN or Infinity, so those are written as strings."""

    model_config = ConfigDict(
        frozen=True, ser_json_inf_nan="strings", revalidate_instances="always"
    )

    @classmethod
    def of(cls: type[D], **fields: Any) -> D:
        """Validate before writing, so that whatever is written can be read."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise ContentError(describe(error)) from None

    @classmethod
    def parse(cls: type[D], message: Message, format: int) -> D:
        """Read a message of an episode of some format."""
        _check_text(message, format)
        try:
            return cls.model_validate_json(message.data[UINT32.size :])
        except ValidationError as error:
            raise ContentError(f"{message.topic}: {describe(error)}") from None

    def on(self, topic: str) -> Message:
        """Return this as a message."""
        unclosed = self.model_dump_json().encode()[:-1]
        text = unclosed + CHECKSUM % zlib.crc32(unclosed)
        return within_limit(Message(topic, document_type(), sized(text)))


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

    def __init__(self, header: Message) -> None:
        self._hash = hashlib.sha256(header.data)

    def add(self, record: Message) -> None:
        """Take in a step's record."""
        self._hash.update(record.data)

    def closing(self, result: EpisodeResult) -> Closing:
        """Return what must follow the messages so far, if the episode ended so."""
        whole = self._hash.copy()
        whole.update(f"{result.outcome} {result.steps} {result.interventions}".encode())
        return Closing.of(ending=result, digest=whole.hexdigest())


class StreamRecord(Document):
    """What a step keeps of one reading, beside its messages."""

    pose: list[float] = Field(min_length=16, max_length=16)
    """The 4×4 transform to the base frame, row by row."""
    crc: int
    """CRC-32 of the message and then its CameraInfo, each after its type's name from format 2."""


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


class PackedStep(NamedTuple):
    """A step's record, with the messages that hold the step."""

    record: StepRecord
    sensors: list[Message]
    message: Message
    """The record's own."""


def document_type() -> MessageType:
    """Return the type of the header, the records and the ending."""
    return known_type("std_msgs/String")


def stream_topics(stream: str) -> tuple[str, str]:
    """Return the topics of a stream's message and of its CameraInfo."""
    topic = f"/episode/{stream}"
    if topic in (HEADER, STEP, ENDING):
        raise ContentError(f"a stream may not be named {stream!r}; rename it in the robot's file")
    return topic, f"{topic}/camera_info"


_settings: WeakValueDictionary[str, Settings] = WeakValueDictionary()
"""One copy of each in use. A copy per episode is 30 kB, and sets off full garbage collections."""


def read_header(message: Message) -> tuple[EpisodeHeader, int]:
    """Return the header and the format, which is checked before anything that depends on it."""
    format = Version.parse(message, 1).format
    if format > FORMAT:
        raise VersionError(
            f"the episode has format {format}, and this version reads up to {FORMAT}; "
            "update Understudy"
        )
    _check_text(message, format)
    try:
        header = Opening.parse(message, format).episode
    except ContentError as error:
        raise VersionError(f"this version cannot read the episode's header ({error})") from None
    shared = _settings.setdefault(header.settings.model_dump_json(), header.settings)
    return replace(header, settings=shared), format


def read_record(message: Message, format: int) -> StepRecord:
    """Return a step's record, with the meaning that it had in its format."""
    record = StepRecord.parse(message, format)
    if format == 1:
        return record.model_copy(update={"proposals": tuple(map(_upgraded, record.proposals))})
    return record


def pack(step: Step) -> tuple[list[Message], Message]:
    """Return a step's sensor messages, and the record that commits them."""
    snapshot = step.snapshot
    messages, streams = [], {}
    for stream, reading in snapshot.readings.items():
        parts = zip(stream_topics(stream), (reading.message, reading.info))
        own = [serialised(topic, part) for topic, part in parts if part is not None]
        streams[stream] = {"pose": np.ravel(reading.pose).tolist(), "crc": _crc(own, FORMAT)}
        messages += own
    record = StepRecord.of(
        id=snapshot.id,
        stamp=snapshot.stamp,
        previous_action=snapshot.previous_action,
        streams=streams,
        driver=step.driver,
        proposals=step.proposals,
        result=step.result,
        intervention=step.intervention,
    )
    return messages, record.on(STEP)


def unpack(messages: Iterable[Message], format: int) -> Iterator[Step]:
    """Yield each step that is committed among `messages`, checking its sensor messages."""
    for record, waiting in _committed(messages, format):
        readings = {}
        for stream, kept in record.streams.items():
            sensed, *info = map(deserialised, _stream_messages(record, stream, waiting, format))
            readings[stream] = Reading(sensed, np.array(kept.pose).reshape(4, 4), *info)
        yield record.step(readings)


def check_steps(messages: Iterable[Message], format: int) -> None:
    """Check what `unpack` does, without deserialising."""
    for record, waiting in _committed(messages, format):
        sensor_messages(record, waiting, format)


def sensor_messages(
    record: StepRecord, waiting: Mapping[str, Message], format: int
) -> list[Message]:
    """Return a step's sensor messages, checked, given those since the last record by topic."""
    return [
        message._replace(type=verified(message.type))
        for stream in record.streams
        for message in _stream_messages(record, stream, waiting, format)
    ]


def _committed(
    messages: Iterable[Message], format: int
) -> Iterator[tuple[StepRecord, dict[str, Message]]]:
    waiting: dict[str, Message] = {}
    for message in messages:
        if message.topic == STEP:
            yield read_record(message, format), waiting
            waiting = {}
        else:
            waiting[message.topic] = message


def _stream_messages(
    record: StepRecord, stream: str, waiting: Mapping[str, Message], format: int
) -> list[Message]:
    """Return a stream's message and any CameraInfo."""
    own = [waiting[topic] for topic in stream_topics(stream) if topic in waiting]
    if not own or _crc(own, format) != record.streams[stream].crc:
        fault = "fails its checksum" if own else "is missing"
        raise ContentError(f"the {stream!r} message of step {record.id.step} {fault}")
    return own


def _check_text(message: Message, format: int) -> None:
    text = message.data[UINT32.size :]
    unclosed = text[: -len(CHECKSUM % 0)]
    checked = format == 1 or text.endswith(CHECKSUM % zlib.crc32(unclosed))
    if not checked or message.data != sized(text):
        raise ContentError(f"a message on {message.topic} fails its checksum")


def _upgraded(proposal: Proposal) -> Proposal:
    choice = proposal.choice
    if choice.action or not choice.reason.startswith(FORMAT_1_HELP):
        return proposal
    return replace(proposal, choice=replace(choice, needs_help=True))


def _crc(messages: Iterable[Message], format: int) -> int:
    crc = 0
    for message in messages:
        if format > 1:
            crc = zlib.crc32(message.type.name.encode(), crc)
        elif not is_standard(message.type):
            raise ContentError(f"{message.topic} has the unknown type {message.type.name!r}")
        crc = zlib.crc32(message.data, crc)
    return crc
