"""The ResNet's tests. test_networks.py runs them, apart from any that load MuJoCo."""

import socket
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file
from torch.distributed.launcher.api import LaunchConfig, elastic_launch
from torchvision.models import resnet18

from support.blocks import PICK, PLACES, block_picture, block_snapshot, write_block_episodes
from support.training import Listener
from understudy.config.loading import revise
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage
from understudy.policies.frames import frame
from understudy.policies.model import load_model
from understudy.training.examples import Demonstrations
from understudy.training.resnet import Recipe, train_resnet
from understudy.training.resnet import train as pipeline
from understudy.training.resnet import trainer as training
from understudy.training.resnet.batches import augmented, balanced
from understudy.training.resnet.checkpoint import Checkpoint
from understudy.training.resnet.inputs import image_examples, image_inputs
from understudy.training.resnet.net import Net, find_weights
from understudy.training.resnet.speed import Conv
from understudy.training.resnet.team import Team
from understudy.training.resnet.trainer import Trainer
from understudy.workflows.report.saliency import GradCam

RECIPE = Recipe(size=(32, 32), depth=True, epochs=3, batch=8)


class Small(torch.nn.Sequential):
    """Takes the ResNet's place where a test is about what surrounds it."""

    def __init__(self, shape=(32, 32, 4), actions=6):
        nn, convolution = torch.nn, Conv(shape[2], 8, 8, stride=8, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, actions, 4))

    def forward(self, frames):
        return super().forward(frames.permute(0, 3, 1, 2) / 255).flatten(1)


class Interrupter(Listener):
    """Presses Ctrl-C one batch into the last epoch."""

    def track(self, items, total, description):
        for number, item in enumerate(items):
            if description == "Epoch 3 of 3" and number == 1:
                raise KeyboardInterrupt
            yield item


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = write_block_episodes(tmp_path_factory.mktemp("episodes"), 5, repeats=4)
    return Demonstrations.find([folder], Listener())


def new_trainer(source, net=None, recipe=RECIPE):
    inputs = image_inputs(source, recipe)
    examples = image_examples(source, inputs, Listener())
    torch.manual_seed(recipe.seed)
    return Trainer(net or Net(inputs.shape, len(PICK.task.actions)), examples, recipe, Team())


@pytest.fixture(scope="module")
def unbroken(source):
    """A trainer that ran to the end in one go."""
    trainer = new_trainer(source)
    for _ in range(RECIPE.epochs):
        trainer.run_epoch(Listener())
    return trainer


@pytest.fixture(scope="module")
def resumed(source, tmp_path_factory):
    """The model of a run that was interrupted and begun again, with its last state and output."""
    out, listener, states = tmp_path_factory.mktemp("model") / "model.onnx", Listener(), []
    with pytest.raises(KeyboardInterrupt):
        train_resnet(source, out, RECIPE, False, Interrupter())
    assert [path.name for path in out.parent.iterdir()] == ["model.onnx.checkpoint"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Checkpoint, "save", lambda _, trainer: states.append(deepcopy(trainer.state()))
        )
        train_resnet(source, out, RECIPE, False, listener)
    return load_model(out), states, listener.lines


def test_a_resumed_run_ends_bit_for_bit_as_an_unbroken_one(unbroken, resumed):
    model, (state,), lines = resumed
    assert any(line.startswith("Resuming after epoch 2") for line in lines)
    assert model.card.training.curves == tuple(unbroken.curves)
    torch.testing.assert_close(state, unbroken.state(), rtol=0, atol=0)


def test_the_file_scores_as_the_best_epoch_does_in_torch(unbroken, resumed):
    model, net = resumed[0], Net((32, 32, 4), 6).eval()
    net.load_state_dict(unbroken.best)
    snapshot = block_snapshot(block_picture("grasp", np.random.default_rng(1)))
    logits = net(torch.from_numpy(frame(snapshot, model.card.inputs))[None])
    assert model.policy().choose(snapshot).scores == pytest.approx(
        logits.softmax(1)[0].tolist(), abs=0.03
    )


