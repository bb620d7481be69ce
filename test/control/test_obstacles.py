"""The obstacle guard's promises, tick by tick, on a user's own minimal file."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from support.scenes import cloud_message
from support.yard import BOX, ROOM, Driven, Yard, wall, write_task
from understudy.config import load_settings
from understudy.control.obstacles.guard import ObstacleGuard, guarded_streams
from understudy.errors import UnderstudyError
from understudy.messages import Reading, StopCause, header
from understudy.perception.geometry import rotation_matrix
from understudy.sim.sensors import camera_info, depth_image

AHEAD, BACK, SPIN = (0.5, 0), (-0.3, 0), (0, 1.5)
LEGS = [(1.5 + 0.08j, 0.06), (1.5 - 0.08j, 0.06)]
NO_RETURNS = pytest.mark.parametrize("nothing", [0.0, math.inf, math.nan])


@pytest.fixture
def robot(tmp_path):
    def build(things=(), nothing=0.0, odometry=True, task=None, **keys):
        yard = Yard(things)
        yard.nothing = nothing
        return Driven(write_task(tmp_path, task, **keys), yard, odometry)

    return build


@pytest.mark.parametrize("driver", ["policy", "teleop"])
@pytest.mark.parametrize("odometry", [True, False])
def test_a_minimal_robot_stops_for_legs_backs_away_and_goes_on(robot, driver, odometry):
    run = robot([*ROOM, *LEGS], odometry=odometry)
    run.hold(AHEAD, 5, driver)
    assert 0.1 < run.yard.gap() < 0.3 and run.yard.speed == 0
    assert "in the way ahead" in run.executor.obstacle and run.executor.stop is None
    assert run.hold(BACK, 1, driver) > 0.15 and not run.executor.obstacle
    run.hold(AHEAD, 2, driver)
    run.yard.things = ROOM
    assert run.hold(AHEAD, 1.5, driver) > 0.4 and not run.executor.obstacle


def test_a_held_step_keeps_its_action_and_says_why_it_fell_short(robot):
    run = robot(LEGS, **BOX)
    run.hold(AHEAD, 5)
    result = run.results[-1]
    assert (result.action, result.note, result.stop) == ("twist", run.executor.obstacle, "")
    assert run.yard.gap() == pytest.approx(0.1, abs=0.02)


def test_it_passes_a_gap_with_three_centimetres_to_spare_at_full_speed(robot):
    run = robot([*wall(1 + 0.23j, 2 + 0.23j), *wall(1 - 0.23j, 2 - 0.23j)], **BOX)
    run.hold(AHEAD, 5)
    assert all(command.linear == 0.5 for command in run.sent[30:])


def test_it_looks_along_the_arc_and_keeps_to_it(robot):
    run = robot([(0.9, 0.1)], **BOX)
    run.hold((0.5, 1.5), 2)
    assert run.sent[-1].linear == 0.5
    run = robot([(0.7 + 0.7j, 0.1)], **BOX)
    run.hold((0.5, 0.7), 4)
    assert run.yard.speed == 0 and run.yard.gap() > 0.02


def test_a_turn_on_the_spot_stops_before_a_corner_strikes(robot):
    run = robot(wall(-1 + 0.27j, 1 + 0.27j), **BOX)
    run.hold(SPIN, 2)
    assert run.yard.gap() > 0 and "of the turn" in run.executor.obstacle


@pytest.mark.parametrize("seed", range(4))
def test_no_driving_however_wild_leads_to_contact(robot, seed):
    random = np.random.default_rng(seed)
    places = random.uniform(-2, 2, (40, 2)) @ [1, 1j]
    run = robot([(place, 0.08) for place in places if abs(place) > 0.45], **BOX)
    driven = 0
    for _ in range(25):
        values = random.choice([-0.3, 0, 0.5, 0.5]), random.uniform(-1.5, 1.5)
        for _ in range(10):
            driven += run.hold(values, 0.1)
            assert run.yard.gap() > 0
    assert driven > 1


@pytest.mark.parametrize("wheelbase", [0.33, None])
def test_a_car_stops_for_what_lies_on_its_steered_path(tmp_path, wheelbase):
    axes = {"speed": {"min": -1, "max": 2}, "steering": {"min": -0.3, "max": 0.3}}
    task = {"action_space": {"type": "ackermann", "rate": 10, "axes": axes}}
    base = {"ackermann": "/drive", "wheelbase": wheelbase, "braking": 2}
    yard = Yard([(2.8 + 2j, 0.4), (-1, 0.1)], braking=2.5, wheelbase=0.33)
    run = Driven(write_task(tmp_path, task, base=base, **BOX), yard)
    run.hold((2, 0.11), 5)
    assert yard.speed == 0 and 0 < yard.gap() < 0.2 and run.sent[-1].steering == 0.11


@NO_RETURNS
@pytest.mark.parametrize("half_angle", [math.pi, 0.5])
def test_a_covered_scanner_is_not_a_clear_way(robot, nothing, half_angle):
    run = robot(ROOM, nothing)
    run.hold(AHEAD, 2)
    run.yard.covered = lambda angles: np.cos(angles) >= math.cos(half_angle)
    run.hold(AHEAD, 1)
    assert run.hold(AHEAD, 3) == 0 and "/scan shows nothing ahead" in run.executor.obstacle
    assert (run.hold(BACK, 1) > 0) == (half_angle < math.pi)
    run.yard.covered = lambda angles: False
    assert run.hold(AHEAD, 1) > 0.1


@pytest.mark.parametrize("nothing, drives", [(math.inf, True), (0.0, False), (math.nan, False)])
def test_a_scanner_that_has_never_seen_anything_is_trusted_only_if_it_says_inf(
    robot, nothing, drives
):
    assert (robot((), nothing).hold(AHEAD, 1) > 0) == drives


@NO_RETURNS
def test_it_drives_on_into_an_open_hall_once_a_wide_box_is_taken_away(robot, nothing):
    run = robot(wall(1.5 - 0.4j, 1.5 + 0.4j), nothing, **BOX)
    run.hold(AHEAD, 4)
    run.yard.things = []
    assert run.hold(AHEAD, 3) > 0.8


@NO_RETURNS
def test_a_leg_that_comes_too_near_to_be_measured_still_bars_the_way(robot, nothing):
    run = robot([(0.6, 0.04)], nothing, **BOX)
    run.yard.range_min = 0.45
    run.hold(AHEAD, 4)
    assert run.yard.speed == 0 and run.yard.gap() > 0.05
    assert run.hold(BACK, 1.5) > 0.2


@NO_RETURNS
def test_a_wall_that_is_too_near_from_the_start_bars_the_way(robot, nothing):
    run = robot(wall(0.3 - 1j, 0.3 + 1j), nothing, **BOX)
    run.yard.range_min = 0.4
    run.hold(AHEAD, 2)
    assert run.yard.gap() > 0.04


def test_a_front_lidar_reverses_slowly_and_remembers_what_it_passed(robot):
    run = robot([(0.5 + 0.25j, 0.05), *ROOM], **BOX)
    run.yard.span = math.pi
    run.hold(AHEAD, 2.2)
    run.hold((-0.3, -0.3), 4)
    assert min(command.linear for command in run.sent) == -0.25
    assert run.yard.gap() > 0 and "behind" in run.executor.obstacle
    run.yard.time += 600
    assert run.hold((-0.3, -0.3), 2) < 0.02


@pytest.mark.parametrize(
    "late, timeout, reason",
    [(4, 0.35, "in the way"), (9, 0.35, "over 0.55 s old"), (9, 1, "in the way")],
)
def test_scans_that_come_late_lead_to_no_contact(tmp_path, late, timeout, reason):
    yard, link = Yard([*ROOM, *LEGS]), deque(maxlen=late + 1)

    def sense():
        link.append({"scan": Reading(yard.scan())})
        return link[0]

    base, safety = {"twist": "/cmd_vel", "braking": 1, "delay": 0.1}, {"sensor_timeout": timeout}
    run = Driven(write_task(tmp_path, base=base, safety=safety, **BOX), yard, sense=sense)
    run.hold((0, 0), 1)
    run.hold(AHEAD, 4)
    assert yard.gap() > 0.08 and reason in run.executor.obstacle


def test_the_robots_own_mast_is_no_obstacle(robot):
    run = robot((), **BOX)
    scan = run.yard.scan

    def with_mast():
        run.yard.things = [*ROOM, (run.yard.place + 0.16, 0.02)]
        return scan()

    run.yard.scan = with_mast
    assert run.hold(AHEAD, 2) > 0.7


@pytest.mark.parametrize("keys, is_found", [({}, True), (BOX, False)])
def test_a_mast_that_no_footprint_hides_is_found_for_doctor(robot, keys, is_found):
    run = robot([*ROOM, (0.16, 0.02)], **keys)
    guard = ObstacleGuard(run.task.settings)
    guard.see(run.sense(), run.state)
    assert guard.intrusion() == (pytest.approx(0.14, abs=0.02) if is_found else None)


def test_a_scanner_that_is_mounted_backwards_still_guards_the_front(tmp_path):
    yard, pose = Yard(LEGS), np.eye(4)
    pose[:3, :3] = rotation_matrix(0, 0, math.pi)

    def sense():
        scan = yard.scan()
        scan.ranges = np.roll(scan.ranges, 180)
        return {"scan": Reading(scan, pose)}

    Driven(write_task(tmp_path), yard, sense=sense).hold(AHEAD, 5)
    assert 0.1 < yard.gap() < 0.3


@pytest.mark.parametrize("closed_loop", [False, True])
def test_a_named_step_waits_for_someone_who_steps_in_and_then_goes_its_whole_way(
    robot, closed_loop
):
    far = {"linear": 0.4, "duration": 4, "closed_loop": closed_loop}
    streams = {
        "scan": {"kind": "scan", "topic": "/scan"},
        "odometry": {"kind": "odometry", "topic": "/odom"},
    }
    base = {"twist": "/cmd_vel", "max_linear": 0.4, "max_angular": 1}
    task = {"actions": {"far": far, "left": {"angular": 1}}, "settle": 0.5}
    run = robot(ROOM, task=task, streams=streams, base=base, **BOX)
    gaps = []

    def cross():
        run.yard.things = [*ROOM, (1.0, 0.06)] if 100.5 < run.yard.time < 104 else ROOM
        gaps.append(run.yard.gap())

    assert run.step("far", cross).completed
    assert 0.05 < min(gaps) < 0.15 and run.yard.place.real == pytest.approx(1.6, abs=0.1)
    result = run.step("far")
    assert result.note == "something is in the way ahead" and not result.stop
    assert run.yard.gap() > 0.05


class DepthCamera:
    """Level, 0.4 m up at the robot's front, facing a floor and a box that is 0.2 m high."""

    def __init__(self, yard, placed=True):
        self.yard, self.box, self.covered, self.placed = yard, 2.0, False, placed

    def __call__(self):
        down = (np.arange(60)[:, None] - 29.5) / 70
        across = (np.arange(80) - 39.5) / 70
        depths = np.where(down > 0.05, 0.4 / down, 8.0) + 0 * across
        face = self.box - self.yard.place.real - 0.2
        on_box = (abs(across * face) < 0.2) & (abs(0.3 - down * face) < 0.1)
        depths = np.where(on_box, face, depths) * (not self.covered)
        stamp, pose = header(self.yard.time, "optical"), np.eye(4)
        pose[:3] = np.column_stack([rotation_matrix(-math.pi / 2, 0, -math.pi / 2), (0.2, 0, 0.4)])
        if not self.placed:
            return {"depth": Reading(depth_image(stamp, np.minimum(face, 8 + 0 * depths)))}
        return {"depth": Reading(depth_image(stamp, depths), pose, camera_info(stamp, 80, 60, 70))}


