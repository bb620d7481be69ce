"""Bags as other tools record them. A record is (arrival in seconds, topic, message)."""

import dataclasses

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from understudy.messages import header, noetic
from understudy.sim import sensors

START = 1_600_000_000.0
TF = "tf2_msgs/msg/TFMessage"
ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))


def write_bag(path, records, compression=None):
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    return _write(writer, ROS1, ROS1.serialize_ros1, records) or path


def write_ros2_bag(path, records, storage="SQLITE3"):
    store = get_typestore(Stores.ROS2_HUMBLE)

    def twin(value):
        if isinstance(value, list):
            return list(map(twin, value))
        if not dataclasses.is_dataclass(value):
            return value
        fields = {key.lower(): twin(each) for key, each in vars(value).items() if key != "seq"}
        return store.types[fields.pop("__msgtype__")](**fields)

    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    return _write(writer, store, lambda m, t: store.serialize_cdr(twin(m), t), records) or path


def _write(writer, store, serialise, records):
    connections = {}
    with writer:
        for arrival, topic, message in sorted(records, key=lambda record: record[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], round(arrival * 1e9), serialise(message, kind))


def twist(linear, angular):
    vector = sensors.Vector3
    return noetic.geometry_msgs__msg__Twist(vector(linear, 0, 0), vector(0, 0, angular))


def joy(stamp, axes=(0, 0), pressed=()):
    buttons = np.isin(np.arange(11), pressed).astype(np.int32)
    return noetic.sensor_msgs__msg__Joy(header(stamp, ""), np.array(axes, np.float32), buttons)


def tf(stamp, parent, child, pose):
    turn = sensors.Quaternion(*Rotation.from_matrix(pose[:3, :3].copy()).as_quat())
    transform = noetic.geometry_msgs__msg__Transform(sensors.Vector3(*pose[:3, 3]), turn)
    link = noetic.geometry_msgs__msg__TransformStamped(header(stamp, parent), child, transform)
    return ROS1.types[TF]([link])


def frames(seconds, topic="/front/image", start=START, clock=0.0, latency=0.02, size=(4, 6)):
    """Ten a second, with the frame's number in red. `clock` is the camera's less the recorder's."""
    for number in range(round(seconds * 10)):
        taken, rgb = start + number / 10, np.full((*size, 3), (number % 256, 0, 200), np.uint8)
        yield taken + latency, topic, sensors.colour_image(header(taken + clock, "eye"), rgb)


def sensed(topic, reading, arrival):
    """The records of a reading, under a topic of this name."""
    stamp = header(arrival - 0.01, reading.message.header.frame_id)
    yield arrival, f"{topic}/data", dataclasses.replace(reading.message, header=stamp)
    if reading.info:
        yield arrival, f"{topic}/camera_info", dataclasses.replace(reading.info, header=stamp)
