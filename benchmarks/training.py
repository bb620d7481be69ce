"""Time ResNet-18 training against a plain fp32 torchvision loop, and compare what they learn.

    scripts/run python benchmarks/training.py [--episodes DIR] [--epochs N] [--size HEIGHT WIDTH]

Both start from the same weights, with the same frames, batch size and schedule. Each has its own
process, and they take turns by the epoch. Both use a GPU if there is one. The default data is a
small made-up task; give recorded episodes for a finer comparison of accuracy.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch
from harness import interleaved
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from support.blocks import write_block_episodes
from support.busy import busy_loops
from support.training import Listener
from understudy.training.examples import Demonstrations, read_examples
from understudy.training.networks.augment import BRIGHTNESS, CONTRAST, HUE, SATURATION
from understudy.training.networks.learners import Resnet18
from understudy.training.networks.net import Net
from understudy.training.networks.objectives import LABEL_SMOOTHING, Classification
from understudy.training.networks.processes import ProcessGroup
from understudy.training.networks.resnet import DEVIATION, MEAN, ResnetTrunk
from understudy.training.networks.trainer import WARM_UP, Trainer, precision
from understudy.training.split import split

GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if GPU else "cpu")
LOADING = {"num_workers": 8, "persistent_workers": True, "pin_memory": True} if GPU else {}
"""On a CPU, the plain loop's workers would only take cores from its convolutions."""
REPEATS = 200 if GPU else 8
MAX_SHORTFALL = 0.05
running = None


class Frames(torch.utils.data.Dataset):
    def __init__(self, examples, rows, *augmentation):
        (self.frames,), self.labels = examples.take(rows).values(), examples.labels[rows]
        scaling = v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN[:3], DEVIATION[:3])
        self.transform = v2.Compose([v2.ToImage(), *augmentation, *scaling])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(self.frames[index]), self.labels[index]


def plain(net, examples, recipe):
    """Yield the held-out accuracy after each epoch, as `ours` does."""
    (trunk,) = net.trunks
    model = torch.nn.Sequential(trunk.resnet, trunk.reduce, net.head).to(DEVICE)
    rows, held = split(examples, recipe.held_out, 0)
    loader = DataLoader(
        Frames(examples, rows, v2.ColorJitter(BRIGHTNESS, CONTRAST, SATURATION, HUE)),
        recipe.batch,
        shuffle=True,
        drop_last=len(rows) % recipe.batch == 1,
        **LOADING,
    )
    validation = DataLoader(Frames(examples, held), recipe.batch, **LOADING)
    optimiser = torch.optim.AdamW(model.parameters(), 1, weight_decay=recipe.weight_decay)
    steps = recipe.epochs * len(loader)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        recipe.peak_rate,
        steps,
        pct_start=WARM_UP,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    yield len(rows)
    while True:
        model.train()
        for frames, labels in loader:
            optimiser.zero_grad()
            scores = model(frames.to(DEVICE))
            cross_entropy(scores, labels.to(DEVICE), label_smoothing=LABEL_SMOOTHING).backward()
            optimiser.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            chosen = ((model(x.to(DEVICE)).argmax(1).cpu(), labels) for x, labels in validation)
            right = sum((actions == labels).sum().item() for actions, labels in chosen)
        yield right / len(held)


def ours(net, examples, recipe):
    """Yield the number of frames in an epoch, and then the held-out accuracy after each."""
    parts = split(examples, recipe.held_out, 0)
    objective = Classification(examples, parts.training, recipe)
    trainer = Trainer(net, examples, parts, objective, recipe, 0, ProcessGroup(DEVICE))
    yield len(parts.training)
    while True:
        yield trainer.run_epoch(Listener()).validation_accuracy


def begin(loop, folder, size, epochs):
    global running
    source, learner = Demonstrations.find([folder], Listener()), Resnet18(size=size)
    examples = read_examples(source, learner.inputs(source), Listener())
    torch.manual_seed(0)
    net = Net([ResnetTrunk((*size, 3))], len(source.settings.task.actions), None)
    running = loop(net, examples, replace(learner.recipe(source.settings), epochs=epochs))
    return advance()


def advance():
    return next(running)


def compare(folder, size, epochs):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as first, ProcessPoolExecutor(1, spawn) as second:
        workers, accuracy = {plain: first, ours: second}, {}
        for loop, worker in workers.items():
            frames = worker.submit(begin, loop, folder, size, epochs).result()

        def epoch_of(loop):
            return lambda: accuracy.update({loop: workers[loop].submit(advance).result()})

        seconds = interleaved({loop: epoch_of(loop) for loop in workers}, epochs)

    print(f"{epochs} epochs of {frames:,} frames at {size[0]}×{size[1]}, on {DEVICE}")
    for loop, name in {plain: "Plain, torch.float32", ours: f"Ours, {precision(DEVICE)}"}.items():
        print(f"{name:22}{frames / seconds[loop]:7.1f} images/s, held out {accuracy[loop]:.1%}")
    print(f"{seconds[plain] / seconds[ours]:.2f}×")
    return accuracy[ours] < accuracy[plain] - MAX_SHORTFALL


def cpu_time(folder, size, epochs, busy):
    """Print the CPU time of our epochs on an idle machine, and beside so many busy loops."""
    begin(ours, folder, size, 2 * epochs + 1)
    advance()
    seconds = []
    for loops in (0, busy):
        with busy_loops(loops):
            began = time.process_time()
            for _ in range(epochs):
                advance()
            seconds.append(time.process_time() - began)
    idle, beside = seconds
    print(f"CPU time: {idle:.1f} s idle, {beside:.1f} s beside the loops: {beside / idle:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--episodes", type=Path, metavar="DIR")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--size", type=int, nargs=2, default=(96, 128))
    parser.add_argument("--busy", type=int, help="compare ours with itself beside busy loops")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["UNDERSTUDY_CACHE"] = scratch
        folder = options.episodes or write_block_episodes(Path(scratch, "episodes"), 6, REPEATS)
        if options.busy:
            return cpu_time(folder, tuple(options.size), options.epochs, options.busy)
        return compare(folder, tuple(options.size), options.epochs)


if __name__ == "__main__":
    sys.exit(main())
