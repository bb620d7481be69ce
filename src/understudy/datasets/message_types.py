"""Sensor messages to and from their bytes in a bag. A plug-in's type is learnt from the bag."""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype

from understudy import wire
from understudy.datasets.bag_format import MAX_MESSAGE_BYTES, ContentError, Message, MessageType
from understudy.messages import noetic


class VersionError(ContentError):
    """The bag may be sound, so nothing should try to mend it."""


def serialised(topic: str, message: Any) -> Message:
    """Return one of rosbags' dataclasses as bytes for a topic."""
    kind = known_type(wire.type_name(type(message)))
    try:
        data = wire.encode(message)
    except (struct.error, ValueError) as error:
        raise ContentError(f"{topic} holds a value that its type cannot: {error}") from None
    return within_limit(Message(topic, kind, data))


def within_limit(message: Message) -> Message:
    """Return a message, or raise if it is too long to be read back."""
    if len(message.data) > MAX_MESSAGE_BYTES:
        raise ContentError(f"{message.topic} is past the limit of {MAX_MESSAGE_BYTES / 1e6:g} MB")
    return message


def deserialised(message: Message) -> Any:
    """Undo `serialised`."""
    try:
        return wire.decode(message.data, _learnt(message.type))
    except (AssertionError, SerdeError, struct.error, ValueError):
        raise ContentError(f"{message.topic} holds no {message.type.name}") from None


@lru_cache(maxsize=None)
def known_type(name: str) -> MessageType:
    """Return a type of the type store."""
    if normalize_msgtype(name) not in wire.typestore().types:
        raise ContentError(f"the message type {name} is unknown; give it to understudy.wire.learn")
    return MessageType(name, *wire.definition(name))


def is_standard(kind: MessageType) -> bool:
    """Whether a type is one of ROS's own."""
    return normalize_msgtype(kind.name) in noetic.FIELDDEFS


@lru_cache(maxsize=256)
def verified(kind: MessageType) -> MessageType:
    """Return a bag's type with a definition that can be trusted, or raise if it has none."""
    if is_standard(kind):
        return known_type(kind.name)
    # In a store of its own, since the shared one can never forget a damaged definition.
    store, key = get_typestore(Stores.EMPTY), normalize_msgtype(kind.name)
    try:
        store.register(get_types_from_msg(kind.definition, key))
        if store.generate_msgdef(key)[1] == kind.md5:
            return kind
    except (AssertionError, KeyError, RecursionError, SyntaxError, TypesysError, ValueError):
        pass
    raise ContentError(f"the definition of {kind.name!r} fails its checksum")


@lru_cache(maxsize=256)
def _learnt(kind: MessageType) -> str:
    kind = verified(kind)
    wire.learn(kind.name, kind.definition)
    if known_type(kind.name).md5 != kind.md5:
        raise VersionError(f"its {kind.name} is another version of that type than the one in use")
    return kind.name
