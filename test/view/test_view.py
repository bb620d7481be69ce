"""What the visualiser draws. test/ros/test_rviz.py shows it to rviz itself."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.episodes import SETTINGS, driving_settings, driving_steps, make_snapshot, make_step
from understudy import wire
from understudy.actions import action_space
from understudy.config.loading import revise
from understudy.control.viewer import gauges, viewers_for
from understudy.messages import Choice, Features, Reading
from understudy.ros.view import cloud, markers, panels
from understudy.ros.view.scene import Scene
from understudy.sensors import picture
from understudy.sim import sensors
from understudy.tasks.stepfield.terrain import level_points, terrain_features
from understudy.tasks.stepfield.viewer import TESTED

VIEWERS = viewers_for(SETTINGS)


def snapshot_with_post(tilt=0.0):
    """A post 20 cm high, 0.95 m ahead and 0.22 m to the left."""
    snapshot = make_snapshot("run", 0, size=(120, 160))
    reading = snapshot["range"]
    depth = np.ones((120, 160))
    depth[25:35, 42:52] = 0.8
    stamp = reading.message.header
    readings = {
        **snapshot.readings,
        "range": replace(reading, message=sensors.depth_image(stamp, depth)),
        "imu": Reading(
            sensors.accelerometer(stamp, 9.81 * np.array([0, np.sin(tilt), np.cos(tilt)]))
        ),
    }
    return replace(snapshot, readings=readings)


def drawn(scene, name, task=SETTINGS):
    array = markers.markers(scene, task, viewers_for(task))
    wire.encode(array)
    return [marker for marker in array.markers if marker.ns == name]


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_an_obstacle_is_drawn_on_top_of_the_post_and_its_cell_lit_by_the_rule():
    snapshot = snapshot_with_post()
    choice = Choice("forward", (1.0,) + (0.0,) * 7, "roll <= 0.1 and far_left_height > 0.1")
    scene = Scene(snapshot, "policy", choice, {"terrain": terrain_features(snapshot, SETTINGS)})
    tips = [xyz(marker.pose.position) for marker in drawn(scene, "obstacles")]
    np.testing.assert_allclose(max(tips, key=lambda tip: tip[2]), (0.95, 0.22, 0.2), atol=0.04)
    (lit,) = (cell for cell in drawn(scene, "grid") if cell.color.b == TESTED[2])
    middle = np.mean([xyz(point) for point in lit.points[:4]], axis=0)
    np.testing.assert_allclose(middle[:2], (0.983, 0.24), atol=0.001)


def test_the_cloud_is_in_the_frame_of_the_features():
    snapshot = snapshot_with_post(tilt=0.3)
    shown = cloud.cloud(snapshot, SETTINGS, VIEWERS).data.view(cloud.POINT)
    unmasked = shown["xyz"][(shown["bgr"] != cloud.MASKED).any(axis=1)]
    expected = level_points(snapshot, SETTINGS).reshape(-1, 3)
    assert len(unmasked) < len(shown)
    np.testing.assert_array_equal(unmasked, expected[np.isfinite(expected[:, 0])])


@pytest.mark.parametrize("action", SETTINGS.task.actions)
def test_an_arrow_points_as_the_action_is_named(action):
    line, _ = drawn(Scene(make_snapshot("run", 0), "policy", Choice(action)), "chosen")
    x, y, _ = xyz(line.points[-1])
    assert np.sign(y) == ("left" in action) - ("right" in action)
    assert (x < 0) == ("reverse" in action)


def test_an_imported_step_is_drawn_without_the_cameras_that_its_bag_lacked():
    whole = make_snapshot("run", 0)
    partial = replace(whole, readings={name: whole[name] for name in ("range", "imu")})
    viewed = revise(
        SETTINGS, changes={"task": {"views": {"first": {"colour": "colour", "depth": "range"}}}}
    )
    assert (
        cloud.cloud(partial, viewed, VIEWERS).width == cloud.cloud(whole, viewed, VIEWERS).width > 0
    )
    assert panels.cameras_panel(partial, viewed).shape == (420, panels.WIDTH, 3)
    assert drawn(Scene(partial, "teleop"), "robot")


def test_only_a_choice_other_than_the_recorded_action_disagrees():
    snapshot = make_snapshot("run", 0)
    scene = Scene(snapshot, "expert", Choice("forward"), recorded=make_step(snapshot, "reverse"))
    assert panels.alarms(scene) == ["DISAGREES: the model chose forward"]
    assert panels.alarms(replace(scene, choice=Choice("reverse"))) == []
    assert panels.alarms(replace(scene, choice=None)) == []
    assert panels.alarms(replace(scene, recorded=make_step(snapshot, ""))) == []


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=300), st.integers(0, 40))
def test_a_stop_shows_whatever_its_words_and_however_long_the_rule(stop, tests):
    snapshot = make_snapshot("run", 0)
    choice = Choice("forward", (0.125,) * 8, " and ".join(["roll > 0"] * tests))
    scene = Scene(snapshot, "policy", choice, {"terrain": Features(snapshot.id, error=stop)}, stop)
    panel = panels.decision_panel(scene, list(SETTINGS.task.actions), VIEWERS)
    assert tuple(panel[45, 2]) == panels.RED
    assert drawn(scene, "grid") == []


def test_the_window_is_the_one_that_the_model_learnt_with():
    learnt = revise(SETTINGS, changes={"task": {"terrain": {"window": {"x": [0.5, 0.8]}}}})
    (viewer,) = viewers_for(SETTINGS, learnt)
    assert "far, 0.75 m" in viewer.drawing(snapshot_with_post(), ()).svg


def driving(kind, values, **fields):
    task = driving_settings(kind)
    choice, step = action_space(task).choice(values), next(driving_steps(settings=task))
    return Scene(step.snapshot, "policy", choice, gauges=gauges(task, choice), **fields), task


@pytest.mark.parametrize("kind", ["twist", "ackermann"])
@pytest.mark.parametrize("turn", [-0.5, -0.1, 0, 0.1, 0.5])
def test_an_arc_bends_as_commanded_and_is_as_long_as_the_speed(kind, turn):
    scene, task = driving(kind, (0.4, turn))
    line, _ = drawn(scene, "chosen", task)
    points = np.array([xyz(point) for point in line.points])
    assert np.sign(points[-1, 1]) == np.sign(turn)
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    assert length == pytest.approx(0.4 * markers.HORIZON)


def test_at_rest_a_base_can_spin_and_a_car_cannot():
    for kind, values, arrows in (
        ("twist", (0, 0.5), 2),
        ("twist", (0, 0), 0),
        ("ackermann", (0, 0.5), 0),
    ):
        scene, task = driving(kind, values)
        assert len(drawn(scene, "chosen", task)) == arrows


def test_commands_disagree_only_when_far_apart():
    recorded = next(driving_steps())
    speed, turn = recorded.label
    near, far = (
        driving("twist", (speed, turn + gap), recorded=recorded)[0] for gap in (0.24, 0.26)
    )
    assert panels.alarms(near) == []
    assert panels.alarms(far) == ["DISAGREES: the model chose another command"]


@pytest.mark.parametrize("turn", [-0.3, 0.3])
def test_the_operators_turn_bar_lies_on_the_side_of_the_turn(turn):
    scene, task = driving("twist", (0.25, turn))
    shown = picture.step_picture(scene.snapshot, task, scene.gauges)
    speed_row, turn_row = (
        shown[picture.HEIGHT + 18 + picture.GAUGE_HEIGHT * row] for row in (0, 1)
    )
    speed, bar = (
        np.flatnonzero((row == picture.AMBER).all(axis=1)) for row in (speed_row, turn_row)
    )
    middle = (picture.GAUGE_LEFT + shown.shape[1] - 14) / 2
    assert speed.max() == pytest.approx(middle, abs=2)
    assert np.sign(middle - bar.mean()) == np.sign(turn)
