"""The task that an import writes keeps a depth camera, for the obstacle guard."""

import numpy as np
import pytest

from support.importing import commands, imported, steps
from support.plain_bags import frames
from understudy.config import load_settings
from understudy.control.obstacles.guard import guarded_streams
from understudy.messages import header
from understudy.sim.sensors import camera_info, depth_image


@pytest.mark.parametrize("every, guarded", [(1, ["depth"]), (5, [])])
def test_a_depth_camera_that_keeps_up_guards_the_robot(tmp_path, every, guarded):
    pictures, random = list(frames(4, rate=10)), np.random.default_rng(0)
    records = [*pictures, *commands()]
    for arrival, _, picture in pictures[::every]:
        stamp = header(picture.header.stamp.sec + picture.header.stamp.nanosec / 1e9, "depth")
        records.append((arrival, "/depth/image", depth_image(stamp, random.uniform(2, 3, (6, 8)))))
        records.append((arrival, "/depth/camera_info", camera_info(stamp, 8, 6, 7)))
    imported(tmp_path, records, task=None)
    settings = load_settings(str(tmp_path / "out" / "task.yaml"))
    assert guarded_streams(settings) == guarded and list(settings.inputs) == ["front"]
    assert steps(tmp_path)
