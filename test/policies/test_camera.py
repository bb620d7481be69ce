import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Reading, header
from understudy.policies.camera import Camera, usual_camera
from understudy.sim import sensors

ANGLE = st.one_of(st.floats(-np.pi, np.pi), st.sampled_from([np.pi / 2, -np.pi / 2]))


def pose_of(rpy):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", rpy).as_matrix()
    return pose


def head(tilt=0.7, height=0.6, width=640, focal=615.0):
    pose = pose_of([-np.pi / 2 - tilt, 0, -np.pi / 2])
    pose[2, 3] = height
    info = sensors.camera_info(header(1, "camera"), width, width * 3 // 4, focal)
    return Camera.of(Reading(None, pose, info))


def test_small_errors_and_another_resolution_are_the_same_camera():
    assert head().difference(head(tilt=0.74, height=0.62, width=320, focal=300)) == ""


@pytest.mark.parametrize(
    "other, difference",
    [
        (head(tilt=0.8), "is turned 6°"),
        (head(height=0.5), "is 10 cm from"),
        (head(focal=385), "field of view of 79°×64°, not 55°×43°"),
    ],
)
def test_a_difference_is_given_in_figures(other, difference):
    assert difference in head().difference(other)


@settings(derandomize=True, deadline=None)
@given(st.tuples(ANGLE, ANGLE, ANGLE))
def test_any_orientation_is_stored_truly(rpy):
    stored = Camera.of(Reading(None, pose_of(rpy))).mount.rpy
    assert pose_of(stored) == pytest.approx(pose_of(rpy), abs=1e-7)


def test_an_uncalibrated_camera_has_no_lens():
    assert head(focal=0).lens is None


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_transform_that_is_no_pose_is_refused(value):
    with pytest.raises(UnderstudyError, match="not a pose"):
        Camera.of(Reading(None, np.full((4, 4), value)))


def test_the_usual_camera_is_not_swayed_by_odd_ones():
    assert usual_camera([head(tilt) for tilt in (0, 0.69, 0.7, 0.71, 0.72)]) == head(0.7)


@pytest.mark.parametrize("form", ["raw", ".jpg", ".png"])
def test_without_a_calibration_the_aspect_ratio_tells_cameras_apart(form):
    def camera(width, height):
        stamp, rgb = header(1, "camera"), np.zeros((height, width, 3), np.uint8)
        if form == "raw":
            return Camera.of(Reading(sensors.colour_image(stamp, rgb)))
        return Camera.of(Reading(CompressedImage(stamp, form, cv2.imencode(form, rgb)[1].ravel())))

    usual, wide = camera(64, 48), camera(64, 36)
    assert usual.difference(camera(32, 24)) == ""
    assert usual.difference(wide) == "has an aspect ratio of 1.78, not 1.33"
    assert usual_camera([wide, usual, usual]) == usual
