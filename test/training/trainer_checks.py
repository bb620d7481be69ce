"""The trainer's tests, on small networks. test_networks.py runs them apart from MuJoCo."""

import socket
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.distributed.launcher.api import LaunchConfig, elastic_launch

from support.blocks import PICK, write_block_episodes
from support.episodes import driving_settings, driving_steps, write_episode
from support.training import Interrupter, Listener
from understudy.config.loading import revise
from understudy.errors import UnderstudyError
from understudy.messages import Reading, header
from understudy.policies.model import load_model
from understudy.sim import sensors
from understudy.state import Pose2D
from understudy.training.examples import Demonstrations, read_examples
from understudy.training.learner import Job
from understudy.training.networks import trainer as training
from understudy.training.networks.checkpoint import Checkpoint
from understudy.training.networks.learners import Mlp, Resnet18
from understudy.training.networks.objectives import Classification, smoothed
from understudy.training.networks.processes import ProcessGroup
from understudy.training.networks.recipe import Recipe
from understudy.training.networks.trainer import Trainer
from understudy.training.split import split

RECIPE = Recipe(epochs=3, batch=8, peak_rate=0.01, mixed_precision=True)
OPTIONS = {"input": ["odometry"], "epochs": 6}


class Small(torch.nn.Sequential):
    """Takes the ResNet's place where a test is about what surrounds it."""

    def __init__(self):
        nn, convolution = torch.nn, torch.nn.Conv2d(3, 8, 8, stride=8, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 6, 4))

    def forward(self, frames):
        return super().forward(frames.permute(0, 3, 1, 2) / 255).flatten(1)


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    folder = write_block_episodes(tmp_path_factory.mktemp("blocks"), 5, repeats=4)
    return Demonstrations.find([folder], Listener())


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """One continuous episode, in which a vector tells the command, in other units."""
    stream = {"odometry": {"kind": "odometry", "topic": "/odom"}}
    settings, steps = revise(driving_settings(), changes={"robot": {"streams": stream}}), []
    for step in driving_steps(count=500, size=(8, 8)):
        pose = Pose2D(100 + 50 * step.label[0], step.label[1] / 100, 0)
        message = sensors.odometry(header(step.snapshot.stamp, "odom"), "base_link", pose)
        readings = {**step.snapshot.readings, "odometry": Reading(message)}
        steps.append(replace(step, snapshot=replace(step.snapshot, readings=readings)))
    bag = write_episode(tmp_path_factory.mktemp("drive"), "drive", steps, settings=settings)
    return Demonstrations.find([bag], Listener())


@pytest.fixture(scope="module")
def model(drive, tmp_path_factory):
    out = tmp_path_factory.mktemp("model") / "model.onnx"
    return load_model(Mlp(**OPTIONS).train(Job(drive, out, Listener())))


def new_trainer(source, net, recipe=RECIPE):
    examples = read_examples(source, Resnet18(size="32x32").inputs(source), Listener())
    parts, group = split(examples, recipe.held_out, 0), ProcessGroup(torch.device("cpu"))
    objective = Classification(examples, parts.training, recipe)
    return Trainer(net, examples, parts, objective, recipe, 0, group)


def test_an_mlp_learns_commands_from_a_vector_and_its_file_scores_as_torch_did(drive, model):
    facts, step = model.card.training, next(drive.episodes[0].steps())
    assert min(facts.validation.r2.values()) > 0.9 and not model.card.settings.task.mirrors
    assert facts.validation.r2 == pytest.approx(
        facts.curves[facts.best_epoch - 1].validation_r2, abs=1e-3
    )
    assert model.policy().choose(step.snapshot).values == pytest.approx(step.label, abs=0.1)


def test_a_resumed_run_ends_bit_for_bit_as_an_unbroken_one(drive, model, tmp_path):
    job = Job(drive, tmp_path / "model.onnx", Listener())
    with pytest.raises(KeyboardInterrupt):
        Mlp(**OPTIONS).train(replace(job, reporter=Interrupter()))
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx.checkpoint"]
    assert load_model(Mlp(**OPTIONS).train(job)).hash == model.hash
    assert any(line.startswith("Resuming after epoch 2") for line in job.reporter.lines)


def test_a_convolutional_network_and_its_augmentation_resume_exactly_too(blocks, tmp_path):
    recipe = Resnet18().recipe(PICK)
    first, second = (new_trainer(blocks, Small(), recipe) for _ in range(2))
    checkpoint = Checkpoint(tmp_path / "checkpoint", "run")
    first.run_epoch(Listener())
    checkpoint.save(first)
    checkpoint.restore(second)
    assert first.run_epoch(Listener()) == second.run_epoch(Listener())


def test_fine_tuning_goes_on_from_the_file_alone(drive, model, tmp_path):
    job = Job(drive, tmp_path / "tuned.onnx", Listener())
    tuned = load_model(Mlp(**{"from": model.path, "epochs": 1}).train(job)).card
    assert tuned.training.parent == model.hash and tuned.inputs == model.card.inputs
    assert tuned.training.curves[0].training_loss < model.card.training.curves[0].training_loss / 5
    with pytest.raises(UnderstudyError, match="of kind mlp, not resnet18"):
        Resnet18(**{"from": model.path}).train(job)


