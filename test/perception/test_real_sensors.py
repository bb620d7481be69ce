"""Recordings of a RealSense D435 and of a Phidgets IMU that was mounted upside down."""

from itertools import islice

import numpy as np
import pytest
from rosbags.rosbag1 import Reader
from rosbags.typesys import Stores, get_typestore

from support.reference import plain_features
from support.shared import shared_file
from understudy.config import load_settings
from understudy.config.robot import Mount
from understudy.messages import Reading, Snapshot, StepId, header
from understudy.perception.attitude import roll_pitch
from understudy.perception.decode import colour, depth
from understudy.perception.geometry import mount_matrix
from understudy.sim.sensors import accelerometer
from understudy.tasks.stepfield.features import TerrainEncoder

D435 = "single_depth_color_640x480.bag"
DEPTH = "/device_0/sensor_0/Depth_0"


def read(bag, topic):
    store = get_typestore(Stores.ROS1_NOETIC)
    with Reader(shared_file(f"bags/{bag}")) as reader:
        found = reader.messages([each for each in reader.connections if each.topic == topic])
        return [store.deserialize_ros1(raw, on.msgtype) for on, _, raw in islice(found, 300)]


def test_the_d435s_images_decode():
    metres = depth(read(D435, f"{DEPTH}/image/data")[0])
    assert np.isnan(metres).mean() == pytest.approx(0.07, abs=0.01)
    rgb = colour(read(D435, "/device_0/sensor_1/Color_0/image/data")[0])
    assert (rgb.shape, rgb[0, 0].tolist()) == ((480, 640, 3), [172, 150, 115])


def test_the_d435_at_rest_gives_the_plain_features_and_counts_as_stuck():
    terrain = {"window": {"x": [0.4, 1.1], "y": [-0.36, 0.36]}}
    settings = load_settings("stepfield", changes={"task": {"terrain": terrain}})
    pose = mount_matrix(Mount(xyz=(0.4, 0, 1), rpy=np.radians([-165, 0, -90]).tolist()))
    info = read(D435, f"{DEPTH}/info/camera_info")[0]
    level = Reading(accelerometer(header(1, "imu"), [0, 0, 9.81]))
    encoder = TerrainEncoder(settings)
    for step, image in enumerate(read(D435, f"{DEPTH}/image/data")):
        readings = {"range": Reading(image, pose, info), "imu": level}
        features = encoder.update(Snapshot(StepId("d435", step), 1, readings, "forward"))

    millimetres = image.data.view("<u2").reshape(480, 640)
    v, u = np.nonzero(millimetres)
    rays = np.linalg.solve(info.K.reshape(3, 3), [u, v, np.ones_like(u)])
    xyz = (pose[:3, :3] @ rays * millimetres[v, u] / 1000).T + pose[:3, 3]
    expected = plain_features(xyz, 0.4, 1.1, -0.36, 0.36)
    assert features.values[:30] == pytest.approx(list(expected.values()), abs=1e-6)
    change, stuck_steps = features.values[32:]
    assert (0 < change < 0.015, stuck_steps) == (True, 1)


def test_the_imu_with_a_zero_quaternion_is_level_on_its_upside_down_mount():
    messages = read("phidgets_imu_upside_down.bag", "/imu/data_raw")
    mount = mount_matrix(Mount(rpy=(np.pi, 0, 0)))
    assert abs(np.array([roll_pitch(Reading(each, mount)) for each in messages])).max() < 0.05
    assert abs(roll_pitch(Reading(messages[0]))[0]) > 3
