import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.shared import shared_file
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.tasks.pick.block import blobs, clear_ahead, find_block
from understudy.tasks.pick.options import Block

BLOCK = load_settings("pick").task.pick.block
RED = (200, 20, 20)


def floor():
    """Blue floor from straight above, 2 mm a pixel, from 0.3 to 0.78 m ahead."""
    x, y = np.meshgrid(0.78 - np.arange(240) * 0.002, 0.32 - np.arange(320) * 0.002, indexing="ij")
    return np.full((240, 320, 3), (30, 60, 160), np.uint8), np.dstack([x, y, 0 * x])


def put(scene, x, y, yaw=0.0, size=0.03, top=0.03, colour=RED):
    rgb, points = scene
    local = (points[..., 0] - x + 1j * (points[..., 1] - y)) * np.exp(-1j * yaw)
    inside = np.maximum(abs(local.real), abs(local.imag)) < size / 2
    rgb[inside], points[inside, 2] = colour, top
    return scene


def photo(name):
    return cv2.cvtColor(cv2.imread(str(shared_file(f"photos/{name}.jpg"))), cv2.COLOR_BGR2RGB)


def test_the_red_cube_is_found_among_others_in_a_photograph():
    (mask,) = blobs(photo("red_cube"), BLOCK)
    rows, columns = np.nonzero(mask)
    assert columns.min() > 210 and columns.max() < 360 and rows.min() > 100 and rows.max() < 270
    assert mask.sum() > 5000


@pytest.mark.parametrize("name", ["00_forward", "02_left", "04_forward", "06_forward"])
def test_red_walls_carpet_and_wood_are_no_block(name):
    assert blobs(photo(f"no_block_{name}"), BLOCK) == []


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0.3, 0.7), st.floats(-0.25, 0.25), st.floats(-3, 3))
def test_position_and_angle_are_found_even_when_half_is_below_the_image(x, y, yaw):
    seen = find_block(*put(floor(), x, y, yaw), BLOCK)
    assert math.hypot(seen.x - x, seen.y - y) < 0.004
    assert abs(math.remainder(seen.yaw - yaw, math.pi / 2)) < 0.15


@pytest.mark.parametrize("other", [{"size": 0.15}, {"top": 0.2}, {"top": math.nan}])
def test_red_things_too_large_too_high_or_without_depth_are_passed_over(other):
    scene = put(floor(), 0.6, 0.1, **{"size": 0.04, **other})
    assert find_block(*scene, BLOCK) is None
    assert find_block(*put(scene, 0.4, -0.1), BLOCK).y == pytest.approx(-0.1, abs=0.003)


def test_another_colour_can_be_configured():
    scene = put(put(floor(), 0.6, 0.1), 0.4, -0.1, colour=(20, 200, 20))
    assert find_block(*scene, Block(hue=120)).x == pytest.approx(0.4, abs=0.003)


def test_depth_of_another_size_is_refused():
    rgb, points = floor()
    with pytest.raises(UnderstudyError, match="aligned to colour"):
        find_block(rgb, points[::2, ::2], BLOCK)


def test_only_a_tall_thing_in_the_lane_blocks_it():
    scene = put(put(floor(), 0.4, 0), 0.5, 0.28, top=0.2)
    scene[1][200, 160:163, 2] = 0.3
    assert clear_ahead(scene[1], 0.2) == pytest.approx(0.78, abs=0.01)
    assert clear_ahead(scene[1], 0.3) == pytest.approx(0.485, abs=0.01)


def test_floor_that_is_not_seen_is_not_clear():
    _, points = floor()
    points[:140] = np.nan
    assert clear_ahead(points, 0.2) == pytest.approx(0.5, abs=0.01)
    assert clear_ahead(points * np.nan, 0.2) == 0