def with_depth_camera(folder, placed=True):
    camera = DepthCamera(Yard(), placed)
    file = write_task(folder, streams={"depth": {"kind": "range", "topic": "/depth"}}, **BOX)
    return Driven(file, camera.yard, sense=camera), camera


def test_a_depth_camera_stops_it_for_a_low_box_that_has_passed_under_its_view(tmp_path):
    run, camera = with_depth_camera(tmp_path)
    run.hold(AHEAD, 6)
    assert run.yard.place.real == pytest.approx(1.4, abs=0.03)
    camera.box = 50
    run.hold(BACK, 3)
    assert run.hold(AHEAD, 4) > 1.5
    camera.covered = True
    run.hold(AHEAD, 1)
    assert run.yard.speed == 0 and "/depth shows nothing ahead" in run.executor.obstacle


def test_a_leg_that_comes_too_near_for_a_camera_that_looks_down_still_bars_the_way(tmp_path):
    yard, pose = Yard([(1.5 + 0.1j, 0.06)]), np.eye(4)
    turn = rotation_matrix(0, 0.6, 0) @ rotation_matrix(-math.pi / 2, 0, -math.pi / 2)
    pose[:3] = np.column_stack([turn, (0.2, 0, 0.6)])
    pixels = np.meshgrid((np.arange(120) - 59.5) / 105, (np.arange(90) - 44.5) / 105, 1)
    rays = np.dstack(pixels) @ turn.T
    level = rays[..., 0] + 1j * rays[..., 1]

    def sense():  # A Kinect, which measures nothing within 0.8 m.
        (centre,), (radius,) = yard.seen()
        along = (centre - 0.2) * abs(level) / level
        inside = radius**2 - along.imag**2
        leg = np.where(inside > 0, (along.real - np.sqrt(abs(inside))) / abs(level), np.inf)
        depths, stamp = np.minimum(leg, 0.6 / -rays[..., 2]), header(yard.time, "optical")
        image = depth_image(stamp, depths * (depths > 0.8))
        return {"depth": Reading(image, pose, camera_info(stamp, 120, 90, 105))}

    file = write_task(tmp_path, streams={"depth": {"kind": "range", "topic": "/depth"}}, **BOX)
    run = Driven(file, yard, sense=sense)
    run.hold(AHEAD, 4)
    assert yard.speed == 0 and yard.gap() > 0.3
    yard.things = [(50, 0.06)]
    run.hold(BACK, 2.5)
    run.hold(AHEAD, 3)
    assert yard.place.real > 1.2


