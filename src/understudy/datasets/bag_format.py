"""The records of a ROS 1 bag, version 2.0.

rosbags keeps an index entry in memory for every message, writes a chunk only once it is whole, and
reads nothing without an index. Long recordings that must survive a crash can afford none of these.
"""

from __future__ import annotations

import struct
from enum import IntEnum
from typing import NamedTuple

from understudy.errors import UnderstudyError

MAGIC = b"#ROSBAG V2.0\n"
MAX_MESSAGE_BYTES = 256_000_000
SECOND = 10**9
UINT32, UINT64, PAIR = struct.Struct("<I"), struct.Struct("<Q"), struct.Struct("<II")


class ContentError(UnderstudyError):
    """A bag's content breaks the format. Whoever knows the file's name adds it."""


class Op(IntEnum):
    """The kind of a record."""

    MESSAGE = 2
    BAG_HEADER = 3
    CHUNK_INDEX = 4
    CHUNK = 5
    CHUNK_INFO = 6
    CONNECTION = 7


class MessageType(NamedTuple):
    """A type as a bag describes it."""

    name: str
    """Such as "sensor_msgs/Image"."""
    definition: str
    md5: str


class Message(NamedTuple):
    """A serialised message and its topic."""

    topic: str
    type: MessageType
    data: bytes


def sized(data: bytes) -> bytes:
    """Return bytes with their length in front."""
    return UINT32.pack(len(data)) + data


def pack_fields(**fields: bytes) -> bytes:
    """Return the fields of a record's header, or of a connection."""
    return b"".join([sized(b"%s=%s" % (name.encode(), value)) for name, value in fields.items()])


def unpack_fields(block: bytes) -> dict[bytes, bytes]:
    """Undo `pack_fields`, or raise ValueError or struct.error."""
    fields, end = {}, 0
    while end < len(block):
        start = end + UINT32.size
        end = start + UINT32.unpack_from(block, end)[0]
        name, value = block[start:end].split(b"=", 1)
        fields[name] = value
    if end != len(block):
        raise ValueError("a field is longer than its header")
    return fields


def record_start(op: Op, length: int, **fields: bytes) -> bytes:
    """Return all of a record that comes before its `length` bytes of data."""
    return sized(pack_fields(op=bytes([op]), **fields)) + UINT32.pack(length)


def starts_as_bag(start: bytes) -> bool:
    """Whether a file's first bytes are a bag's, allowing for a cut or zeros from any point on."""
    return MAGIC.startswith(start.rstrip(b"\0"))
