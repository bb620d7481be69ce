"""The wheeled simulator, on the shipped robots and on a user's own minimal file."""

import math

import numpy as np
import pytest

from understudy.config import Settings
from understudy.config.loading import shipped_files
from understudy.config.yaml_file import read_yaml
from understudy.errors import UnderstudyError
from understudy.perception import decode, laser
from understudy.perception.attitude import roll_pitch
from understudy.robots.mobile.sim.lidar import cast
from understudy.robots.mobile.sim.scene import Floor, Obstacles, Scene
from understudy.robots.mobile.sim.world import WheeledWorld
from understudy.sensors import sensor_of
from understudy.state import Command, Pose2D

TICK = 0.02
SHIPPED = ("turtlebot3", "jackal", "husky", "f1tenth")
OWN = {
    "name": "mine",
    "streams": {"laser": {"kind": "scan", "topic": "/scan"}},
    "base": {"twist": "/cmd_vel", "bumper": "/bumper"},
}
ORIGIN, HALL = Pose2D(0, 0, 0), Obstacles.room((-30, 30), (-30, 30))


def world_of(robot, scene=None, perturbed=False, seed=0, **streams):
    robot = read_yaml(shipped_files("robot")[robot]) if isinstance(robot, str) else robot
    robot = {**robot, "streams": {**robot["streams"], **streams}}
    task = {"name": "t", "actions": {"go": {"linear": 0.1}, "wait": {}}}
    world = WheeledWorld(Settings.model_validate({"task": task, "robot": robot}), perturbed)
    world.scene = lambda seed, difficult: scene or Scene(ORIGIN, HALL)
    world.reset(seed)
    return world


def drive(world, command, seconds):
    for _ in range(round(seconds / TICK)):
        world.advance(command, TICK)


def in_world(world, stream):
    points = laser.beams(world.read(stream)).points
    return [world.pose.compose(Pose2D(x, y, 0))[:2] for x, y, _ in points]


@pytest.mark.parametrize("robot", [*SHIPPED, OWN])
def test_a_base_drives_the_arc_that_it_is_sent(robot):
    world = world_of(robot)
    wheelbase = world.settings.robot.base.wheelbase
    drive(world, Command(0.25, 0.2, steering=math.atan(0.8 * (wheelbase or 0))), 2)
    assert world.velocity == pytest.approx((0.25, 0.2), rel=0.12)  # Four fixed wheels skid.
    assert world.state().pose == pytest.approx(world.pose, abs=0.04)


def test_a_car_cannot_turn_on_the_spot():
    world = world_of("f1tenth")
    drive(world, Command(angular=1, steering=0.3), 1)
    assert world.pose == pytest.approx(ORIGIN, abs=0.002)


def test_a_command_is_obeyed_late_and_within_the_limits():
    world = world_of("husky")
    drive(world, Command(9), 0.14)
    assert world.velocity[0] == pytest.approx(0, abs=1e-6)
    drive(world, Command(9), 0.2)
    assert world.velocity[0] == pytest.approx(3 * 0.2, rel=0.1)
    drive(world, Command(9), 1)
    assert world.velocity[0] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("robot", SHIPPED)
def test_perturbed_it_stops_later_but_as_soon_as_its_file_promises(robot):
    distances = []
    for perturbed in (False, True):
        world = world_of(robot, perturbed=perturbed)
        base = world.settings.robot.base
        drive(world, Command(base.max_linear), 2)
        began = world.travelled
        drive(world, Command(), 2)
        distances.append(world.travelled - began)
    promised = base.max_linear * base.delay + base.max_linear**2 / (2 * base.braking)
    assert distances[0] < distances[1] < promised


def test_odometry_drifts_by_seed_and_reports_the_twist():
    errors = []
    for seed in (1, 2):
        world = world_of("husky", seed=seed)
        drive(world, Command(1, 0.3), 10)
        errors.append(math.dist(world.state().pose[:2], world.pose[:2]))
        twist = world.read("odometry").message.twist.twist
        assert (twist.linear.x, twist.angular.z) == pytest.approx((1, 0.3), rel=0.05)
    assert errors[0] != errors[1] and all(0.01 < error < 1.5 for error in errors)


def test_a_thing_that_is_put_in_the_way_is_seen_felt_and_not_passed():
    world = world_of(OWN)
    drive(world, Command(0.3), 1)
    world.put(Obstacles(cylinders=[(1, 0, 0.05, 1)]))
    drive(world, Command(0.3), 0.2)
    assert world.contacts == 0 and np.allclose(in_world(world, "laser"), (0.96, 0), atol=0.06)
    drive(world, Command(0.3), 4)
    assert world.contacts == 1 and world.pose.x == pytest.approx(0.75, abs=0.02)
    assert world.state().contacts == {"bumper"}

    goal = world.to_odometry(Pose2D(3, 1, 0))
    world.intervene()
    assert world.pose.x < 0.3 and not world.state().contacts
    assert world.to_odometry(Pose2D(3, 1, 0)) == pytest.approx(goal)


def test_what_was_far_at_the_start_is_there_when_the_robot_arrives():
    world = world_of("jackal")
    drive(world, Command(2), 14)
    assert world.contacts == 0 and abs(HALL.clearance(in_world(world, "scan"))).max() < 0.06
    drive(world, Command(2), 2)
    assert world.contacts and world.pose.x < 30


