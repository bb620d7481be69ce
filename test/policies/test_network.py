import os
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.blocks import block_picture, block_snapshot
from support.models import colour_graph, image_card, write_network
from understudy.config import load_settings
from understudy.config.task import UNWATCHED
from understudy.encoders.image import ImageEncoder
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage
from understudy.policies import network
from understudy.policies.card import FORMAT_VERSION
from understudy.policies.model import load_model
from understudy.policies.network import Network
from understudy.sim import sensors

PICTURE = block_picture("grasp", np.random.default_rng(0))
WITH_DEPTH = ImageEncoder(
    load_settings("pick"), colour="colour", depth="depth", height=48, width=64, depth_range=(1, 3)
)


def with_message(snapshot, stream, message):
    readings = {**snapshot.readings, stream: replace(snapshot[stream], message=message)}
    return replace(snapshot, readings=readings)


def with_depth(metres):
    snapshot = block_snapshot(PICTURE)
    message = sensors.depth_image(snapshot["depth"].message.header, metres)
    return with_message(snapshot, "depth", message)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load_model(write_network(tmp_path_factory.mktemp("model") / "m.onnx"))


def test_rgb8_bgr8_and_compressed_frames_reach_the_network_alike(model):
    snapshot, bgr = block_snapshot(PICTURE), PICTURE[..., ::-1].copy()
    rgb8 = snapshot["colour"].message
    forms = [replace(rgb8, encoding="bgr8", data=bgr.ravel())]
    for kind in ("png", "jpeg"):
        data = cv2.imencode(f".{kind}", bgr)[1].ravel()
        forms.append(CompressedImage(rgb8.header, f"rgb8; {kind} compressed bgr8", data))
    for message in (rgb8, *forms):
        choice = model.policy().choose(with_message(snapshot, "colour", message))
        assert choice.action == "turn_left"
        assert choice.scores[:3] == pytest.approx(PICTURE.mean(axis=(0, 1)), abs=1)


def test_depth_becomes_a_fourth_byte_with_zero_for_no_return():
    metres = np.full((48, 64), 2.0)
    metres[0, :4] = np.nan, 0.5, 1, 9
    assert WITH_DEPTH.encode(with_depth(metres))[0, :5, 3].tolist() == [0, 1, 1, 255, 128]


def test_a_depth_image_with_no_valid_pixel_gives_no_frame():
    with pytest.raises(UnderstudyError, match="no valid pixel"):
        WITH_DEPTH.encode(with_depth(np.full((48, 64), np.nan)))


def test_pick_and_pick_forward_are_different_tasks(model):
    model.check_settings(load_settings("pick"))
    with pytest.raises(UnderstudyError, match="task pick, not pick_forward"):
        model.check_settings(load_settings("pick_forward"))


def test_a_tensor_may_be_named_location(tmp_path):
    graph = colour_graph(np.eye(3, 6))
    graph.graph.initializer[0].name = graph.graph.node[-1].input[1] = "location"
    model = load_model(write_network(tmp_path / "m.onnx", graph))
    assert model.policy().choose(block_snapshot(PICTURE)).action == "turn_left"


def test_a_model_is_refused_under_another_settling_time(model):
    with pytest.raises(UnderstudyError, match=r"settle 0\.3, not 0"):
        model.check_settings(load_settings("pick", changes={"task": {"settle": 0}}))


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_a_blank_picture_stops_a_clone_that_has_no_novelty_score_however_often_armed(model, shade):
    policy = model.policy(UNWATCHED)
    noise = np.random.default_rng(0).integers(-8, 9, PICTURE.shape)
    for step in range(3):
        blank = (shade + noise).clip(0, 255).astype(np.uint8)
        choice = policy.choose(block_snapshot(blank, step=step))
        assert choice.needs_help and "blank" in choice.reason


def test_scores_that_are_not_finite_choose_nothing(tmp_path):
    path = write_network(tmp_path / "m.onnx", colour_graph(np.full((3, 6), np.nan)))
    with pytest.raises(UnderstudyError, match="not finite"):
        load_model(path).policy().choose(block_snapshot(PICTURE))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.one_of(st.floats(0, 0.1), st.floats(0, 0.9999)), st.integers(0, 7), st.booleans())
def test_a_flipped_bit_or_a_cut_anywhere_is_refused_in_one_line(model, share, bit, cut):
    content, path = bytearray(model.path.read_bytes()), model.path.with_name("damaged.onnx")
    place = int(share * len(content))
    content[place] ^= 1 << bit
    path.write_bytes(content[:place] if cut else content)
    with pytest.raises(UnderstudyError, match=r"^\S+damaged.onnx: [^\n]+\Z"):
        load_model(path)


def test_weights_in_another_file_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = colour_graph(np.eye(3, 6))
    onnx.save(graph, "graph.onnx", save_as_external_data=True, location="rest", size_threshold=0)
    with pytest.raises(UnderstudyError, match="external data"):
        load_model(write_network(tmp_path / "m.onnx", graph))


def test_a_newer_format_a_misfit_graph_and_a_strangers_file_are_told_apart(tmp_path):
    path = tmp_path / "m.onnx"
    with pytest.raises(UnderstudyError, match=f"format {FORMAT_VERSION + 1} is newer"):
        load_model(
            write_network(
                path, card=image_card().model_copy(update={"format_version": FORMAT_VERSION + 1})
            )
        )
    with pytest.raises(UnderstudyError, match="does not fit"):
        load_model(write_network(path, colour_graph(np.eye(3))))
    onnx.save(colour_graph(np.eye(3, 6)), path)
    with pytest.raises(UnderstudyError, match="no readable card"):
        load_model(path)


def test_loading_runs_nothing_and_a_policy_begins_with_a_trial(model, monkeypatch):
    monkeypatch.setattr(Network, "scores", lambda *_: pytest.fail("it ran"))
    loaded = load_model(model.path)
    monkeypatch.setattr(Network, "scores", lambda *_: np.zeros(2))
    with pytest.raises(UnderstudyError, match="a score per action"):
        loaded.policy()


def test_a_network_of_format_1_still_drives():
    model = load_model(Path(__file__).parents[1] / "fixtures/format-1/model.onnx")
    assert model.policy().choose(block_snapshot(PICTURE)).action == "turn_left"


def test_no_thread_of_a_large_network_is_pinned_to_a_core(model, monkeypatch):
    monkeypatch.setattr(network, "SMALL_BYTES", 0)
    large = Network(model.path)
    large.scores(np.zeros(*(each.shape for each in model.encoders.values()), np.uint8))
    time.sleep(0.2)  # A thread would pin itself, once it has started.
    threads = [int(each.name) for each in Path("/proc/self/task").iterdir()]
    assert all(os.sched_getaffinity(each) == os.sched_getaffinity(0) for each in threads)
