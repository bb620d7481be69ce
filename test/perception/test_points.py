from dataclasses import replace

import cv2
import numpy as np
import pytest

from support.scenes import FOCAL, HEIGHT, MAST, WIDTH, cloud_message, pinhole_rays
from understudy.errors import UnderstudyError
from understudy.messages import Reading, header
from understudy.perception.points import Scan, points, ranges
from understudy.sim.sensors import camera_info, depth_image

METRES = np.random.default_rng(0).uniform(0.5, 2, (HEIGHT, WIDTH)).round(3)
METRES[3:9, 5] = np.nan
OPTICAL = pinhole_rays() * METRES[..., None]
IMAGE = depth_image(header(1, "optical"), METRES)
INFO = camera_info(header(1, "optical"), WIDTH, HEIGHT, FOCAL)
CLOUD = cloud_message(OPTICAL)


@pytest.mark.parametrize(
    "message",
    [
        IMAGE,
        CLOUD,
        cloud_message(OPTICAL, ">f4", padding=7),
        cloud_message(OPTICAL, offsets=(9, 5, 1), point_step=13),
        cloud_message(OPTICAL, "<f8", offsets=(8, 16, 24), point_step=32),
    ],
)
def test_images_and_clouds_of_any_layout_give_the_same_points_and_ranges(message):
    reading = Reading(message, MAST, INFO)
    assert points(reading).dtype == np.float32
    np.testing.assert_allclose(points(reading), OPTICAL @ MAST[:3, :3].T + MAST[:3, 3], atol=1e-6)
    np.testing.assert_allclose(ranges(reading), np.linalg.norm(OPTICAL, axis=-1), atol=1e-6)


def test_a_cloud_marked_dense_may_hold_invalid_points():
    xyz = np.array([[[0, 0, 1], [0, 0, 0]], [[1, 1, np.nan], [np.inf, 1, 1]]])
    invalid = np.isnan(points(Reading(cloud_message(xyz), MAST)))
    assert invalid.sum(axis=-1).tolist() == [[0, 3], [3, 3]]


@pytest.mark.parametrize(
    ("model", "coefficients", "project"),
    [
        ("plumb_bob", [-0.28, 0.09, 0.001, -0.002, 0], cv2.projectPoints),
        ("rational_polynomial", [0.5, -0.1, 0, 0.001, 0.01, 0.8, 0, 0.02], cv2.projectPoints),
        ("equidistant", [-0.01, 0.04, -0.04, 0.007], cv2.fisheye.projectPoints),
    ],
)
def test_points_seen_through_a_distorting_lens_project_back_to_their_pixels(
    model, coefficients, project
):
    info = replace(INFO, distortion_model=model, D=np.array(coefficients))
    valid = np.isfinite(METRES)
    xyz = points(Reading(IMAGE, info=info))[valid].astype(float)
    pixels = project(xyz[None], np.zeros(3), np.zeros(3), info.K.reshape(3, 3), info.D)[0]
    np.testing.assert_allclose(pixels.reshape(-1, 2), np.argwhere(valid)[:, ::-1], atol=0.01)


def test_a_binned_region_of_the_sensor_gives_the_points_of_that_region():
    region = replace(INFO.roi, x_offset=20, y_offset=10, width=100, height=60)
    info = replace(INFO, roi=region, binning_x=2, binning_y=3)
    part = np.s_[10:70:3, 20:120:2]
    reading = Reading(depth_image(IMAGE.header, METRES[part]), info=info)
    np.testing.assert_allclose(points(reading), OPTICAL[part], atol=1e-6)


@pytest.mark.parametrize(
    ("message", "info", "cause"),
    [
        (IMAGE, None, "no CameraInfo"),
        (IMAGE, replace(INFO, K=np.zeros(9)), "not calibrated"),
        (IMAGE, replace(INFO, D=np.full(5, np.nan)), "not calibrated"),
        (IMAGE, replace(INFO, width=640, height=480), "160×124, but its CameraInfo describes 640"),
        (IMAGE, replace(INFO, distortion_model="fov", D=np.ones(1)), "unknown distortion model"),
        (IMAGE, replace(INFO, D=np.ones(3)), "3 distortion coefficients"),
        (replace(CLOUD, fields=CLOUD.fields[:2]), None, "no field 'z', only: x, y"),
        (replace(CLOUD, fields=[replace(f, datatype=3) for f in CLOUD.fields]), None, "FLOAT32"),
        (replace(CLOUD, point_step=10), None, "outside its 10-byte points"),
        (replace(CLOUD, data=CLOUD.data[:-1]), None, "cut short"),
        (replace(CLOUD, width=0), None, "empty"),
        (replace(CLOUD, width=10**9), None, "past the limit"),
    ],
)
def test_a_reading_that_cannot_be_placed_is_refused_with_its_cause(message, info, cause):
    with pytest.raises(UnderstudyError, match=cause):
        points(Reading(message, info=info))


@pytest.mark.parametrize("message", [IMAGE, CLOUD])
@pytest.mark.parametrize("rows", [slice(3, 4), slice(20, 50), np.arange(HEIGHT) % 7 == 3, slice(0)])
def test_part_of_a_scan_is_that_part_of_the_whole(message, rows):
    scan = Scan.of(Reading(message, MAST, INFO))
    part = scan.crop(rows, slice(4, 30))
    np.testing.assert_array_equal(part.place(MAST[:3]), scan.place(MAST[:3])[:, rows, 4:30])
    np.testing.assert_array_equal(part.ranges(), scan.ranges()[rows, 4:30])


def test_an_unorganised_cloud_gives_the_same_range_image_in_any_order_of_its_points():
    listed = OPTICAL.reshape(1, -1, 3)
    shuffled = np.random.default_rng(0).permutation(listed, axis=1)
    ours, theirs = (Reading(cloud_message(each), MAST) for each in (listed, shuffled))
    np.testing.assert_allclose(ranges(ours), ranges(theirs), rtol=1e-6)
    whole = points(Reading(cloud_message(OPTICAL), MAST))
    for extreme in (np.nanmin, np.nanmax):
        assert extreme(points(ours), (0, 1)) == pytest.approx(extreme(whole, (0, 1)), abs=0.05)
