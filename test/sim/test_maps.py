"""map_server's maps, as people save them."""

import math

import numpy as np
import pytest
from PIL import Image

from understudy.errors import UnderstudyError
from understudy.robots.mobile.sim.maps import load_map

FREE, UNKNOWN, WALL = 254, 205, 0
CELLS = np.array([[WALL, FREE, FREE], [FREE, FREE, UNKNOWN]], np.uint8)
EXPECTED = [[True, True, False], [False, True, True]]
KEYS = {
    "image": "map.png",
    "resolution": 0.5,
    "origin": [1.0, 2.0, 0.0],
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


def write(folder, pixels=CELLS, file="map.png", mode=None, keys=()):
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(folder / file)
    given = {**KEYS, "image": file, **dict(keys)}
    lines = (f"{key}: {value}\n" for key, value in given.items() if value is not None)
    (folder / "map.yaml").write_text("".join(lines))
    return folder / "map.yaml"


@pytest.mark.parametrize(
    "saved",
    [
        {"file": "map.pgm"},
        {"file": "my map.PNG", "mode": "RGB"},
        {"mode": "RGBA"},
        {"mode": "P"},
        {"keys": {"mode": "trinary", "free_thresh": 0.25}},
        {"pixels": CELLS.astype(np.uint16) * 257},
        {"pixels": np.dstack([np.where(CELLS, FREE, WALL), 255 * (CELLS != UNKNOWN)]).astype("u1")},
        {"pixels": 255 - CELLS, "keys": {"negate": "true"}},
        {"pixels": np.array([[100, 0, 0], [0, 0, 255]], np.uint8), "keys": {"mode": "raw"}},
        {"keys": {"image": "/home/else/maps/map.png", "origin": "[1, 2, -nan]", "note": "lab"}},
    ],
)
def test_a_map_is_the_same_however_it_was_saved(tmp_path, saved):
    loaded = load_map(write(tmp_path, **saved))
    assert loaded.free.tolist() == EXPECTED and loaded.origin == (1, 2, 0)


def test_the_origin_is_the_lower_left_corner_and_turns_the_map(tmp_path):
    loaded = load_map(write(tmp_path, keys={"origin": [1.0, 2.0, math.pi / 2]}))
    assert loaded.centres([0, 1], [0, 2]) == pytest.approx(np.array([[0.75, 2.25], [0.25, 3.25]]))


@pytest.mark.parametrize("seed", range(5))
def test_walls_cover_every_cell_beside_a_free_one_and_no_free_one(tmp_path, seed):
    random = np.random.default_rng(seed)
    pixels = random.choice(np.array([FREE, FREE, UNKNOWN, WALL], np.uint8), (20, 30))
    loaded = load_map(write(tmp_path, pixels, keys={"origin": random.uniform(-3, 3, 3).tolist()}))
    rows, columns = np.nonzero(loaded.free)
    for up, right in ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)):
        clearance = loaded.obstacles.clearance(loaded.centres(rows + up, columns + right))
        free = np.pad(loaded.free, 1)[rows + up + 1, columns + right + 1]
        assert (clearance[free] > 0.249).all() and (clearance[~free] < -0.249).all()


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ({"keys": {"resolution": None}}, "resolution: Field required"),
        ({"keys": {"resolution": "0,05"}}, "write 0.05"),
        ({"keys": {"origin": [0, 0, 90]}}, "radians"),
        ({"keys": {"free_thresh": 0.9}}, "free_thresh must not be above"),
        ({"keys": {"image": "gone.pgm"}}, "gone.pgm' is not a file"),
        ({"keys": {"image": "map.yaml"}}, "not a whole PGM or PNG"),
        ({"pixels": 0 * CELLS}, "no free cell"),
        ({"pixels": np.zeros((1, 10_001), np.uint8)}, "at most 10,000 cells"),
    ],
)
def test_a_faulty_map_is_refused_with_the_cause(tmp_path, saved, words):
    with pytest.raises(UnderstudyError, match=words):
        load_map(write(tmp_path, **saved))
