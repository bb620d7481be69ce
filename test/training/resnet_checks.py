"""The ResNet's tests. test_networks.py runs them, apart from any that load MuJoCo."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import resnet18

from support.blocks import PLACES, block_picture, block_snapshot, write_block_episodes
from support.episodes import driving_frame, write_driving
from support.training import Listener
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage
from understudy.policies.model import load_model
from understudy.training.examples import Demonstrations, read_examples
from understudy.training.learner import Job
from understudy.training.networks import graphs, pretrained
from understudy.training.networks.augment import another_day, jitter
from understudy.training.networks.fine_tuning import restore
from understudy.training.networks.learners import IMAGENET, Resnet18
from understudy.training.networks.net import Net, Probabilities
from understudy.training.networks.resnet import LightTrunk, ResnetTrunk
from understudy.training.networks.symmetry import BothWays, Flip
from understudy.training.split import Split
from understudy.workflows.report.saliency import GradCam


class SmallBatches(Resnet18):
    def recipe(self, settings):
        return replace(super().recipe(settings), batch=8)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = write_block_episodes(tmp_path_factory.mktemp("episodes"), 5, repeats=4)
    return Demonstrations.find([folder], Listener())


@pytest.fixture(scope="module")
def model(source, tmp_path_factory):
    out = tmp_path_factory.mktemp("model") / "model.onnx"
    learner = SmallBatches(size="32x32", depth=True, epochs=3)
    return load_model(learner.train(Job(source, out, Listener())))


@pytest.mark.parametrize("action", PLACES)
def test_the_clone_learns_the_blocks_place_in_every_encoding(model, action):
    picture = block_picture(action, np.random.default_rng(1))
    snapshot, bgr = block_snapshot(picture), picture[..., ::-1].copy()
    rgb8 = snapshot["colour"].message
    bgr8 = replace(rgb8, encoding="bgr8", data=bgr.ravel())
    jpeg = CompressedImage(rgb8.header, "jpeg", cv2.imencode(".jpg", bgr)[1].ravel())
    for message in (rgb8, bgr8, jpeg):
        readings = {**snapshot.readings, "colour": replace(snapshot["colour"], message=message)}
        assert model.policy().choose(replace(snapshot, readings=readings)).action == action


def test_a_run_leaves_one_portable_file_and_its_curves(model):
    assert {path.name for path in model.path.parent.iterdir()} == {"model.onnx", "model.curves.png"}
    graph = onnx.load(model.path)
    assert graph.ir_version <= 10 and max(each.version for each in graph.opset_import) <= 18
    assert b"site-packages" not in model.path.read_bytes()
    assert model.encoders["first"].options.depth_range == (0.75, 1.25)
    assert set(model.card.cameras) == {"colour", "depth"}
    assert model.card.training.validation.steps == 8 and model.card.training.pretrained is None


def test_the_file_is_int8_that_no_cpu_saturates_and_has_grad_cam(model):
    assert model.card.training.int8 and model.card.training.int8_agreement == 1
    tensors = map(onnx.numpy_helper.to_array, onnx.load(model.path).graph.initializer)
    peaks = [
        abs(each.astype(int)).max() for each in tensors if each.ndim == 4 and each.itemsize == 1
    ]
    assert len(peaks) == 20 and 2 * 255 * max(peaks) < 2**15
    snapshot = block_snapshot(block_picture("grasp", np.random.default_rng(1)))
    frame, grasp = model.encoders["first"].encode(snapshot), model.card.actions.index("grasp")
    assert np.ravel(GradCam.of(model.path).heat([frame], grasp)).tolist() == [1]


def test_an_int8_file_gives_back_a_network_that_scores_alike_even_as_it_trains(source, model):
    frames = read_examples(source, model.card.inputs, Listener()).take(np.arange(16))
    net = Net([ResnetTrunk((32, 32, 4))], 6, None)
    whole = Probabilities(net)
    restore(net, whole, model, frames)
    stored = np.array([model.predictor.scores(frame) for frame in frames["first"]])
    for training in (False, True):
        scores = whole.train(training)(torch.from_numpy(frames["first"])).detach().numpy()
        assert scores == pytest.approx(stored, abs=0.05)
    other = Net([LightTrunk((32, 32, 4))], 6, None)
    with pytest.raises(UnderstudyError, match="not the network that --model resnet18 trains"):
        restore(other, Probabilities(other), model, frames)


def test_the_trunk_is_the_one_asked_for_or_that_of_the_model_to_fine_tune(source, model, tmp_path):
    def trunk(learner, parent=None):
        learner.prepare(Job(source, tmp_path / "m.onnx", Listener()), parent)
        return type(learner.trunk(model.encoders["first"], None))

    assert trunk(Resnet18()) is trunk(Resnet18(), model) is ResnetTrunk
    assert trunk(Resnet18(trunk="light")) is LightTrunk
    assert Resnet18().recipe(source.settings).augment
    assert Resnet18(no_augment=True).recipe(source.settings).augment is None


def test_running_the_clone_loads_no_training_library(model):
    script = (
        "import sys; from understudy.policies.model import load_model; "
        "load_model(sys.argv[1]).policy(); print({'torch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model.path]) == b"set()\n"


@pytest.mark.parametrize(
    ("held", "differing", "kept", "agreement"),
    [(100, 1, b"int8", 0.99), (99, 1, b"float32", 98 / 99), (0, 0, b"float32", None)],
)
def test_int8_is_kept_only_if_it_agrees_on_99_in_100(
    source, model, monkeypatch, held, differing, kept, agreement
):
    examples, listener = read_examples(source, model.card.inputs, Listener()), Listener()
    choices = {b"float32": np.zeros(held, int), b"int8": 1 * (np.arange(held) < differing)}
    monkeypatch.setattr(graphs, "export", lambda *_: b"float32")
    monkeypatch.setattr(graphs, "quantise", lambda *_: b"int8")
    monkeypatch.setattr(graphs, "_choices", lambda graph, *_: choices[graph])
    split = Split(np.arange(8, 80), np.arange(held) % 8)
    graph, facts = graphs.graph_of(None, examples, split, listener)
    assert (graph, facts.get("int8_agreement")) == (kept, agreement)
    assert listener.lines[-1].startswith(f"Keeping {kept.decode()}")
    if held:
        assert np.sum(facts["validation"].confusion, axis=0)[1] == choices[kept].sum()


def test_a_driving_clone_learns_from_one_recording_and_starts_from_imagenet(tmp_path, monkeypatch):
    torch.manual_seed(0)
    save_file(resnet18().state_dict(), weights := tmp_path / "model.safetensors")
    monkeypatch.setattr(pretrained, "try_to_load_from_cache", lambda *_: str(weights))
    source = Demonstrations.find([write_driving(tmp_path, count=160)], Listener())
    learner = SmallBatches(size="32x32", epochs=3, mirror=True)
    model = load_model(learner.train(Job(source, tmp_path / "model.onnx", Listener())))
    card, held = model.card, model.card.training.validation
    assert held.r2["angular"] > 0.7 and held.baseline_r2["angular"] <= 0
    assert card.training.pretrained == IMAGENET and card.settings.task.mirrors
    assert card.inputs["front"].options["quick_jpeg"] and "front" in card.novelty

    frames = np.array([driving_frame(0.3, turn, (32, 32)) for turn in (0.4, -0.1, -0.3)])
    own, other = (model.predictor.scores(frame) for frame in (frames[0], frames[0, :, ::-1]))
    assert own == pytest.approx(other * [1, -1], abs=1e-4) and own[1] > 0.2
    assert GradCam.of(model.path).heat([frames[0]], 1).shape == (2, 2)
    net = Net([LightTrunk((32, 32, 3))], 2, card.training.output_scale)
    examples = read_examples(source, card.inputs, Listener())
    whole = BothWays(net, examples.encoders.values(), examples.action_space)
    restore(net, whole, model, {"front": frames})
    assert whole(torch.from_numpy(frames))[0].tolist() == pytest.approx(own, abs=0.03)


@pytest.mark.parametrize("axis", [1, 2], ids=["on its side", "upright"])
def test_a_symmetric_network_flips_a_frame_as_its_encoder_does(axis):
    frames = np.arange(24).reshape(1, 2, 4, 3)
    flip = Flip(lambda samples: np.flip(samples, axis))
    assert np.array_equal(flip(torch.from_numpy(frames)), np.flip(frames, axis))


def test_without_the_weights_driving_stops_first_and_says_how_to_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    source = Demonstrations.find([write_driving(tmp_path, count=3)], Listener())
    job = Job(source, tmp_path / "model.onnx", Listener())
    with pytest.raises(UnderstudyError, match=r"offline.*--pretrained FOLDER.*--from-scratch"):
        Resnet18().train(job)
    assert Resnet18(from_scratch=True).prepare(job, None) is None


def test_a_stream_feeds_the_network_beside_the_camera(source):
    assert list(Resnet18(input=["depth"]).inputs(source)) == ["first", "depth"]
    assert list(Resnet18(input=["colour"]).inputs(source)) == ["colour"]


def test_jitter_moves_nothing_and_leaves_depth_and_hue_alone():
    random = np.random.default_rng(0)
    sample = np.dstack([block_picture("turn_left", random), random.integers(0, 256, (48, 64))])
    images = torch.from_numpy(sample / 255).float().permute(2, 0, 1).repeat(30, 1, 1, 1)
    torch.manual_seed(0)
    result = jitter(images)
    assert torch.equal(result[:, 3], images[:, 3])
    assert torch.equal(result[:, :3].argmax(dim=1), images[:, :3].argmax(dim=1))
    assert result.min() >= 0 and result.max() <= 1
    assert result[:, :3].mean(dim=(1, 2, 3)).std() > 0.02


def test_another_days_light_does_not_change_a_distance():
    torch.manual_seed(0)
    result = another_day(torch.full((30, 4, 8, 8), 0.5))
    assert result[:, :3].std() > 0.1 and result[:, 3].numpy() == pytest.approx(0.5)


def test_pretrained_weights_give_the_same_features_whatever_the_depth(tmp_path):
    original, trunk = resnet18().eval(), ResnetTrunk((32, 32, 4)).eval()
    save_file(original.state_dict(), tmp_path / "model.safetensors")
    trunk.adopt(pretrained.find_weights(str(tmp_path), Listener()))
    frames = torch.randn(1, 4, 32, 32)
    original.fc = torch.nn.Identity()
    torch.testing.assert_close(trunk.resnet(frames).flatten(1), original(frames[:, :3]))

    save_file({"conv1.weight": torch.zeros(3)}, tmp_path / "other.safetensors")
    (tmp_path / "text").write_text("weights")
    for name, cause in [("other.safetensors", "not a ResNet-18"), ("text", "damaged")]:
        with pytest.raises(UnderstudyError, match=cause):
            trunk.adopt(tmp_path / name)
    with pytest.raises(UnderstudyError, match="no such folder"):
        pretrained.find_weights(str(tmp_path / "absent"), Listener())


def test_a_view_that_is_unknown_or_was_not_recorded_is_named(source, tmp_path):
    for view, cause in [("side", "choices are first, third"), ("third", "no 'overhead_colour'")]:
        with pytest.raises(UnderstudyError, match=cause):
            Resnet18(view=view).train(Job(source, tmp_path / "model.onnx", Listener()))
