import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from support.images import rvl
from support.scenes import cloud_message
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Image, header
from understudy.perception.decode import (
    COLOUR_ENCODINGS,
    DEPTH_ENCODINGS,
    colour,
    depth,
    depth_samples,
)

RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (12, 16, 3), np.uint8)
MILLIMETRES = np.array([[0, 1, 1234], [65535, 256, 500]], np.uint16)
METRES = np.array([[np.nan, 0.001, 1.234], [65.535, 0.256, 0.5]], np.float32)
NEWER_THAN_CV_BRIDGE = {"uyvy": "yuv422", "8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8"}


def image(pixels, encoding, big=False, padding=0):
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C")
    data = np.pad(stored.reshape(len(pixels), -1).view("u1"), [(0, 0), (0, padding)], "edge")
    return Image(header(1, ""), *pixels.shape[:2], encoding, big, data.shape[1], data.ravel())


def compressed(pixels, format, suffix=".png", prefix=b""):
    data = prefix + cv2.imencode(suffix, pixels)[1].tobytes()
    return CompressedImage(header(1, ""), format, np.frombuffer(data, np.uint8))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:cv_bridge")
@pytest.mark.parametrize("encoding", sorted(set(COLOUR_ENCODINGS) - {"yuyv", "yuv422_yuy2"}))
def test_colour_agrees_with_cv_bridge_whatever_the_padding_and_byte_order(encoding):
    pytest.importorskip("cv_bridge.boost.cv_bridge_boost", reason="compiled for ROS's Python only")
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    sample, channels, _ = COLOUR_ENCODINGS[encoding]
    pixels = RANDOM.integers(0, np.iinfo(sample).max, (12, 16, channels), sample, endpoint=True)
    theirs = bridge.cv2_to_imgmsg(pixels)
    theirs.encoding = NEWER_THAN_CV_BRIDGE.get(encoding, encoding)
    expected = bridge.imgmsg_to_cv2(theirs, "rgb8")
    for big, padding in [(False, 0), (True, 0), (False, 3), (True, 5)]:
        np.testing.assert_array_equal(colour(image(pixels, encoding, big, padding)), expected)


@pytest.mark.parametrize("encoding", ["yuyv", "yuv422_yuy2"])
def test_yuyv_is_uyvy_with_each_pair_of_bytes_swapped(encoding):
    expected = colour(image(RGB[..., 1::-1], "yuv422"))
    np.testing.assert_array_equal(colour(image(RGB[..., :2], encoding)), expected)


def test_changing_a_decoded_image_leaves_the_message_alone():
    picture, distances = image(RGB, "rgb8"), image(METRES, "32FC1")
    assert not np.shares_memory(colour(picture), picture.data)
    assert not np.shares_memory(depth(distances), distances.data)


@pytest.mark.parametrize(
    ("format", "stored"),
    [
        ("png", RGB[..., ::-1]),
        ("rgb8; png compressed bgr8", RGB[..., ::-1]),
        ("rgb8; png compressed rgb8", RGB),
        ("bgra8; png compressed bgra8", RGB[..., [2, 1, 0, 0]]),
        ("rgb16; png compressed bgr16", RGB[..., ::-1].astype(np.uint16) * 257),
    ],
)
def test_compression_keeps_red_and_blue_apart(format, stored):
    np.testing.assert_array_equal(colour(compressed(stored, format)), RGB)


@pytest.mark.parametrize("encoding", ["mono8", "bayer_grbg8"])
def test_a_compressed_single_channel_decodes_as_its_raw_form(encoding):
    message = compressed(RGB[..., 0], f"{encoding}; png compressed ")
    np.testing.assert_array_equal(colour(message), colour(image(RGB[..., 0], encoding)))


def test_a_jpeg_may_be_followed_by_the_padding_that_usb_cameras_add():
    message = compressed(np.full((8, 8, 3), (0, 0, 250), np.uint8), "jpeg", ".jpg")
    padded = replace(message, data=np.pad(message.data, (0, 30)))
    np.testing.assert_allclose(colour(padded)[4, 4], (250, 0, 0), atol=3)


@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("encoding", DEPTH_ENCODINGS)
def test_depth_is_metres_with_nan_for_no_measurement(encoding, big, padding):
    pixels = METRES.astype(DEPTH_ENCODINGS[encoding]) if "F" in encoding else MILLIMETRES
    result = depth(image(pixels, encoding, big, padding))
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result, METRES)


def test_too_near_and_too_far_are_no_measurement():
    assert np.isnan(depth(image(np.float32([[-np.inf, np.inf, 0, -1]]), "32FC1"))).all()