def train_as_one_of_two(source, out, interrupted):
    """Return how the process ended, and what it said."""
    torch.set_num_threads(1)
    listener = Interrupter() if interrupted else Listener()
    try:
        result = Mlp(**OPTIONS).train(Job(source, out, listener))
    except (KeyboardInterrupt, SystemExit) as error:
        result = repr(error)
    return result, listener.lines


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


def test_two_processes_train_one_network_and_resume_it(drive, model, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    out = tmp_path / "model.onnx"
    first, second = on_two_processes(drive, out, True)
    assert first == second and first[0] == "KeyboardInterrupt()"
    with pytest.raises(UnderstudyError, match="other episodes or options"):
        Mlp(**OPTIONS).train(Job(drive, out, Listener()))

    (curves := tmp_path / "model.curves.png").write_text("of a model that was deleted")
    first, second = on_two_processes(drive, out, False)
    assert curves.read_bytes().startswith(b"\x89PNG")
    assert (first[0], second[0]) == (out, "SystemExit(0)")
    assert "in 2 processes" in first[1][0] and first[1][1].startswith("Resuming after epoch 2")
    assert {path.name for path in tmp_path.iterdir()} == {"model.onnx", "model.curves.png"}
    facts = load_model(out).card.training
    assert len(facts.curves) == 6 and min(facts.validation.r2.values()) > 0.8


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_mixed_precision_follows_the_curves_of_float32(blocks, monkeypatch, precision):
    losses, used = {}, set()
    for each in (torch.float32, precision):
        monkeypatch.setattr(training, "precision", lambda _, each=each: each)
        torch.manual_seed(0)
        net = Small()
        net[0].register_forward_hook(lambda *given: used.add(given[2].dtype))
        trainer = new_trainer(blocks, net)
        losses[each] = [trainer.run_epoch(Listener()).training_loss for _ in range(3)]
    assert used == {torch.float32, precision} and losses[precision][-1] < losses[precision][0] / 2
    # float16 lags a little, as its first steps are skipped while the loss's scale settles.
    assert losses[precision] == pytest.approx(losses[torch.float32], rel=0.25)


def test_the_weights_kept_are_those_of_least_validation_loss(blocks, monkeypatch):
    net, losses, seen = Small(), iter([2, 1, 3]), []
    trainer = new_trainer(blocks, net)
    monkeypatch.setattr(trainer, "_validate", lambda: {"validation_loss": next(losses)})
    for _ in range(3):
        trainer.run_epoch(Listener())
        seen.append(net[3].bias.tolist())
    assert trainer.best_epoch == 2 and trainer.best["3.bias"].tolist() == seen[1] != seen[2]


@pytest.mark.parametrize("mirror", [(), (("turn_left", "turn_right"),)])
def test_frames_are_flipped_only_for_a_mirrored_task_and_then_with_their_labels(blocks, mirror):
    shown = set()

    class Oracle(torch.nn.Linear):
        """Reads the right action off the block's place."""

        def forward(self, frames):
            shown.update(frame.numpy().tobytes() for frame in frames)
            rows, columns = np.indices((32, 32))
            red = (frames[..., 0] > frames[..., 2]).numpy()
            row, column = ((red * axis).sum((1, 2)) / red.sum((1, 2)) for axis in (rows, columns))
            places = np.select([column < 10, column > 21, row < 16], [2, 3, 0], 4)
            return self.weight.sum() * 0 + torch.eye(6)[places]

    settings = revise(PICK, changes={"task": {"mirror": mirror}})
    trainer = new_trainer(replace(blocks, settings=settings), Oracle(1, 1))
    assert [trainer.run_epoch(Listener()).training_accuracy for _ in range(2)] == [1, 1]
    assert (len(shown) > sum(map(len, trainer.split))) == bool(mirror)


def test_rare_actions_count_by_the_square_root_of_their_number(blocks):
    labels = np.repeat([0, 3], [72, 8])
    examples = replace(read_examples(blocks, {}, Listener()), labels=labels)
    weights = Classification(examples, np.arange(80), RECIPE).weights
    assert np.bincount(labels, weights)[[0, 3]] == pytest.approx([60, 20])


def test_smoothing_takes_out_a_flick_but_leaves_a_stop_a_stop(drive):
    labels = np.tile([0.4, 0], (500, 1))
    labels[50, 1], labels[100:103, 0] = 1, 0
    smooth = smoothed(replace(read_examples(drive, {}, Listener()), labels=labels))
    assert smooth[:, 0] == pytest.approx(labels[:, 0])
    assert smooth[:, 1].argmax() == 50 and smooth[50, 1] < 0.3
    assert smooth[:, 1].sum() == pytest.approx(1)


def test_another_runs_checkpoint_or_a_damaged_one_is_kept_until_overwritten(blocks, tmp_path):
    job = Job(blocks, tmp_path / "model.onnx", Listener())
    checkpoint = Checkpoint.claim(job)
    checkpoint.save(new_trainer(blocks, Small()))
    fewer = replace(blocks, episodes=blocks.episodes[1:])
    for other in [replace(job, seed=1), replace(job, source=fewer)]:
        with pytest.raises(UnderstudyError, match="other episodes or options"):
            Checkpoint.claim(other)
    assert Checkpoint.claim(replace(job, overwrite=True)).path.exists()
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-30])
    with pytest.raises(UnderstudyError, match="damaged checkpoint"):
        Checkpoint.claim(job)
    assert not Checkpoint.claim(replace(job, overwrite=True)).path.exists()
