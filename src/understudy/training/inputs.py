"""Choosing what a model learns from: a task's inputs, and any stream of its robot."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Iterator, Mapping, Sequence

import numpy as np

from understudy.actions.continuous import Continuous
from understudy.config.inputs import Input
from understudy.encoders import encoder_for
from understudy.errors import UnderstudyError, unknown
from understudy.sensors import sensor_of
from understudy.training.examples import Demonstrations, Examples, Reporter, read_examples
from understudy.training.settings import with_mirror

SAMPLED_EPISODES, TRIED_STEPS = 20, 100
DEPTH_MARGIN, DEPTH_STEP = 0.1, 0.25


def named_inputs(source: Demonstrations, names: Sequence[str]) -> dict[str, Input]:
    """Return the inputs that `--input` names: the task's own, or else streams of the robot."""
    offered, streams = source.settings.inputs, source.settings.robot.streams
    if "odometry" in streams and "speed" not in streams:
        offered.setdefault("speed", Input(encoder="speed"))
    for name in names:
        if name not in offered and name not in streams:
            raise unknown("input", name, dict.fromkeys([*offered, *streams]))
    return {name: offered.get(name) or _stream_input(source, name) for name in names}


def feature_inputs(source: Demonstrations) -> dict[str, Input]:
    """Return the task's named features, or else its plug-ins' streams. There may be neither."""
    settings = source.settings
    features = {
        name: spec for name, spec in settings.inputs.items() if encoder_for(spec, settings).names
    }
    others = [
        name
        for name, stream in settings.robot.streams.items()
        if not stream.is_camera and stream.kind not in ("imu", "odometry")
    ]
    return features or named_inputs(source, others)


def vector_inputs(source: Demonstrations, names: Sequence[str], kind: str) -> dict[str, Input]:
    """Return the inputs of a model that takes only vectors: those named, or else the features."""
    inputs = named_inputs(source, names) or feature_inputs(source)
    if not inputs:
        raise UnderstudyError(
            f"task {source.settings.task.name} has no features for --model {kind}; "
            "use --model resnet18, or name a stream with --input"
        )
    for name, spec in inputs.items():
        if len(encoder_for(spec, source.settings).shape) != 1:
            raise UnderstudyError(f"the input {name} is an image; use --model resnet18")
    return inputs


def depth_range(source: Demonstrations, stream: str) -> tuple[float, float]:
    """Return the metres that a camera mostly sees, so that a byte's levels are well spent."""
    seen = np.concatenate([[], *(each[np.isfinite(each)] for each in _samples(source, stream))])
    if not len(seen):
        raise UnderstudyError(f"the episodes begin with no valid depth image on {stream!r}")
    low, high = np.percentile(seen, [1, 99]).tolist()
    # In whole steps, so that a few more episodes seldom change it and the cache still serves.
    low, high = low * (1 - DEPTH_MARGIN) / DEPTH_STEP, high * (1 + DEPTH_MARGIN) / DEPTH_STEP
    return math.floor(low) * DEPTH_STEP, math.ceil(high) * DEPTH_STEP


def read_for_training(
    source: Demonstrations, inputs: Mapping[str, Input], mirror: bool | None, reporter: Reporter
) -> Examples:
    """Return the examples, under settings that say whether they are to be mirrored.

    With `mirror` None the task decides, as far as the inputs allow.
    """
    if mirror is not None:
        source = replace(source, settings=with_mirror(source.settings, mirror))
    examples = read_examples(source, inputs, reporter)
    try:
        if source.settings.task.mirrors:
            for name, sample in examples.take(np.arange(1)).items():
                examples.encoders[name].mirror(sample)
    except UnderstudyError as error:
        if mirror:
            raise
        reporter.say(f"Not mirroring: {str(error).partition(';')[0]}")
        source = replace(source, settings=with_mirror(source.settings, False))
    if source.settings.task.mirrors:
        _report_clipping(examples, reporter)
    return replace(examples, source=source)


def _report_clipping(examples: Examples, reporter: Reporter) -> None:
    """Say so if the robot may turn further one way than the other, and the labels do."""
    space = examples.action_space
    if not isinstance(space, Continuous):
        return
    low, high, name = space.low[1], space.high[1], space.names[1]
    turns = space.mirror(examples.labels)[:, 1]
    beyond = np.mean(~np.isclose(turns, turns.clip(low, high)))
    if beyond and low != -high:
        reporter.say(
            f"The task limits {name} to between {low:g} and {high:g}, and {beyond:.0%} of the "
            "mirrored commands lie outside that. The clone's will be clipped; --no-mirror avoids it"
        )


def _stream_input(source: Demonstrations, name: str) -> Input:
    robot = source.settings.robot
    stream = robot.streams[name]
    if stream.topic.lstrip("/") in {topic.lstrip("/") for topic in _command_topics(source)}:
        raise UnderstudyError(
            f"the stream {name} is the base's own command, which a model would learn to copy"
        )
    if stream.kind == "colour":
        return Input(encoder="image", options={"colour": name})
    sample = next(_samples(source, name), None)
    if sample is None:
        raise UnderstudyError(f"the episodes begin with no usable reading of the stream {name!r}")
    return Input(encoder="reading", options={"stream": name, "size": sample.size})


def _command_topics(source: Demonstrations) -> list[str]:
    base = source.settings.robot.base
    return [topic for topic in (base.twist, base.ackermann) if topic]


def _samples(source: Demonstrations, stream: str) -> Iterator[np.ndarray]:
    """Yield a stream's first usable reading in each of some episodes."""
    sensor = sensor_of(source.settings.robot.streams[stream])
    for episode in source.episodes[:: len(source.episodes) // SAMPLED_EPISODES + 1]:
        for step in islice(episode.steps(), TRIED_STEPS):
            with suppress(UnderstudyError):  # Reading the examples reports it.
                yield np.asarray(sensor.decode(step.snapshot[stream]))
                break
