from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from support.reference import plain_features
from support.scenes import MAST, cloud_message, pinhole_rays, terrain_snapshot
from understudy.config import load_settings
from understudy.config.robot import Box
from understudy.errors import UnderstudyError
from understudy.messages import Reading, header
from understudy.perception.decode import depth
from understudy.perception.points import points, ranges
from understudy.sim.sensors import accelerometer, camera_info, depth_image
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder, mirror_features
from understudy.tasks.stepfield.options import Window
from understudy.tasks.stepfield.terrain import (
    CELLS,
    GROUND_NAMES,
    GroundView,
    describe_ground,
    ground_view,
    in_window,
    level_points,
    terrain_features,
)

WINDOW = Window(x=(0.4, 1.0), y=(-0.3, 0.3))
SETTINGS = load_settings(
    "stepfield", changes={"task": {"terrain": {"window": WINDOW.model_dump()}}}
)
BODY = (Box(x=(0, 0.5), y=(-0.2, 0.2), z=(-1, 1)),)
quick = hypothesis_settings(derandomize=True, deadline=None, max_examples=40)
rendered = hypothesis_settings(quick, max_examples=12)
seeds = st.integers(0, 2**32)
small = st.floats(-0.25, 0.25)


def lattice():
    """Return 30×30×3: level ground with a point at each subcell's centre, near left first."""
    steps = 0.02 * np.arange(30)
    x, y = np.meshgrid(0.41 + steps, 0.29 - steps, indexing="ij")
    return np.dstack([x, y, np.zeros((30, 30))])


def hills(x, y):
    return 0.05 * np.sin(9 * x + 1) * np.cos(11 * y + 2) + 0.1 * x * y


@quick
@given(seeds, small, small, small)
def test_a_known_plane_is_recovered(seed, a, b, c):
    x, y = np.random.default_rng(seed).uniform([0, -0.6], [1.4, 0.6], (500, 2)).T
    clutter = (x < 0.4) | (x > 1) | (abs(y) > 0.3)
    xyz = np.column_stack([x, y, a * x + b * y + c + clutter])
    assert describe_ground(xyz, WINDOW).plane == pytest.approx([a, b, c], abs=1e-9)


@quick
@given(st.integers(0, 29), st.integers(0, 29), st.sampled_from([0.2, -0.1]), small, small)
def test_a_post_or_hole_on_a_slope_is_found_in_its_subcell(along, across, height, a, b):
    xyz = lattice()
    xyz[..., 2] = a * xyz[..., 0] + b * xyz[..., 1]
    xyz[along, across, 2] += height
    obstacles = describe_ground(xyz, WINDOW).obstacles
    cell = along // 10 * 3 + across // 10
    assert obstacles[cell] == pytest.approx([along % 10, across % 10, height], abs=0.002)
    assert abs(np.delete(obstacles[:, 2], cell)).max() < 0.002


def test_a_hole_ahead_and_to_the_left_of_the_robot_is_named_so():
    def pit(x, y):
        return -0.08 * np.exp(-((x - 0.87) ** 2 + (y - 0.13) ** 2) / 0.03**2)

    features = terrain_features(terrain_snapshot(SETTINGS, pit), SETTINGS)
    named = dict(zip(features.names, features.values))
    assert (named["far_left_row"], named["far_left_col"]) == (3, 8)
    assert named["far_left_height"] == pytest.approx(-0.07, abs=0.01)


@quick
@given(seeds, st.integers(30, 3000))
def test_any_ground_agrees_with_a_plain_computation(seed, count):
    xyz = np.random.default_rng(seed).uniform([0, -1, 0], [2, 1.5, 0.3], (count, 3))
    ground = describe_ground(xyz, Window(x=(0.1, 1.9), y=(-0.7, 1.4)))
    expected = plain_features(xyz, 0.1, 1.9, -0.7, 1.4)
    assert dict(zip(GROUND_NAMES, ground.values)) == pytest.approx(expected, abs=1e-9)


