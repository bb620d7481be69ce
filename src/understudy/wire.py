"""Messages as the bytes that ROS 1 sends. Live topics and bags thus share one decoder."""

from __future__ import annotations

import dataclasses
from functools import lru_cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from understudy import messages
from understudy.files import SHARE
from understudy.messages import Reading, Snapshot

SLOTS = {
    "sensor_msgs/Image": "image",
    "sensor_msgs/CompressedImage": "compressed",
    "sensor_msgs/PointCloud2": "cloud",
    "sensor_msgs/Imu": "imu",
    "nav_msgs/Odometry": "odometry",
}
"""The field of msg/Reading.msg that holds each type."""


def type_name(cls: type) -> str:
    """Return the ROS 1 name of a message class, ours or a standard one: "sensor_msgs/Image"."""
    return getattr(cls, "__msgtype__", f"understudy/{cls.__name__}").replace("/msg/", "/")


def definition(name: str) -> tuple[str, str]:
    """Return a type's full text and checksum, as a connection header gives them."""
    return _store().generate_msgdef(_key(name))


def encode(message: object) -> bytes:
    """Serialise one of understudy.messages, or a standard message."""
    return bytes(serialise(message))


def serialise(message: object) -> memoryview:
    """Return what `encode` does, without its copy."""
    return _store().serialize_ros1(_to_ros(message), _key(type_name(type(message))))


def decode(raw: bytes, name: str) -> Any:
    """Return the message of type `name` that `raw` holds. Its arrays are views of `raw`."""
    return _from_ros(_store().deserialize_ros1(raw, _key(name)))


def learn(name: str, text: str) -> None:
    """Make a driver's own type known from its definition, so that it need not be installed."""
    if _key(name) not in _store().types:
        found = get_types_from_msg(text, _key(name))
        _store().register({key: spec for key, spec in found.items() if key not in _store().types})


@lru_cache(maxsize=None)
def _store() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    ours = {}
    for path in (SHARE / "msg").glob("*.msg"):
        ours.update(get_types_from_msg(path.read_text(), f"understudy/msg/{path.stem}"))
    store.register(ours)
    return store


def _key(name: str) -> str:
    return name.replace("/", "/msg/")


def _ours(name: str, **fields: Any) -> Any:
    return _store().types[f"understudy/msg/{name}"](**fields)


def _to_ros(value: Any) -> Any:
    if isinstance(value, Snapshot):
        readings = [_reading_to_ros(*item) for item in value.readings.items()]
        fields = {**vars(value), "id": _to_ros(value.id), "readings": readings}
        return _ours("Snapshot", **fields)
    if not dataclasses.is_dataclass(value) or hasattr(value, "__msgtype__"):
        return value
    fields = {}
    for field in dataclasses.fields(value):
        item = getattr(value, field.name)
        numeric = field.type == "tuple[float, ...]"
        fields[field.name] = np.array(item, dtype=float) if numeric else _to_ros(item)
    return _ours(type(value).__name__, **fields)


def _reading_to_ros(stream: str, reading: Reading) -> Any:
    slots: dict[str, list[Any]] = {slot: [] for slot in SLOTS.values()}
    slots[SLOTS[type_name(type(reading.message))]].append(reading.message)
    info = [reading.info] if reading.info else []
    return _ours(
        "Reading", stream=stream, info=info, pose=reading.pose.astype(float).ravel(), **slots
    )


def _from_ros(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return tuple(value.tolist())
    if isinstance(value, list):
        return tuple(value)
    package, _, name = getattr(value, "__msgtype__", "").partition("/msg/")
    if package != "understudy":
        return value
    cls = getattr(messages, name)
    fields = {f.name: _from_ros(getattr(value, f.name)) for f in dataclasses.fields(cls)}
    if cls is Snapshot:
        fields["readings"] = {each.stream: _reading_from_ros(each) for each in value.readings}
    return cls(**fields)


def _reading_from_ros(reading: Any) -> Reading:
    (message,) = (each for slot in SLOTS.values() for each in getattr(reading, slot))
    return Reading(message, reading.pose.reshape(4, 4), next(iter(reading.info), None))
