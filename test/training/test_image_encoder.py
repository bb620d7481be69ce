"""Mirroring a camera's frames, and decoding its JPEGs quickly."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.episodes import driving_frame, driving_settings, driving_steps, write_episode
from support.training import Listener
from understudy.config.loading import revise
from understudy.encoders import encoder_for
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Reading, Snapshot, StepId, header
from understudy.training.examples import Demonstrations
from understudy.training.inputs import read_for_training

DRIVING = driving_settings()
AHEAD = Rotation.from_euler("xyz", (-math.pi / 2 - 0.3, 0, -math.pi / 2))
"""An optical frame that looks ahead and a little down."""


def recorded(folder, rotation, mirror, listener=None):
    """Examples from a camera that only tf places, in a task that asks for mirroring."""
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = rotation.as_matrix(), 0.3
    (step,) = driving_steps(count=1)
    readings = {"colour": replace(step.snapshot["colour"], pose=pose)}
    steps = [replace(step, snapshot=replace(step.snapshot, readings=readings))]
    bag = write_episode(folder, "drive", steps, settings=driving_settings(mirror=True))
    source = Demonstrations.find([bag], Listener())
    return read_for_training(source, DRIVING.inputs, mirror, listener or Listener())


@pytest.mark.parametrize(
    "rotation, axis",
    [
        *((AHEAD * Rotation.from_euler("z", k * math.pi / 2), 2 - k % 2) for k in range(4)),
        (Rotation.from_euler("y", 0.3), 2),
        (Rotation.from_euler("y", -0.6) * AHEAD * Rotation.from_euler("z", math.pi / 2), 1),
    ],
    ids=["upright", "on one side", "upside down", "on the other side", "a body frame", "tilted up"],
)
def test_a_frame_is_flipped_along_the_robots_left_right_axis(tmp_path, rotation, axis):
    examples = recorded(tmp_path, rotation, True)
    frames = examples.inputs["front"]
    assert np.array_equal(examples.encoders["front"].mirror(frames), np.flip(frames, axis))


@pytest.mark.parametrize(
    "rotation", [Rotation.from_euler("z", 1.5) * AHEAD, AHEAD * Rotation.from_euler("z", 0.7)]
)
def test_a_camera_that_looks_aside_or_is_askew_is_never_mirrored(tmp_path, rotation):
    with pytest.raises(UnderstudyError, match="turned to one side or askew"):
        recorded(tmp_path / "forced", rotation, True)
    listener = Listener()
    assert not recorded(tmp_path / "asked", rotation, None, listener).source.settings.task.mirrors
    assert listener.lines[-1].startswith("Not mirroring")


@pytest.mark.parametrize("least, is_clipped", [(0, True), (-1, False)])
def test_mirroring_says_when_one_sided_limits_will_clip_it(tmp_path, least, is_clipped):
    axes = {"angular": {"min": least, "max": 1}}
    settings = revise(DRIVING, changes={"task": {"action_space": {"axes": axes}}})
    bag = write_episode(tmp_path, "drive", driving_steps(count=20), settings=settings)
    listener = Listener()
    read_for_training(Demonstrations.find([bag], listener), DRIVING.inputs, True, listener)
    assert any("will be clipped" in line for line in listener.lines) == is_clipped


@pytest.mark.parametrize("kind", ["jpeg", "rgb8; jpeg compressed rgb8"])
@pytest.mark.parametrize("size", [(60, 80), (120, 160), (480, 640), (721, 1283)])
def test_a_quick_jpeg_is_nearly_the_full_one_and_a_cut_one_is_refused(size, kind):
    def encode(data, quick):
        spec = DRIVING.inputs["front"].with_options(height=48, width=64, quick_jpeg=quick)
        reading = Reading(CompressedImage(header(1, "camera"), kind, data))
        return encoder_for(spec, DRIVING).encode(Snapshot(StepId(), 1, {"colour": reading}))

    jpeg = cv2.imencode(".jpg", driving_frame(0.3, 0.2, size) // np.uint8([1, 2, 4]))[1].ravel()
    assert cv2.absdiff(encode(jpeg, True), encode(jpeg, False)).mean() < 2
    with pytest.raises(UnderstudyError, match="cut short"):
        encode(jpeg[:-50], True)