def test_the_file_is_int8_that_no_cpu_saturates_and_has_grad_cam(resumed):
    model = resumed[0]
    assert model.card.training.int8 and model.card.training.int8_agreement == 1
    tensors = map(onnx.numpy_helper.to_array, onnx.load(model.path).graph.initializer)
    peaks = [
        abs(each.astype(int)).max() for each in tensors if each.ndim == 4 and each.itemsize == 1
    ]
    assert len(peaks) == 20 and 2 * 255 * max(peaks) < 2**15
    snapshot = block_snapshot(block_picture("grasp", np.random.default_rng(1)))
    grasp = model.card.actions.index("grasp")
    assert GradCam.of(model.path).heat(frame(snapshot, model.card.inputs), grasp).tolist() == [[1]]


@pytest.mark.parametrize(
    ("held", "differing", "kept", "agreement"),
    [(100, 1, b"int8", 0.99), (99, 1, b"float32", 98 / 99), (0, 0, b"float32", None)],
)
def test_int8_is_kept_only_if_it_agrees_on_99_in_100(
    source, monkeypatch, held, differing, kept, agreement
):
    examples = image_examples(source, image_inputs(source, RECIPE), Listener())
    trainer, listener = new_trainer(source, Small()), Listener()
    trainer.run_epoch(listener)
    trainer.held = np.resize(trainer.held, held)
    monkeypatch.setattr(pipeline, "quantise", lambda *_: b"int8")
    choices = {b"float32": np.zeros(held, int), b"int8": 1 * (np.arange(held) < differing)}
    monkeypatch.setattr(pipeline, "_choices", lambda graph, *_: choices[graph])
    graph, facts = pipeline._choose_graph(b"float32", examples, trainer, RECIPE, listener)
    assert (graph, facts.int8, facts.int8_agreement) == (kept, kept == b"int8", agreement)
    assert listener.lines[-1].startswith(f"Keeping {kept.decode()}")
    if held:
        assert np.sum(facts.validation.confusion, axis=0)[1] == choices[kept].sum()