@pytest.mark.parametrize("rpy", [(0, 0, 0), (0, 0, 3.14), (3.1416, 0, 0.7)])
def test_a_scan_lies_on_the_obstacles_however_it_is_mounted(rpy):
    tall = Obstacles([(2, 1, 0.3, 1)], [(-1, 2, 0.4, 2, 0.5, 1)])
    low = Obstacles(boxes=[(0, -2, 0, 3, 0.2, 0.1)])
    scan = {"kind": "scan", "topic": "/scan", "mount": {"xyz": (0.2, 0.1, 0.3), "rpy": rpy}}
    world = world_of(OWN, Scene(Pose2D(0.3, 0, 1), tall + low), laser=scan)
    errors = tall.clearance(in_world(world, "laser"))
    assert len(errors) > 50 and errors.std() > 0.003 and abs(errors).max() < 0.05


def test_a_turtlebots_lidar_sweeps_at_5_hz_and_sends_zero_for_no_return():
    world, stamps = world_of("turtlebot3"), set()
    for _ in range(49):
        world.advance(Command(), TICK)
        stamps.add(world.read("scan").message.header.stamp.nanosec)
    assert len(stamps) == 5 and not world.read("scan").message.ranges.any()


@pytest.mark.parametrize("seed", range(5))
def test_beams_end_where_mujocos_rays_do(seed):
    import mujoco  # Only once the simulator has chosen its renderer.

    random = np.random.default_rng(seed)
    cylinders = random.uniform((-4, -4, 0.02, 1), (4, 4, 0.4, 2), (20, 4))
    boxes = random.uniform((-4, -4, -4, 0.05, 0.05, 1), (4, 4, 4, 3, 0.5, 2), (10, 6))
    obstacles = Obstacles(cylinders, boxes)
    places = random.uniform(-3, 3, (50, 2))
    x, y = places[obstacles.clearance(places) > 0.3][0]
    world, first = world_of(OWN, Scene(Pose2D(x, y, 0), obstacles)), random.uniform(-7, 7)
    model, data, solid = world._model, world._data, np.array([1, 0, 0, 0, 0, 0], np.uint8)
    mujoco.mj_forward(model, data)
    theirs = [
        mujoco.mj_ray(model, data, (x, y, 0.5), (np.cos(a), np.sin(a), 0), solid, 1, -1, None)
        for a in first + 0.0175 * np.arange(360)
    ]
    ours = cast(obstacles, Pose2D(x, y, first), 0.0175, 360)
    assert np.where(np.isfinite(ours), ours, -1) == pytest.approx(theirs, abs=1e-6)


def test_the_cameras_see_the_floors_picture_where_it_lies():
    picture = np.zeros((2, 2, 3), np.uint8).repeat(32, 0).repeat(32, 1)
    picture[:32, 32:, 0] = picture[32:, 32:, 2] = 255  # Ahead: red on the left, blue on the right.
    scene = Scene(ORIGIN, floor=Floor(picture, (-3, 3), (-3, 3)))
    mount = {"xyz": (1, 0, 0.5), "rpy": (-3.1416, 0, -1.5708)}
    streams = {
        kind: {"kind": kind, "topic": f"/{kind}", "mount": mount} for kind in ("colour", "range")
    }
    world = world_of(OWN, scene, **streams)
    rgb = decode.colour(world.read("colour").message)
    assert (rgb[60, 10].argmax(), rgb[60, -10].argmax()) == (0, 2)
    assert np.nanmedian(decode.depth(world.read("range").message)) == pytest.approx(0.5, abs=0.005)


def test_a_seed_fixes_the_run_whatever_is_read_and_another_changes_the_light():
    def run(seed, looks):
        world.reset(seed)
        for _ in range(20):
            world.advance(Command(0.2, 0.5), TICK)
            for stream in looks:
                world.read(stream)
        frame, scan = world.read("colour").message.data, world.read("scan").message.ranges
        return world.state().pose, frame.tobytes(), scan.tobytes()

    world = world_of("turtlebot3", Scene(ORIGIN, Obstacles.room((-2, 2), (-2, 2))))
    first, again, other = run(1, ()), run(1, ("colour", "scan", "imu")), run(2, ())
    assert first == again and all(a != b for a, b in zip(first, other))


def test_an_imu_that_is_upside_down_shows_a_level_robot():
    imu = {"kind": "imu", "topic": "/imu", "mount": {"rpy": (3.1416, 0, 1)}}
    world = world_of("jackal", imu=imu)
    drive(world, Command(2, 1), 0.2)
    assert roll_pitch(world.read("imu")) == pytest.approx((0, 0), abs=1e-6)


def test_the_imu_of_a_robot_at_rest_does_not_look_frozen():
    world = world_of("jackal")
    sensor = sensor_of(world.settings.robot.streams["imu"])
    drive(world, Command(0, 0), 2)
    for _ in range(20):
        last = world.read("imu").message
        world.advance(Command(0, 0), TICK)
        assert not sensor.repeats(world.read("imu").message, last)


def test_a_tilted_lidar_is_refused():
    scan = {"kind": "scan", "topic": "/scan", "mount": {"rpy": (0, 0.4, 0)}}
    with pytest.raises(UnderstudyError, match="'laser' is tilted"):
        world_of(OWN, laser=scan)


def test_a_simulated_sensor_under_a_misspelt_name_is_refused():
    with pytest.raises(UnderstudyError, match=r"describes 'lazer'.*did you mean 'laser'"):
        world_of({**OWN, "simulation": {"lidars": {"lazer": {"beams": 90}}}})