@quick
@given(seeds, st.sampled_from(["rough", "symmetric", "flat"]), st.floats(0.02, 1))
def test_mirroring_commutes_even_with_ties_and_points_on_edges(seed, kind, share):
    random = np.random.default_rng(seed)
    x, y = np.meshgrid(np.arange(40, 101) / 100, np.arange(-30, 31) / 100)
    xyz = np.dstack([x, y, random.integers(-1, 2, x.shape) * (kind != "flat") / 10])
    xyz = xyz[random.random(x.shape) <= share]
    if kind == "symmetric":
        xyz = np.vstack([xyz, xyz * [1, -1, 1]])
    seen = describe_ground(xyz, WINDOW)
    mirrored = describe_ground(random.permutation(xyz) * [1, -1, 1], WINDOW)
    assert mirror_features([*seen.values, 0, 0, 0, 0])[:30] == pytest.approx(mirrored.values)
    np.testing.assert_array_equal(seen.coverage.reshape(3, 3)[:, ::-1].ravel(), mirrored.coverage)


@rendered
@given(small, small)
def test_mirroring_commutes_through_the_camera(roll, pitch):
    seen = terrain_snapshot(SETTINGS, hills, roll=roll, pitch=pitch)
    mirrored = terrain_snapshot(SETTINGS, lambda x, y: hills(x, -y), roll=-roll, pitch=pitch)
    values = np.array([TerrainEncoder(SETTINGS).update(s).values for s in (seen, mirrored)])
    np.testing.assert_allclose(mirror_features(values), values[::-1], atol=1e-6)


def test_mirroring_twice_changes_nothing_and_leaves_its_input_alone():
    values = np.arange(2.0 * 3 * 34).reshape(2, 3, 34)
    np.testing.assert_array_equal(mirror_features(mirror_features(values)), values)
    assert values.ravel().tolist() == list(range(values.size))


@rendered
@given(small, small, small, small)
def test_levelling_undoes_tilt(roll, pitch, a, b):
    snapshot = terrain_snapshot(SETTINGS, lambda x, y: a * x + b * y - 0.1, roll=roll, pitch=pitch)
    values = terrain_features(snapshot, SETTINGS).values
    assert values[:3] == pytest.approx([a, b, -0.1], abs=1e-3)
    assert values[30:] == pytest.approx([roll, pitch])


def test_a_depth_image_and_a_cloud_of_one_scene_agree():
    snapshot = terrain_snapshot(SETTINGS, hills, roll=0.1, pitch=-0.15)
    cloud = cloud_message(pinhole_rays() * depth(snapshot["range"].message)[..., None])
    other = replace(snapshot, readings={**snapshot.readings, "range": Reading(cloud, MAST)})
    expected = terrain_features(snapshot, SETTINGS).values
    assert terrain_features(other, SETTINGS).values == pytest.approx(expected, abs=1e-6)


def test_the_body_is_left_out_where_it_is_in_the_base_frame():
    box = {"x": [0.5, 0.7], "y": [-0.1, 0.2], "z": [-1, 1]}
    bodied, bare = (load_settings("stepfield", changes={"robot": {"body": b}}) for b in ([box], []))
    snapshot = terrain_snapshot(bare, roll=0.2, pitch=0.2)
    optical = pinhole_rays() * depth(snapshot["range"].message)[..., None]
    x, y, _ = np.moveaxis(optical @ MAST[:3, :3].T + MAST[:3, 3], -1, 0)
    expected = level_points(snapshot, bare).copy()
    expected[(x > 0.5) & (x < 0.7) & (y > -0.1) & (y < 0.2)] = np.nan
    assert np.isnan(expected[..., 0]).sum() > 500
    np.testing.assert_array_equal(level_points(snapshot, bodied), expected)


@quick
@given(seeds, st.sampled_from(["16UC1", "32FC1", "cloud"]), st.integers(5, 70), small, small)
def test_no_pixel_in_the_window_is_passed_over_whatever_its_neighbours(seed, kind, rows, roll, far):
    random = np.random.default_rng(seed)
    metres = np.kron(random.uniform(0.7, 1.5, (7, 9)), np.ones((10, 10)))[:rows]
    strays = random.random(metres.shape) < 0.02
    metres[strays] = random.choice([0, 0.3, 0.9, 2, 65.535], strays.sum())
    stamp = header(1, "optical")
    info, image = camera_info(stamp, 90, rows, 40.0), depth_image(stamp, metres)
    info.D[0] = 0.1 * (seed % 2)
    if kind == "32FC1":
        data = np.where(metres > 9, np.inf, metres).astype("<f4").view("u1").ravel()
        image = replace(image, encoding=kind, step=4 * 90, data=data)
    if kind == "cloud":
        image = cloud_message(points(Reading(image, info=info)))
    tilted = accelerometer(stamp, np.array([0, roll, 1]))
    window = Window(x=(0.4, 1 + far), y=(-0.3, 0.5))
    view = GroundView(Reading(image, MAST, info), Reading(tilted), BODY, window)
    expected = describe_ground(view.points, window)
    assert view.ground.values == pytest.approx(expected.values, abs=1e-6)
    assert view.ground.coverage.tolist() == expected.coverage.tolist()


