"""The messages of ROS 1 and ROS 2 bags, all as ROS 1 defines them."""

from __future__ import annotations

import dataclasses
import re
from functools import lru_cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from understudy import wire

TF_TYPES = ("tf2_msgs/TFMessage", "tf/tfMessage")
DEFINITIONS = {
    **dict.fromkeys(TF_TYPES, "geometry_msgs/TransformStamped[] transforms"),
    "ackermann_msgs/AckermannDrive": (
        "float32 steering_angle\nfloat32 steering_angle_velocity\n"
        "float32 speed\nfloat32 acceleration\nfloat32 jerk"
    ),
    "ackermann_msgs/AckermannDriveStamped": "std_msgs/Header header\nAckermannDrive drive",
}
"""Types that rosbags may lack, and that an older ROS 2 bag does not define either."""
DEPTH_UNITS = 4
"""Bytes that the RealSense SDK appends to every Image, under the standard type's checksum."""
INFO = "sensor_msgs/CameraInfo"
OLD_DISTORTION = re.compile(r"^float64\[5\]\s+D\b", re.MULTILINE)
"""How CameraInfo was defined until 2011, when it gained lens models and binning."""


def ros1_name(name: str) -> str:
    """Return a type's name without ROS 2's `msg`."""
    return name.replace("/msg/", "/")


def message_class(name: str) -> Any:
    """Return the class of a known type."""
    return _store(Stores.ROS1_NOETIC).types[_key(name)]


def from_ros1(raw: bytes, name: str, definition: str) -> Any:
    """Decode a message. The bag's `definition` serves only for an unknown or old type."""
    if name == INFO and OLD_DISTORTION.search(definition):
        return _old_camera_info(raw, definition)
    store = _knowing(Stores.ROS1_NOETIC, name, definition)
    try:
        return store.deserialize_ros1(raw, _key(name))
    except Exception:  # which error tells of bytes left over depends on the version of rosbags
        if name != "sensor_msgs/Image":
            raise
        return store.deserialize_ros1(raw[:-DEPTH_UNITS], _key(name))


def from_ros2(raw: bytes, name: str, definition: str) -> Any:
    """Decode a message as its ROS 1 twin."""
    _knowing(Stores.ROS1_NOETIC, name, definition)
    return _twin(_knowing(Stores.ROS2_HUMBLE, name, definition).deserialize_cdr(raw, _key(name)))


def is_known(name: str) -> bool:
    """Whether a ROS 2 message of this type can be decoded without a definition."""
    return all(
        _key(name) in _store(each).types for each in (Stores.ROS1_NOETIC, Stores.ROS2_HUMBLE)
    )


def _old_camera_info(raw: bytes, definition: str) -> Any:
    old: Any = _store_of(INFO, definition).deserialize_ros1(raw, _key(INFO))
    corner = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0}
    region = {name: getattr(old.roi, name) for name in corner} if hasattr(old, "roi") else corner
    roi = message_class("sensor_msgs/RegionOfInterest")(**region, do_rectify=False)
    return message_class(INFO)(
        _twin(old.header), old.height, old.width, "plumb_bob", old.D, old.K, old.R, old.P, 0, 0, roi
    )


@lru_cache(maxsize=None)
def _store_of(name: str, definition: str) -> Typestore:
    """Return a store with only this version of a type. Header was in roslib until 2011."""
    store = get_typestore(Stores.EMPTY)
    _learn(store, name, definition.replace("roslib/Header", "std_msgs/Header"))
    return store


def _twin(value: Any) -> Any:
    if isinstance(value, list):
        return [_twin(each) for each in value]
    if not hasattr(value, "__msgtype__"):
        return value
    # ROS 2 dropped the header's `seq`, and writes CameraInfo's D, K, R and P in lower case.
    given = {"seq": 0, **vars(value)}
    cls, names = _ros1_layout(value.__msgtype__)
    return cls(**{name: _twin(given[name if name in given else name.lower()]) for name in names})


@lru_cache(maxsize=None)
def _ros1_layout(key: str) -> tuple[Any, list[str]]:
    cls: Any = _store(Stores.ROS1_NOETIC).types[key]
    return cls, [field.name for field in dataclasses.fields(cls) if field.name != "__msgtype__"]


def _key(name: str) -> str:
    return name.replace("/", "/msg/")


def _knowing(release: Stores, name: str, definition: str) -> Typestore:
    store = _store(release)
    _learn(store, name, definition)
    return store


def _learn(store: Typestore, name: str, definition: str) -> None:
    if _key(name) not in store.types:
        found = get_types_from_msg(definition, _key(name))
        store.register({key: spec for key, spec in found.items() if key not in store.types})


@lru_cache(maxsize=None)
def _store(release: Stores) -> Typestore:
    """ROS 1 types go where the episode's writer will look for them."""
    store = wire.typestore() if release == Stores.ROS1_NOETIC else get_typestore(release)
    for name, definition in DEFINITIONS.items():
        _learn(store, name, definition)
    return store
