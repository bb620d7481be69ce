"""What the network is to see of the episodes."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from understudy.errors import UnderstudyError, unknown
from understudy.perception import decode
from understudy.policies.card import Crop, ImageInputs
from understudy.policies.frames import frame
from understudy.training.examples import Demonstrations, Examples, Reporter, read_examples
from understudy.training.resnet.recipe import Recipe

SIZE, CROP_SIZE = (96, 128), (48, 48)
OVERHEAD_VIEW = "third"
CROP = Crop(x=(0.32, 1.64), y=(-1.1, 1.1))
"""About the floor that a LoCoBot's head camera sees, so that its labels can be read from it."""
CROP_HEIGHTS = (0.0, 1.0)
DEPTH_SAMPLES = 20
DEPTH_MARGIN, DEPTH_STEP = 0.1, 0.25


def image_inputs(source: Demonstrations, recipe: Recipe) -> ImageInputs:
    """Return the streams and preprocessing that a recipe asks for."""
    task = source.settings.task
    if not task.views:
        raise UnderstudyError(f"task {task.name} has no camera `views`; use --model tree")
    if recipe.view not in task.views:
        raise unknown("view", recipe.view, task.views)
    view, cropped = task.views[recipe.view], bool(task.pick and recipe.view == OVERHEAD_VIEW)
    height, width = recipe.size or (CROP_SIZE if cropped else SIZE)
    inputs = ImageInputs(view=recipe.view, colour=view.colour, height=height, width=width)
    if not (recipe.depth or cropped):
        return inputs
    if view.depth is None:
        raise UnderstudyError(f"the {recipe.view} view of task {task.name} has no depth stream")
    span = CROP_HEIGHTS if cropped else _depth_range(source, view.depth)
    crop = CROP if cropped else None
    return inputs.model_copy(update={"depth": view.depth, "depth_range": span, "crop": crop})


def image_examples(source: Demonstrations, inputs: ImageInputs, reporter: Reporter) -> Examples:
    """Return the frames of the labelled steps."""
    encode, blank = partial(frame, inputs=inputs), np.zeros(inputs.shape, np.uint8)
    return read_examples(source, lambda: encode, blank, inputs.streams, reporter, repr(inputs))


def _depth_range(source: Demonstrations, stream: str) -> tuple[float, float]:
    """Return the metres that the camera mostly sees, so that a byte's levels are well spent."""
    samples = [np.empty(0)]
    for episode in source.episodes[:: len(source.episodes) // DEPTH_SAMPLES + 1]:
        try:
            metres = decode.depth(next(episode.steps()).snapshot[stream].message)
        except UnderstudyError:
            continue  # Reading the examples reports it.
        samples.append(metres[np.isfinite(metres)])
    seen = np.concatenate(samples)
    if not len(seen):
        raise UnderstudyError(f"the episodes begin with no valid depth image on {stream!r}")
    low, high = np.percentile(seen, [1, 99]).tolist()
    # In whole steps, so that a few more episodes seldom change it and the cache still serves.
    low, high = low * (1 - DEPTH_MARGIN) / DEPTH_STEP, high * (1 + DEPTH_MARGIN) / DEPTH_STEP
    return math.floor(low) * DEPTH_STEP, math.ceil(high) * DEPTH_STEP