@pytest.mark.parametrize("pitch", [-0.3, 0, 0.3])
@pytest.mark.parametrize("roll", [-0.3, 0.3])
def test_the_window_holds_none_of_the_body_however_the_robot_tilts(roll, pitch):
    snapshot = terrain_snapshot(SETTINGS, hills, roll=roll, pitch=pitch)
    boxes = (Box(x=(-1, 0), y=(-1, 1), z=(0, 1)), Box(x=(0, 0.6), y=(-0.2, 0.2), z=(-0.4, 0.4)))
    view, bare = (
        GroundView(snapshot["range"], snapshot["imu"], body, WINDOW) for body in (boxes, ())
    )
    count = in_window(view.points, WINDOW).sum()
    assert len(view.range_changes(bare)) == len(bare.range_changes(view)) == count
    assert count < len(bare.range_changes(bare))


def test_a_thinned_view_is_every_so_many_pixels_of_the_whole():
    snapshot = terrain_snapshot(SETTINGS, hills, roll=0.1, pitch=-0.15)
    view = GroundView(snapshot["range"], snapshot["imu"], BODY, WINDOW)
    level, metres = view.thinned(view.points[..., 0].size // 9)
    np.testing.assert_allclose(level, view.points[::3, ::3], atol=1e-6)
    np.testing.assert_array_equal(metres, ranges(snapshot["range"])[::3, ::3])


def test_a_snapshot_is_worked_out_once_for_equal_settings_and_no_caller_can_spoil_it():
    snapshot = terrain_snapshot(SETTINGS, hills)
    view = ground_view(snapshot, SETTINGS)
    assert level_points(snapshot, SETTINGS.model_copy(deep=True)) is view.points
    for shared in (view.points, view.points[..., 2], *vars(view.ground).values()):
        with pytest.raises(ValueError, match="read-only"):
            shared[0] = 0
    assert ground_view(snapshot, load_settings("stepfield")).ground.values != view.ground.values
    assert ground_view(terrain_snapshot(SETTINGS), SETTINGS).ground.values != view.ground.values


def test_unseen_ground_shows_in_coverage_and_an_empty_cell_gives_its_middle():
    xyz = lattice()
    xyz[20:, :10] = xyz[:3, 20:] = np.nan
    xyz[15, 15, 2] = np.inf
    ground = describe_ground(xyz, WINDOW)
    assert ground.coverage.tolist() == [1, 1, 0.7, 1, 0.99, 1, 0, 1, 1]
    assert ground.obstacles[CELLS.index("far_left")].tolist() == [4.5, 4.5, 0]


def test_float32_points_that_round_past_the_edges_of_the_window_stay_in_its_corners():
    corners = np.float32([[x, y, 0] for x in (0.7, 1.1) for y in (-0.3, 0.3)])
    ground = describe_ground(corners, Window(x=(0.7, 1.1), y=(-0.3, 0.3)))
    assert ground.obstacles[[0, 2, 6, 8], :2].tolist() == [[0, 0], [0, 9], [9, 0], [9, 9]]


@pytest.mark.parametrize(
    ("xyz", "cause"),
    [
        (lattice() * np.nan, "no valid pixel"),
        (lattice() + 5, "no point lies in the window .* x 5.41 to 5.99"),
        (lattice()[0, :2], "too few points"),
        (lattice()[4], "along one line"),
        (lattice()[range(30), range(30)], "along one line"),
        (np.tile([0.5, 0, 0], (9, 1)), "along one line"),
    ],
)
def test_ground_that_fixes_no_plane_is_refused_with_its_cause(xyz, cause):
    with pytest.raises(UnderstudyError, match=cause):
        describe_ground(xyz, WINDOW)


def test_the_names_are_in_their_documented_order():
    assert FEATURE_NAMES[:30] == tuple(plain_features(lattice().reshape(-1, 3), 0.4, 1, -0.3, 0.3))
    assert FEATURE_NAMES[30:] == ("roll", "pitch", "range_change", "stuck_steps")
