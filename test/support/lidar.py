"""A round robot with a lidar among posts, in plain kinematics, and plain bags of its driving."""

import math

import numpy as np

from support.plain_bags import START, tf, twist
from understudy.messages import LaserScan, Reading, header
from understudy.perception.geometry import rotation_matrix
from understudy.sim.sensors import odometry
from understudy.state import Pose2D

POST, WALL = 0.25, 4.5
"""The radius of a post, and of the round room."""
DRIVERS = {
    # First angle, beams, step, what no return is sent as
    "lds": (0.0, 360, math.tau / 360, 0.0),
    "rplidar": (-math.pi, 1147, math.tau / 1146, math.inf),
    "clockwise": (math.pi, 720, -math.tau / 720, math.nan),
    "coarse": (0.01, 120, math.tau / 120, 65.5),
}


def mount(xyz=(0, 0, 0.2), rpy=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation_matrix(*rpy), xyz
    return pose


def scan(posts, robot=(0, 0, 0), driver="lds", pose=None, stamp=1.0, reach=3.5, noise=None):
    """Return the reading of a scanner at `pose` on a robot at x, y and yaw. Posts are complex."""
    first, count, step, nothing = DRIVERS[driver]
    pose = mount() if pose is None else pose
    angles, turn = first + step * np.arange(count), np.exp(1j * robot[2])
    ways = pose[:2, :2] @ [np.cos(angles), np.sin(angles)]
    ways = (ways[0] + 1j * ways[1]) * turn
    origin = complex(*robot[:2]) + complex(*pose[:2, 3]) * turn
    seen = (np.asarray(posts, complex)[:, None] - origin) / ways
    half = POST**2 - seen.imag**2
    hits = np.where((half > 0) & (seen.real > 0), seen.real - np.sqrt(abs(half)), np.inf)
    centre = -origin / ways
    wall = centre.real + np.sqrt(abs(WALL**2 - centre.imag**2))
    ranges = np.minimum(hits.min(axis=0, initial=np.inf), wall)
    ranges += noise.normal(0, 0.005, count) if noise else 0
    ranges = np.where(ranges <= reach, ranges, nothing).astype(np.float32)
    limits = first, angles[-1], step, 0.0, 0.2, 0.05, reach
    message = LaserScan(header(stamp, "laser"), *limits, ranges, np.empty(0, np.float32))
    return Reading(message, pose)


def scatter(random, count=7):
    """Return posts with room to drive between them, and none near the middle."""
    posts = []
    while len(posts) < count:
        post = complex(*random.uniform(-3, 3, 2))
        if 1 < abs(post) < 3.3 and all(abs(post - other) > 1.5 for other in posts):
            posts.append(post)
    return np.array(posts)


def free_place(posts, random):
    while True:
        place = complex(*random.uniform(-3, 3, 2))
        if abs(place) < 3.3 and abs(posts - place).min() > 0.8:
            return place


def steer(posts, robot, goal):
    """Return the scripted driver's speed and turn rate."""
    here, facing = complex(*robot[:2]), np.exp(1j * robot[2])
    way = (goal - here) / abs(goal - here)
    pull = way
    for post in posts:
        seen = (post - here) / way
        if seen.real > 0 and abs(seen) < 1.2:
            pull -= way * 1j * math.copysign(1, seen.imag) * 2.5 * (1.2 - abs(seen))
    bearing = np.angle(pull / facing)
    return 0.5 * max(math.cos(bearing), 0), float(np.clip(2 * bearing, -1.5, 1.5))


def advance(robot, linear, angular, seconds):
    x, y, yaw = robot
    middle = yaw + angular * seconds / 2
    metres = linear * seconds
    return x + metres * math.cos(middle), y + metres * math.sin(middle), yaw + angular * seconds


def wander(posts, random, seconds, rate):
    """Yield the time, pose and command of each tick of driving from one place to another."""
    robot, goal = (0.0, 0.0, 0.0), free_place(posts, random)
    for tick in range(round(seconds * rate)):
        while abs(goal - complex(*robot[:2])) < 0.3:
            goal = free_place(posts, random)
        command = steer(posts, robot, goal)
        yield tick / rate, robot, command
        robot = advance(robot, *command, 1 / rate)


def records(posts, seconds, rate=5, pose=None, driver="lds", base="base_link", seed=0):
    """Yield a plain bag's records of wandering. With no `base` frame, there is no tf."""
    random, pose = np.random.default_rng(seed), mount() if pose is None else pose
    start = START + 1000 * seed
    if base:
        yield start, "/tf_static", tf(start, base, "laser", pose)
    for time, robot, command in wander(posts, random, seconds, rate):
        now = start + time
        yield now + 0.001, "/odom", odometry(header(now, "odom"), base or "", Pose2D(*robot))
        yield now + 0.002, "/scan", scan(posts, robot, driver, pose, now, noise=random).message
        yield now + 0.01, "/cmd_vel", twist(*command)