def test_a_depth_camera_with_no_pose_or_calibration_still_stops_it_for_a_wall(tmp_path):
    run, _ = with_depth_camera(tmp_path, placed=False)
    run.hold(AHEAD, 6)
    assert 1 < run.yard.place.real < 1.8 and run.yard.speed == 0


def test_a_cloud_of_points_stops_it_too_and_it_passes_under_what_is_higher(tmp_path):
    yard, across = Yard(), np.linspace(-1, 1, 81)

    def sense():
        rows = [(3, 0), (1.5, 0.8), (2.5, 0.3)]  # The floor, a beam overhead, and a wall.
        xyz = np.array([[(x - yard.place.real, y, z) for x, z in rows for y in across]])
        return {"cloud": Reading(replace(cloud_message(xyz), header=header(yard.time, "base")))}

    streams = {"cloud": {"kind": "range", "topic": "/points"}}
    file = write_task(tmp_path, streams=streams, footprint={"radius": 0.2, "height": 0.5})
    Driven(file, yard, sense=sense).hold(AHEAD, 5)
    assert yard.place.real == pytest.approx(1.9, abs=0.03)


@pytest.mark.parametrize("cause", [StopCause.HELP, StopCause.FAULT])
def test_a_box_under_the_view_is_forgotten_after_an_intervention_and_no_other_stop(tmp_path, cause):
    run, camera = with_depth_camera(tmp_path)
    run.hold(AHEAD, 4)
    run.executor.trip("stopped", cause)
    run.executor.arm()
    run.hold(AHEAD, 1)
    assert run.yard.place.real == pytest.approx(1.4, abs=0.03)
    camera.box = 50
    run.executor.intervene()
    run.executor.arm()
    assert run.hold(AHEAD, 1) > 0.2


