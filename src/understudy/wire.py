"""Messages as the bytes that ROS 1 sends. Live topics and bags thus share one decoder."""

from __future__ import annotations

import dataclasses
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from rosbags.typesys.stores import ros1_noetic

from understudy import messages
from understudy.files import SHARE
from understudy.messages import Reading, Snapshot


def type_name(cls: type) -> str:
    """Return the ROS 1 name of a message class, ours or a standard one: "sensor_msgs/Image"."""
    return getattr(cls, "__msgtype__", f"understudy/{cls.__name__}").replace("/msg/", "/")


@lru_cache(maxsize=None)
def definition(name: str) -> tuple[str, str]:
    """Return a type's full text and checksum, as a connection header gives them."""
    return typestore().generate_msgdef(_key(name))


def encode(message: object) -> bytes:
    """Serialise one of understudy.messages, or a standard message."""
    return bytes(serialise(message))


def serialise(message: object) -> memoryview:
    """Return what `encode` does, without its copy."""
    return typestore().serialize_ros1(_to_ros(message), _key(type_name(type(message))))


def decode(raw: bytes, name: str) -> Any:
    """Return the message of type `name` that `raw` holds. Its arrays are views of `raw`."""
    return _from_ros(typestore().deserialize_ros1(raw, _key(name)))


def learn(name: str, text: str) -> None:
    """Make a driver's own type known from its definition, so that it need not be installed."""
    if _key(name) not in typestore().types:
        found = get_types_from_msg(text, _key(name))
        typestore().register(
            {key: spec for key, spec in found.items() if key not in typestore().types}
        )


@lru_cache(maxsize=None)
def typestore() -> Typestore:
    """Return every type that is known: the standard ones, ours, and those from `learn`."""
    store = get_typestore(Stores.ROS1_NOETIC)
    ours = {}
    for path in (SHARE / "msg").glob("*.msg"):
        ours.update(get_types_from_msg(path.read_text(), f"understudy/msg/{path.stem}"))
    store.register(ours)
    return store


def _key(name: str) -> str:
    return name.replace("/", "/msg/")


def _ours(name: str, /, **fields: Any) -> Any:
    return typestore().types[f"understudy/msg/{name}"](**fields)


def _to_ros(value: Any) -> Any:
    if isinstance(value, Snapshot):
        readings = [_reading_to_ros(*item) for item in value.readings.items()]
        return _ours("Snapshot", **{**vars(value), "id": _to_ros(value.id), "readings": readings})
    if isinstance(value, tuple):
        return [_to_ros(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    if not dataclasses.is_dataclass(value) or hasattr(value, "__msgtype__"):
        return value
    fields: dict[str, Any] = {}
    for field in dataclasses.fields(value):
        item = getattr(value, field.name)
        if field.type == "tuple[float, ...]":
            fields[field.name] = np.array(item, dtype=float)
        elif field.default is None:  # ROS has no optional field, so it is a list of one or none.
            fields[field.name] = [_to_ros(item)] if item else []
        else:
            fields[field.name] = _to_ros(item)
    return _ours(type(value).__name__, **fields)


def _reading_to_ros(stream: str, reading: Reading) -> Any:
    name = type_name(type(reading.message))
    return _ours(
        "Reading",
        stream=stream,
        type=name,
        data=np.frombuffer(serialise(reading.message), np.uint8),
        definition="" if _key(name) in ros1_noetic.FIELDDEFS else definition(name)[0],
        info=[reading.info] if reading.info else [],
        pose=reading.pose.astype(float).ravel(),
    )


def _from_ros(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return tuple(value.tolist())
    if isinstance(value, list):
        return tuple(map(_from_ros, value))
    package, _, name = getattr(value, "__msgtype__", "").partition("/msg/")
    if package != "understudy":
        return value
    if name == "Snapshot":
        readings = {each.stream: _reading_from_ros(each) for each in value.readings}
        return Snapshot(_from_ros(value.id), value.stamp, readings, value.previous_action)
    cls = getattr(messages, name)
    fields = {f.name: _from_ros(getattr(value, f.name)) for f in dataclasses.fields(cls)}
    for field in dataclasses.fields(cls):
        if isinstance(field.default, Enum):
            fields[field.name] = type(field.default)(fields[field.name])
        elif field.default is None:
            fields[field.name] = next(iter(fields[field.name]), None)
    return cls(**fields)


def _reading_from_ros(reading: Any) -> Reading:
    learn(reading.type, reading.definition)
    message = decode(reading.data.data, reading.type)
    return Reading(message, reading.pose.reshape(4, 4), next(iter(reading.info), None))
