"""Bags as other tools record them. A record is (arrival in seconds, topic, message)."""

import dataclasses
import math

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from understudy.messages import header, noetic
from understudy.sim import sensors
from understudy.state import Pose2D

START = 1_600_000_000.0
TF = "tf2_msgs/msg/TFMessage"
ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
ACKERMANN = "ackermann_msgs/msg/AckermannDrive"
WHISKERS = "whisker_msgs/msg/Whiskers"
OWN_TYPES = {
    ACKERMANN: "float32 steering_angle\nfloat32 steering_angle_velocity\nfloat32 speed\n"
    "float32 acceleration\nfloat32 jerk",
    f"{ACKERMANN}Stamped": "std_msgs/Header header\nAckermannDrive drive",
    WHISKERS: "std_msgs/Header header\nfloat32[] bends",
}


def _learn_own_types(store):
    for name, text in OWN_TYPES.items():
        store.register(get_types_from_msg(text, name))
    return store


_learn_own_types(ROS1)


def write_bag(path, records, compression=None, in_order=False, suffix=b""):
    """`in_order` writes the records as they come, and `suffix` follows every Image."""
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])

    def serialise(message, kind):
        return bytes(ROS1.serialize_ros1(message, kind)) + suffix * kind.endswith("/Image")

    return _write(writer, ROS1, serialise, records, in_order) or path


def write_ros2_bag(path, records, storage="SQLITE3", in_order=False, compress=None):
    store = _learn_own_types(get_typestore(Stores.ROS2_HUMBLE))

    def twin(value):
        if isinstance(value, list):
            return list(map(twin, value))
        if not dataclasses.is_dataclass(value):
            return value
        fields = {key.lower(): twin(each) for key, each in vars(value).items() if key != "seq"}
        return store.types[fields.pop("__msgtype__")](**fields)

    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compress:
        writer.set_compression(rosbag2.CompressionMode[compress], rosbag2.CompressionFormat.ZSTD)
    _write(writer, store, lambda m, t: store.serialize_cdr(twin(m), t), records, in_order)
    return path


def _write(writer, store, serialise, records, in_order):
    connections = {}
    with writer:
        for arrival, topic, message in records if in_order else by_arrival(records):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], round(arrival * 1e9), serialise(message, kind))


def by_arrival(records):
    return sorted(records, key=lambda record: record[0])


def twist(linear, angular, sideways=0):
    vector = sensors.Vector3
    return noetic.geometry_msgs__msg__Twist(vector(linear, sideways, 0), vector(0, 0, angular))


def command(kind, stamp, speed, turn):
    """A Twist, TwistStamped, AckermannDrive or AckermannDriveStamped."""
    if kind.startswith("Twist"):
        plain, stamped = twist(speed, turn), noetic.geometry_msgs__msg__TwistStamped
    else:
        plain, stamped = (
            ROS1.types[ACKERMANN](turn, 0, speed, 0, 0),
            ROS1.types[f"{ACKERMANN}Stamped"],
        )
    return stamped(header(stamp, ""), plain) if kind.endswith("Stamped") else plain


def odometry(speeds_at, seconds, topic="/odom"):
    """Fifty a second, of a robot whose linear and angular speed is `speeds_at(seconds)`."""
    x, y, yaw = 0.0, 0.0, 3.0
    for at in np.arange(0.01, seconds, 0.02):
        pose = Pose2D(x, y, math.remainder(yaw, math.tau))
        yield START + at, topic, sensors.odometry(header(START + at, ""), "", pose)
        v, w = speeds_at(at + 1e-6)
        x, y, yaw = x + v * math.cos(yaw) / 50, y + v * math.sin(yaw) / 50, yaw + w / 50


def joy(stamp, axes=(0, 0), pressed=()):
    buttons = np.isin(np.arange(11), pressed).astype(np.int32)
    return noetic.sensor_msgs__msg__Joy(header(stamp, ""), np.array(axes, np.float32), buttons)


def tf(stamp, parent, child, pose):
    turn = sensors.Quaternion(*Rotation.from_matrix(pose[:3, :3].copy()).as_quat())
    transform = noetic.geometry_msgs__msg__Transform(sensors.Vector3(*pose[:3, 3]), turn)
    link = noetic.geometry_msgs__msg__TransformStamped(header(stamp, parent), child, transform)
    return ROS1.types[TF]([link])


def frames(
    seconds, topic="/front/image", start=START, clock=0.0, latency=0.02, size=(4, 6), rate=10
):
    """With the frame's number in red. `clock` is the camera's less the recorder's."""
    for number in range(round(seconds * rate)):
        taken, rgb = start + number / rate, np.full((*size, 3), (number % 256, 0, 200), np.uint8)
        yield taken + latency, topic, sensors.colour_image(header(taken + clock, "eye"), rgb)


def sensed(topic, reading, arrival):
    """The records of a reading, under a topic of this name."""
    stamp = header(arrival - 0.01, reading.message.header.frame_id)
    yield arrival, f"{topic}/data", dataclasses.replace(reading.message, header=stamp)
    if reading.info:
        yield arrival, f"{topic}/camera_info", dataclasses.replace(reading.info, header=stamp)