@pytest.mark.parametrize(("kernel", "stride"), [(7, 2), (3, 1), (3, 2), (1, 2)])
def test_the_quick_convolution_has_torchs_own_gradients(kernel, stride):
    torch.manual_seed(0)
    layer = Conv(3, 5, kernel, stride, kernel // 2, bias=False).double()
    maps = torch.randn(2, 3, 5, 8, dtype=torch.double, requires_grad=True)
    quick, plain = layer(maps), torch.nn.Conv2d.forward(layer, maps)
    assert quick.grad_fn.name() != plain.grad_fn.name()
    gradients = (torch.autograd.grad(y.sin().sum(), (maps, layer.weight)) for y in (quick, plain))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_mixed_precision_follows_the_curves_of_float32(source, monkeypatch, precision):
    losses, used = {}, set()
    for each in (torch.float32, precision):
        monkeypatch.setattr(training, "precision", lambda _, each=each: each)
        torch.manual_seed(0)
        net = Small()
        net[0].register_forward_hook(lambda *given: used.add(given[2].dtype))
        trainer = new_trainer(source, net, replace(RECIPE, peak_rate=0.01))
        losses[each] = [trainer.run_epoch(Listener()).training_loss for _ in range(3)]
    assert used == {torch.float32, precision} and losses[precision][-1] < losses[precision][0] / 2
    # float16 lags a little, as its first steps are skipped while the loss's scale settles.
    assert losses[precision] == pytest.approx(losses[torch.float32], rel=0.25)


def train_as_one_of_two(source, out, interrupted):
    """Return how the process ended, what it said, and its weights."""
    torch.set_num_threads(1)
    net, listener = Small(), Interrupter() if interrupted else Listener()
    pipeline.Net, pipeline.Silence = lambda *_: net, type(listener)
    try:
        ending = train_resnet(source, out, RECIPE, False, listener)
    except (KeyboardInterrupt, SystemExit) as error:
        ending = repr(error)
    return ending, listener.lines, [each.tolist() for each in net.parameters()]


def on_two_processes(*arguments):
    """Start them with torchrun's own launcher. Forks need not import torch again."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        endpoint = f"127.0.0.1:{free.getsockname()[1]}"
    config = LaunchConfig(
        1, 1, 2, run_id="test", rdzv_backend="static", rdzv_endpoint=endpoint,
        rdzv_configs={"rank": 0}, local_addr="127.0.0.1", max_restarts=0, start_method="fork",
    )  # fmt: skip
    results = elastic_launch(config, train_as_one_of_two)(*arguments)
    return results[0], results[1]


def test_two_processes_train_one_network_and_resume_it(source, resumed, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    out = tmp_path / "model.onnx"
    first, second = on_two_processes(source, out, True)
    assert first[0] == second[0] == "KeyboardInterrupt()" and first[2] == second[2]
    with pytest.raises(UnderstudyError, match="other episodes or options"):
        Checkpoint.claim(out, source, RECIPE, False)

    first, second = on_two_processes(source, out, False)
    assert (first[0], second[0], second[1]) == (out, "SystemExit(0)", [])
    assert "in 2 processes" in first[1][0] and first[1][1].startswith("Resuming after epoch 2")
    assert {path.name for path in tmp_path.iterdir()} == {"model.onnx", "model.curves.png"}
    facts = load_model(out).card.training
    # The first figure is the sum of the processes' parts, and the second is the file's.
    kept = facts.curves[facts.best_epoch - 1]
    assert len(facts.curves) == 3 and kept.validation_accuracy == facts.validation.accuracy > 0


@pytest.mark.parametrize("action", PLACES)
def test_the_clone_learns_the_blocks_place_in_every_encoding(resumed, action):
    picture = block_picture(action, np.random.default_rng(1))
    snapshot, bgr = block_snapshot(picture), picture[..., ::-1].copy()
    rgb8 = snapshot["colour"].message
    bgr8 = replace(rgb8, encoding="bgr8", data=bgr.ravel())
    jpeg = CompressedImage(rgb8.header, "jpeg", cv2.imencode(".jpg", bgr)[1].ravel())
    for message in (rgb8, bgr8, jpeg):
        readings = {**snapshot.readings, "colour": replace(snapshot["colour"], message=message)}
        assert resumed[0].policy().choose(replace(snapshot, readings=readings)).action == action


def test_a_run_leaves_one_portable_file_and_its_curves(resumed):
    model = resumed[0]
    assert {path.name for path in model.path.parent.iterdir()} == {"model.onnx", "model.curves.png"}
    graph = onnx.load(model.path)
    assert graph.ir_version <= 10 and max(each.version for each in graph.opset_import) <= 18
    assert b"site-packages" not in model.path.read_bytes()
    assert model.card.inputs.depth_range == (0.75, 1.25)
    assert set(model.card.cameras) == {"colour", "depth"}
    assert model.card.training.validation.steps == 16


def test_running_the_clone_loads_no_training_library(resumed):
    script = (
        "import sys; from understudy.policies.model import load_model; "
        "load_model(sys.argv[1]).policy(); print({'torch', 'sklearn', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, resumed[0].path]) == b"set()\n"


def test_the_weights_kept_are_those_of_least_validation_loss(source, monkeypatch):
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(32 * 32 * 4, 6))
    net.register_forward_pre_hook(lambda _, given: given[0] / 255)
    trainer, losses, seen = new_trainer(source, net), iter([2, 1, 3]), []
    monkeypatch.setattr(trainer, "_validate", lambda: (next(losses), 0.5))
    for _ in range(3):
        trainer.run_epoch(Listener())
        seen.append(net[1].bias.tolist())
    assert trainer.best_epoch == 2 and trainer.best["1.bias"].tolist() == seen[1] != seen[2]


@pytest.mark.parametrize("mirror", [(), (("turn_left", "turn_right"),)])
def test_frames_are_flipped_only_for_a_mirrored_task_and_then_with_their_labels(source, mirror):
    lefts = []

    class Oracle(torch.nn.Linear):
        """Reads the right action off the block's place."""

        def forward(self, frames):
            rows, columns = np.indices((32, 32))
            red = (frames[..., 0] > frames[..., 2]).numpy()
            row, column = ((red * axis).sum((1, 2)) / red.sum((1, 2)) for axis in (rows, columns))
            lefts.extend(column < 10 if self.training else [])
            places = np.select([column < 10, column > 21, row < 16], [2, 3, 0], 4)
            return self.weight.sum() * 0 + torch.eye(6)[places]

    settings = revise(PICK, changes={"task": {"mirror": mirror}})
    trainer = new_trainer(replace(source, settings=settings), Oracle(1, 1))
    assert trainer.run_epoch(Listener()).training_accuracy == 1
    assert (sum(lefts) == 16) == (not mirror)


def test_augmentation_moves_nothing_and_leaves_depth_and_hue_alone():
    random = np.random.default_rng(0)
    sample = np.dstack([block_picture("turn_left", random), random.integers(0, 256, (48, 64))])
    frames = torch.from_numpy(np.repeat(sample[None], 100, axis=0).astype(np.uint8))
    result = augmented(frames, np.zeros(100, bool), random)
    assert torch.equal(result[..., 3], frames[..., 3].float())
    assert torch.equal(result[..., :3].argmax(dim=3), frames[..., :3].argmax(dim=3))
    assert result[..., :3].mean(dim=(1, 2, 3)).std() > 5


def test_rare_actions_are_shown_by_the_square_root_of_their_count():
    labels = np.repeat([0, 3], [900, 100])
    places = balanced(labels, np.random.default_rng(0))
    assert np.bincount(labels[places])[[0, 3]] == pytest.approx([750, 250], abs=1)
    assert np.bincount(places)[:900].max() == 1 and np.bincount(places)[900:].min() == 2


def test_another_runs_checkpoint_or_a_damaged_one_is_kept_until_overwritten(source, tmp_path):
    out = tmp_path / "model.onnx"
    checkpoint = Checkpoint.claim(out, source, RECIPE, False)
    checkpoint.save(new_trainer(source, torch.nn.Linear(1, 1)))
    fewer = replace(source, episodes=source.episodes[1:])
    for other in [(source, replace(RECIPE, seed=1)), (fewer, RECIPE)]:
        with pytest.raises(UnderstudyError, match="other episodes or options"):
            Checkpoint.claim(out, *other, False)
    assert Checkpoint.claim(out, source, RECIPE, True).path.exists()
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-1])
    with pytest.raises(UnderstudyError, match="damaged checkpoint"):
        Checkpoint.claim(out, source, RECIPE, False)
    assert not Checkpoint.claim(out, source, RECIPE, True).path.exists()


