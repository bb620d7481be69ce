"""Measure training's time and memory on 3,500 and on 35,000 frames.

    scripts/run python benchmarks/scale.py [FRAMES]

Each size gets a fresh process, which does the whole of `understudy train` at 96×128, export
included. To keep it short, the epoch stops after six batches, one stretch is held out, and the
made-up bags hold 64×48 images. It then reads the episodes again, from the cache, and fetches every
batch of an epoch. Times are CPU seconds. The smaller set is opened ten times and the mean taken,
since once is too brief to time. It needs about 4 GB of temporary disk.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import harness  # noqa: F401
import numpy as np

from support.blocks import write_block_episodes
from support.training import Listener

STEPS, BATCHES = 20, 6
MAX_GB = 2


def gigabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e9


class Stopwatch(Listener):
    """Notes when each batch begins, and cuts the epoch short."""

    def __init__(self):
        super().__init__()
        self.marks = []

    def track(self, items, total, description):
        if not description.startswith("Epoch"):
            yield from items
            return
        for item in islice(items, BATCHES):
            self.marks.append(time.process_time())
            yield item


def measure(bags, out, openings):
    import torch  # noqa: F401

    torch_alone = gigabytes("VmRSS")
    from understudy.training.examples import Demonstrations, read_examples
    from understudy.training.learner import Job
    from understudy.training.networks.learners import Resnet18

    class BarelyValidated(Resnet18):
        def recipe(self, settings):
            return replace(super().recipe(settings), held_out=1e-6)

    os.environ["UNDERSTUDY_CACHE"] = str(out.with_suffix(".cache"))
    learner, watch = BarelyValidated(epochs=1), Stopwatch()
    gc.collect()  # The imports leave one owing, which is no cost of the bags.
    began = time.process_time()
    for _ in range(openings):
        source = Demonstrations.find(bags, watch)
    opened = time.process_time()
    learner.train(Job(source, out, watch))
    trained = time.process_time()
    examples = read_examples(source, learner.inputs(source), watch)
    reread = time.process_time()
    rows = np.random.default_rng(0).permutation(len(examples.labels))
    for batch in np.array_split(rows, len(rows) // learner.recipe(source.settings).batch):
        examples.take(batch)
    return {
        "Opening the bags, s": (opened - began) / openings,
        "From there to the first batch, s": watch.marks[0] - opened,
        "Reading again from the cache, s": reread - trained,
        "Fetching an epoch's batches, s": time.process_time() - reread,
        "Learning from one batch, s": np.median(np.diff(watch.marks)),
        "Peak memory beyond torch, GB": gigabytes("VmHWM") - torch_alone,
    }


def main(frames=35_000):
    with tempfile.TemporaryDirectory() as scratch:
        with patch("os.fsync"):
            folder = write_block_episodes(Path(scratch, "episodes"), frames // STEPS, STEPS // 4)
        bags, results = sorted(folder.glob("*.bag")), []
        for count in (len(bags) // 10, len(bags)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
                out, openings = Path(scratch, f"{count}.onnx"), len(bags) // count
                results.append(worker.submit(measure, bags[:count], out, openings).result())

    small, large = results
    print(f"{'Frames':34}{len(bags) // 10 * STEPS:8,}{len(bags) * STEPS:8,}")
    for name in large:
        print(f"{name:34}{small[name]:8.2f}{large[name]:8.2f}{large[name] / small[name]:6.1f}×")
    return large["Peak memory beyond torch, GB"] > MAX_GB


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