def test_compressed_depth_is_restored():
    for message in (
        compressed(MILLIMETRES, "16UC1; compressedDepth png", prefix=bytes(12)),
        compressed(MILLIMETRES, "16UC1; compressedDepth", prefix=bytes(12)),
        compressed(MILLIMETRES, "16UC1; png compressed "),
    ):
        np.testing.assert_array_equal(depth(message), METRES)

    metres, scale, shift = np.array([[np.nan, 0.5, 1.234, 4.0]]), 10100, -1009
    inverse = np.nan_to_num(scale / metres + shift).astype(np.uint16)
    prefix = struct.pack("<iff", 0, scale, shift)
    message = compressed(inverse, "32FC1; compressedDepth png", prefix=prefix)
    np.testing.assert_allclose(depth(message), metres, atol=0.002)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_compressed_image_cut_at_any_byte_is_refused(suffix):
    message = compressed(RGB, suffix[1:], suffix)
    for length in range(len(message.data)):
        with pytest.raises(UnderstudyError, match=r"cut short|neither"):
            colour(replace(message, data=message.data[:length]))


@pytest.mark.parametrize(
    ("suffix", "size", "huge"),
    [(".png", struct.pack(">II", 16, 12), b"\0\0\x70\0" * 2), (".jpg", b"\0\x0c\0\x10", b"p\0p\0")],
)
def test_a_small_file_that_claims_a_huge_image_is_refused(suffix, size, huge):
    message = compressed(RGB, suffix[1:], suffix)
    data = np.frombuffer(bytes(message.data).replace(size, huge), np.uint8)
    with pytest.raises(UnderstudyError, match="28672×28672, past the limit"):
        colour(replace(message, data=data))


@pytest.mark.parametrize(
    ("decode", "message", "cause"),
    [
        (colour, image(RGB, "rgb9"), "Did you mean 'rgb8'"),
        (colour, image(MILLIMETRES, "16UC1"), "unknown colour encoding"),
        (colour, replace(image(RGB, "rgb8"), height=13), "cut short"),
        (colour, replace(image(RGB, "rgb8"), step=16), "need 48 bytes"),
        (colour, replace(image(RGB, "rgb8"), width=0), "empty"),
        (colour, replace(image(RGB, "rgb8"), width=10**5, height=10**5), "past the limit"),
        (colour, image(RGB[:, :3, :2], "yuv422"), "even width"),
        (colour, cloud_message(np.ones((2, 2, 3))), "not sensor_msgs/msg/PointCloud2"),
        (colour, compressed(MILLIMETRES, "16UC1; compressedDepth"), "expected a colour image"),
        (depth, image(RGB, "rgb8"), "unknown depth encoding"),
        (depth, compressed(RGB, "png"), "16-bit"),
        (depth, compressed(MILLIMETRES, "16UC1; compressedDepth rvl"), "RVL"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(decode, message, cause):
    with pytest.raises(UnderstudyError, match=cause):
        decode(message)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from([*COLOUR_ENCODINGS, *DEPTH_ENCODINGS]),
    st.integers(0, 4),
    st.integers(0, 4),
    st.integers(0, 40),
    st.binary(min_size=100, max_size=100),
)
def test_any_layout_decodes_to_its_stated_size_or_is_refused(encoding, height, width, step, data):
    message = Image(header(1, ""), height, width, encoding, 0, step, np.frombuffer(data, "u1"))
    for decode, shape in [(colour, (height, width, 3)), (depth, (height, width))]:
        try:
            assert decode(message).shape == shape
        except UnderstudyError as error:
            assert "\n" not in str(error)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(arrays(np.uint16, (3, 7), elements=st.one_of(st.just(0), st.integers(1, 65535))))
def test_rvl_depth_is_restored_exactly(samples):
    np.testing.assert_array_equal(depth_samples(rvl(samples)), samples)


@pytest.mark.parametrize(("encoding", "order"), [("nv12", [0, 1]), ("nv21", [1, 0])])
def test_planar_yuv_keeps_red_and_blue_apart(encoding, order):
    rgb = np.full((4, 8, 3), (200, 60, 20), np.uint8)
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).ravel()
    data = np.append(planes[:32], planes[32:].reshape(2, -1)[order].T)
    assert colour(Image(header(1, ""), 4, 8, encoding, 0, 8, data)) == pytest.approx(rgb, abs=3)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_camera_of_fewer_bits_than_it_says_is_not_black(bits):
    ramp = np.linspace(0, 2**bits - 1, 64).astype(np.uint16).reshape(8, 8)
    assert len(np.unique(colour(image(ramp, "mono16")))) == 64
