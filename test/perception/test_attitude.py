from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from understudy.config.robot import Mount
from understudy.errors import UnderstudyError
from understudy.messages import Reading, header
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.perception.geometry import mount_matrix, transform_matrix
from understudy.sim.sensors import Quaternion, accelerometer, odometry
from understudy.state import Pose2D

quick = settings(derandomize=True, deadline=None, max_examples=50)
angles = st.tuples(st.floats(-3, 3), st.floats(-1.4, 1.4), st.floats(-3, 3))


def imu(force, quaternion=None):
    message = accelerometer(header(1, "imu"), force)
    if quaternion is None:
        return message
    return replace(message, orientation=Quaternion(*quaternion), orientation_covariance=np.zeros(9))


@quick
@given(angles, angles)
def test_either_source_gives_the_tilt_of_the_base_on_any_mount(base, mount):
    sensor = Rotation.from_euler("xyz", base) * Rotation.from_euler("xyz", mount)
    pose = mount_matrix(Mount(rpy=mount))
    for message in imu(sensor.inv().apply([0, 0, 9.81])), imu([0, 0, 0], sensor.as_quat()):
        assert roll_pitch(Reading(message, pose)) == pytest.approx(base[:2], abs=1e-9)


def test_nose_down_is_positive_pitch_and_left_side_up_is_positive_roll():
    assert roll_pitch(Reading(imu([-1, 0, 1]))) == pytest.approx((0, np.pi / 4))
    assert roll_pitch(Reading(imu([0, 1, 1]))) == pytest.approx((np.pi / 4, 0))


def test_an_orientation_is_preferred_to_a_jolted_accelerometer_unless_flagged_absent():
    message = imu([0, 9, 9], Rotation.from_euler("x", 0.1).as_quat())
    assert roll_pitch(Reading(message)) == pytest.approx((0.1, 0))
    message.orientation_covariance[0] = -1
    assert roll_pitch(Reading(message)) == pytest.approx((np.pi / 4, 0))


@pytest.mark.parametrize("placeholder", [(0, 0, 0, 0), (0, 0, 0, 1), (np.nan,) * 4])
def test_an_unflagged_placeholder_does_not_hide_a_tilt(placeholder):
    assert roll_pitch(Reading(imu([0, 9, 9], placeholder))) == pytest.approx((np.pi / 4, 0))


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        (Reading(imu([0, 0, 0], (0, 0, 0, 0))), "neither"),
        (Reading(imu([np.nan, 0, 9])), "neither"),
        (Reading(replace(imu([0, 0, 9]), linear_acceleration_covariance=-np.ones(9))), "neither"),
        (Reading(imu([0, 0, 9]), np.full((4, 4), np.nan)), "mount"),
        (Reading(odometry(header(1, "odom"), "base", Pose2D(0, 0, 0))), "expected sensor_msgs/Imu"),
    ],
)
def test_an_unknown_tilt_is_never_called_level(reading, cause):
    with pytest.raises(UnderstudyError, match=cause):
        roll_pitch(reading)


@quick
@given(angles)
def test_mounts_and_transforms_agree_with_scipy(rpy):
    rotation, expected = Rotation.from_euler("xyz", rpy), np.eye(4)
    expected[:3] = np.column_stack([rotation.as_matrix(), (1, 2, 3)])
    np.testing.assert_allclose(mount_matrix(Mount(xyz=(1, 2, 3), rpy=rpy)), expected, atol=1e-12)
    unnormalised = 3 * rotation.as_quat()
    np.testing.assert_allclose(transform_matrix((1, 2, 3), unnormalised), expected, atol=1e-12)


def test_odometry_gives_its_heading_on_a_slope_and_is_refused_without_one():
    message = odometry(header(1, "odom"), "base", Pose2D(1, 2, 0))
    message.pose.pose.orientation = Quaternion(*Rotation.from_euler("xyz", [0.3, 0.4, 3]).as_quat())
    assert pose2d(message) == pytest.approx((1, 2, 3))
    message.pose.pose.orientation = Quaternion(0, 0, 0, 0)
    with pytest.raises(UnderstudyError, match=r"odometry: .* is not a pose"):
        pose2d(message)
