"""Time ResNet-18 training against a plain fp32 torchvision loop, and compare what they learn.

    scripts/run python benchmarks/training.py [--episodes DIR] [--epochs N] [--size HEIGHT WIDTH]

Both start from the same weights, with the same frames, batch size and schedule. Each has its own
process, since ours changes how memory is allocated, and they take turns by the epoch. The default
data is a small made-up task; give recorded episodes for a finer comparison of accuracy.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from harness import interleaved
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torchvision.models import resnet18
from torchvision.transforms import v2

from support.blocks import write_block_episodes
from support.training import Listener
from understudy.training.examples import Demonstrations
from understudy.training.resnet import Recipe, batches
from understudy.training.resnet.inputs import image_examples, image_inputs
from understudy.training.resnet.net import DEVIATION, MEAN, Net
from understudy.training.resnet.speed import precision
from understudy.training.resnet.team import Team
from understudy.training.resnet.trainer import Trainer

CPU = torch.device("cpu")
MAX_SHORTFALL = 0.05
running = None


class Frames(torch.utils.data.Dataset):
    def __init__(self, examples, rows, *augmentation):
        self.frames, self.labels = examples.take(rows), examples.labels[rows]
        scaling = v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN[:3], DEVIATION[:3])
        self.transform = v2.Compose([v2.ToImage(), *augmentation, *scaling])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(self.frames[index]), self.labels[index]


def plain(net, examples, recipe):
    """Yield the held-out accuracy after each epoch, as `ours` does."""
    trunk = torch.nn.Sequential(*list(resnet18().children())[:-2])
    trunk.load_state_dict(dict(zip(trunk.state_dict(), net.trunk.state_dict().values())))
    model = torch.nn.Sequential(trunk, net.head)
    rows, held = examples.split(recipe.held_out, recipe.seed)
    jitter = v2.ColorJitter(batches.BRIGHTNESS, batches.CONTRAST, batches.SATURATION)
    loader = DataLoader(
        Frames(examples, rows, jitter),
        recipe.batch,
        shuffle=True,
        drop_last=len(rows) % recipe.batch == 1,
    )
    validation = DataLoader(Frames(examples, held), recipe.batch)
    optimiser = torch.optim.AdamW(model.parameters(), 1, weight_decay=recipe.weight_decay)
    steps = recipe.epochs * len(loader)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: recipe.rate((n + 0.5) / steps)
    )
    yield len(rows)
    while True:
        model.train()
        for frames, labels in loader:
            optimiser.zero_grad()
            cross_entropy(model(frames), labels, label_smoothing=recipe.label_smoothing).backward()
            optimiser.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            right = sum((model(x).argmax(1) == labels).sum().item() for x, labels in validation)
        yield right / len(held)


def ours(net, examples, recipe):
    """Yield the number of frames in an epoch, and then the held-out accuracy after each."""
    trainer = Trainer(net, examples, recipe, Team(device=CPU))
    yield len(trainer.training)
    while True:
        yield trainer.run_epoch(Listener()).validation_accuracy


def begin(loop, folder, recipe):
    global running
    source = Demonstrations.find([folder], Listener())
    inputs = image_inputs(source, recipe)
    torch.manual_seed(recipe.seed)
    net = Net(inputs.shape, len(source.settings.task.actions))
    running = loop(net, image_examples(source, inputs, Listener()), recipe)
    return advance()


def advance():
    return next(running)


def compare(folder, recipe):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as first, ProcessPoolExecutor(1, spawn) as second:
        workers, accuracy = {plain: first, ours: second}, {}
        for loop, worker in workers.items():
            frames = worker.submit(begin, loop, folder, recipe).result()

        def epoch_of(loop):
            return lambda: accuracy.update({loop: workers[loop].submit(advance).result()})

        seconds = interleaved({loop: epoch_of(loop) for loop in workers}, recipe.epochs)

    print(f"{recipe.epochs} epochs of {frames:,} frames at {recipe.size[0]}×{recipe.size[1]}")
    for loop, name in {plain: "Plain, torch.float32", ours: f"Ours, {precision(CPU)}"}.items():
        print(f"{name:22}{frames / seconds[loop]:7.1f} images/s, held out {accuracy[loop]:.1%}")
    print(f"{seconds[plain] / seconds[ours]:.2f}×")
    return accuracy[ours] < accuracy[plain] - MAX_SHORTFALL


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--episodes", type=Path, metavar="DIR")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--size", type=int, nargs=2, default=(96, 128))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["UNDERSTUDY_CACHE"] = scratch
        folder = options.episodes or write_block_episodes(Path(scratch, "episodes"), 6, repeats=8)
        return compare(folder, Recipe(size=tuple(options.size), epochs=options.epochs))


if __name__ == "__main__":
    sys.exit(main())
