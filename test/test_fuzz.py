"""Spoilt models, height tables and images are read or refused: no crash, hang or huge allocation.

Episodes are fuzzed in datasets/test_fuzz.py, and tubs in importing/test_tubs.py.
"""

import hashlib
import json
import struct
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from support import fuzz as mutate
from support.episodes import driving_settings
from support.fuzz import fuzz
from support.images import rvl
from support.models import colour_graph, image_card, write_network, write_tree
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Image, header
from understudy.perception.decode import DEPTH_HEADER, colour, depth
from understudy.policies.model import load_model
from understudy.policies.network import CARD_KEY, CHECKSUM_KEY, CHECKSUM_LENGTH, card_of
from understudy.tasks.stepfield.sim import table

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"
RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (16, 24, 3), np.uint8)
MILLIMETRES = RANDOM.integers(0, 3, (16, 24), np.uint16) * 1500
ODD_VALUES = (
    None, True, 0, -1, 0.5, 1e-300, 1e308, 10**5, 10**30, float("nan"), "", "x", "os:system",
    [], [[]], [0], [1e308] * 3, {}, {"x": 1},
)  # fmt: skip


def edit_json(data, at, chance):
    """Replace, remove or double one value, so that the text is still JSON."""
    node = document = json.loads(data)
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], (dict, list))) or chance.random() < 0.1:
            break
        node = node[key]
    if chance.random() < 0.15:
        del node[key]
    elif isinstance(node, list) and chance.random() < 0.3:
        node.append(node[key])
    else:
        node[key] = chance.choice(ODD_VALUES)
    data[:] = json.dumps(document or {"x": 1}).encode()


def with_checksum(body):
    return body + hashlib.sha256(body).hexdigest().encode()


def with_card(model, card):
    """A file whose checksum is right, whatever its card says."""
    del model.metadata_props[:]
    ending = onnx.ModelProto()
    ending.metadata_props.add(key=CARD_KEY, value=card)
    ending.metadata_props.add(key=CHECKSUM_KEY, value="0" * CHECKSUM_LENGTH)
    return with_checksum(model.SerializeToString() + ending.SerializeToString()[:-CHECKSUM_LENGTH])


def load_and_decide(path, content):
    path.write_bytes(content)
    try:
        model = load_model(path)
        model.policy()
    except UnderstudyError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
        raise
    blanks = {name: np.zeros(each.shape, each.dtype) for name, each in model.encoders.items()}
    model.action_space.target(model.decide(blanks))


def write_driver(path):
    settings = driving_settings()
    card = image_card().model_copy(update={"settings": settings})
    return write_network(path, colour_graph(np.eye(3, 2)), card)


@pytest.mark.parametrize("mutations", [None, [edit_json]], ids=["bytes", "values"])
def test_a_spoilt_tree_decides_or_is_refused(tmp_path, mutations):
    path = write_tree(tmp_path / "tree.json")
    samples = [path.read_bytes(), (FIXTURES / "tree.json").read_bytes()]
    counts = fuzz(lambda data: load_and_decide(path, data), samples, 150, mutations=mutations)
    assert counts["accepted"] and counts["refused"]


@pytest.mark.parametrize("name", ["driver", "bayes", "map", "resnet18_third", "resnet18_depth"])
def test_a_network_with_a_spoilt_card_decides_or_is_refused(tmp_path, name):
    path = tmp_path / "model.onnx"
    sound = (write_driver(path) if name == "driver" else FIXTURES / f"{name}.onnx").read_bytes()
    model = onnx.load_from_string(sound)

    def check(card):
        load_and_decide(path, with_card(model, card))

    counts = fuzz(check, [card_of(sound).encode()], 60, mutations=[edit_json])
    assert counts["accepted"] and counts["refused"]


def test_a_spoilt_onnx_file_with_the_right_checksum_decides_or_is_refused(tmp_path):
    path = write_driver(tmp_path / "model.onnx")
    body = path.read_bytes()[:-CHECKSUM_LENGTH]
    counts = fuzz(lambda data: load_and_decide(path, with_checksum(data)), [body], 200)
    assert counts["accepted"] and counts["refused"]


def test_a_spoilt_height_table_gives_a_possible_course_or_is_refused(tmp_path):
    path = tmp_path / "course.csv"
    plain = "\n".join(",".join(map(str, row)) for row in RANDOM.integers(1, 7, (9, 8)) * 4.5)
    european = "Posts in cm\r\n" + plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n")

    def check(data):
        path.write_bytes(data)
        heights = table.read_heights(path)
        assert len(heights) <= table.MAX_ROWS
        assert table.MIN_COLUMNS <= heights.shape[1] <= table.MAX_COLUMNS
        assert heights.min() >= 0 and heights.max() <= table.TALLEST_POST

    def repeat_byte(data, at, chance):
        data[at : at + 1] *= chance.choice((2, 30_000))

    samples = [each.encode() for each in (plain, european, plain.replace(",", "\t"))]
    counts = fuzz(check, samples, 200, mutations=[*mutate.MUTATIONS, repeat_byte])
    assert counts["accepted"] and counts["refused"]


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def assert_sound(decode, message):
    pixels = decode(message)
    assert pixels.size
    if decode is colour:
        assert (pixels.dtype, pixels.shape[2:]) == (np.uint8, (3,))
    else:
        assert (pixels.dtype, pixels.ndim) == (np.float32, 2)
        assert not ((pixels <= 0) | np.isinf(pixels)).any()


INVERSE = DEPTH_HEADER.pack(0, 10100, -1009)
COMPRESSED = {
    "jpeg": (colour, [encoded(".jpg", RGB), encoded(".jpg", RGB[..., 0])]),
    "png": (colour, [encoded(".png", RGB), encoded(".png", MILLIMETRES)]),
    "bayer_rggb8; jpeg compressed": (colour, [encoded(".jpg", RGB[..., 0])]),
    "32FC1; compressedDepth png": (depth, [INVERSE + encoded(".png", MILLIMETRES)]),
    "16UC1; compressedDepth rvl": (depth, [bytes(rvl(MILLIMETRES).data)]),
}


@pytest.mark.parametrize("form", COMPRESSED)
def test_a_spoilt_compressed_image_is_decoded_or_refused(form):
    decode, samples = COMPRESSED[form]

    def check(data):
        assert_sound(decode, CompressedImage(header(1, ""), form, np.frombuffer(data, np.uint8)))

    assert fuzz(check, samples, 500)["refused"]


@pytest.mark.parametrize(
    "encoding", ["rgb8", "bgra16", "mono16", "bayer_grbg8", "yuyv", "nv21", "16UC1", "64FC1"]
)
def test_a_raw_image_of_any_declared_size_is_decoded_or_refused(encoding):
    sizes = struct.Struct("<III?")

    def check(data):
        height, width, step, big = sizes.unpack_from(data.ljust(sizes.size, b"\0"))
        pixels = np.frombuffer(data[sizes.size :], np.uint8)
        image = Image(header(1, ""), height, width, encoding, big, step, pixels)
        assert_sound(depth if encoding.endswith("C1") else colour, image)

    counts = fuzz(check, [sizes.pack(2, 2, 16, False) + RANDOM.bytes(64)], 500)
    assert counts["accepted"] and counts["refused"]
