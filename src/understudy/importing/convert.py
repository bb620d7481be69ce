"""The messages of ROS 1 and ROS 2 bags, all as the classes of understudy.messages."""

from __future__ import annotations

import dataclasses
from functools import lru_cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from understudy.messages import noetic

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


def from_ros1(raw: bytes, msgtype: str) -> Any:
    """Decode a standard message. Their definitions are the same in every ROS 1 release."""
    return _store(Stores.ROS1_NOETIC).deserialize_ros1(raw, msgtype)


def from_ros2(raw: bytes, msgtype: str) -> Any:
    """Decode a standard message as its ROS 1 twin."""
    message = _store(Stores.ROS2_HUMBLE).deserialize_cdr(raw, msgtype)
    return message if msgtype in TF_TYPES else _twin(message)


def _twin(value: Any) -> Any:
    if isinstance(value, list):
        return [_twin(each) for each in value]
    if not dataclasses.is_dataclass(value):
        return value
    # ROS 2 dropped the header's `seq`, and writes CameraInfo's D, K, R and P in lower case.
    given = {"seq": 0, **vars(value)}
    cls = getattr(noetic, given["__msgtype__"].replace("/", "__"))
    names = [field.name for field in dataclasses.fields(cls) if field.name != "__msgtype__"]
    return cls(**{name: _twin(given[name.lower()]) for name in names})


@lru_cache(maxsize=None)
def _store(release: Stores) -> Typestore:
    store = get_typestore(release)
    for name in set(TF_TYPES) - set(store.types):
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store