def test_it_is_off_where_the_task_or_the_file_says_so(tmp_path):
    assert guarded_streams(load_settings(write_task(tmp_path))) == ["scan"]
    off = write_task(tmp_path, safety={"obstacle_guard": False})
    for task in (off, "stepfield", "pick"):
        assert guarded_streams(load_settings(task)) == []


@pytest.mark.parametrize(
    "corners", [[[-0.2, -0.1], [-0.2, 0.1], [0.3, 0]], "[[-0.2, -0.1], [-0.2, 0.1], [0.3, 0]]"]
)
def test_a_costmaps_corners_are_a_footprint(tmp_path, corners):
    footprint = load_settings(write_task(tmp_path, footprint=corners)).robot.footprint
    assert (footprint.x, footprint.y) == ((-0.2, 0.3), (-0.1, 0.1))


@pytest.mark.parametrize(
    "footprint, cause",
    [
        ({"x": [-254, 254], "y": [-215, 215]}, "in metres"),
        ({"x": [0.2, -0.2], "y": [-0.1, 0.1]}, "least, greatest"),
        ({"x": [-0.2, 0.2]}, "give x and y, or else radius"),
    ],
)
def test_a_senseless_footprint_is_refused(tmp_path, footprint, cause):
    with pytest.raises(UnderstudyError, match=cause):
        load_settings(write_task(tmp_path, footprint=footprint))
