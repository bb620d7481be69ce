"""What the network is to see of the episodes."""

from __future__ import annotations

import math

import numpy as np

from understudy.encoders import Encoder, encoder_for
from understudy.errors import UnderstudyError, unknown
from understudy.perception import decode
from understudy.training.examples import Demonstrations, Examples, Reporter, read_examples
from understudy.training.resnet.recipe import Recipe

DEPTH_SAMPLES = 20
DEPTH_MARGIN, DEPTH_STEP = 0.1, 0.25


def image_inputs(source: Demonstrations, recipe: Recipe) -> Encoder:
    """Return the streams and preprocessing that a recipe asks for."""
    task = source.settings.task
    if not task.views:
        raise UnderstudyError(f"task {task.name} has no camera `views`; use --model tree")
    if recipe.view not in task.views:
        raise unknown("view", recipe.view, task.views)
    view, spec = task.views[recipe.view], source.settings.inputs[recipe.view]
    if recipe.size:
        spec = spec.with_options(height=recipe.size[0], width=recipe.size[1])
    if (recipe.depth or "depth" in spec.options) and view.depth is None:
        raise UnderstudyError(f"the {recipe.view} view of task {task.name} has no depth stream")
    if recipe.depth and view.depth and "depth" not in spec.options:
        spec = spec.with_options(depth=view.depth, depth_range=_depth_range(source, view.depth))
    return encoder_for(spec, source.settings)


def image_examples(source: Demonstrations, inputs: Encoder, reporter: Reporter) -> Examples:
    """Return the frames of the labelled steps."""
    blank, key = np.zeros(inputs.shape, np.uint8), repr(inputs.input)
    return read_examples(source, lambda: inputs.encode, blank, inputs.streams, reporter, key)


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