def test_pretrained_weights_give_the_same_features_whatever_the_depth(tmp_path):
    original, net = resnet18().eval(), Net((32, 32, 4), 6).eval()
    save_file(original.state_dict(), tmp_path / "model.safetensors")
    net.adopt(find_weights(str(tmp_path)))
    frames = torch.randn(1, 4, 32, 32)
    original.fc = torch.nn.Identity()
    torch.testing.assert_close(net.trunk(frames).flatten(1), original(frames[:, :3]))

    save_file({"conv1.weight": torch.zeros(3)}, tmp_path / "other.safetensors")
    (tmp_path / "text").write_text("weights")
    for name, cause in [("other.safetensors", "not a ResNet-18"), ("text", "damaged")]:
        with pytest.raises(UnderstudyError, match=cause):
            net.adopt(find_weights(str(tmp_path / name)))
    with pytest.raises(UnderstudyError, match="no such folder"):
        find_weights(str(tmp_path / "absent"))


def test_a_view_that_is_unknown_or_was_not_recorded_is_named(source, tmp_path):
    for view, cause in [("side", "choices are first, third"), ("third", "no 'overhead_colour'")]:
        recipe = replace(RECIPE, view=view, depth=False)
        with pytest.raises(UnderstudyError, match=cause):
            train_resnet(source, tmp_path / "model.onnx", recipe, False, Listener())
