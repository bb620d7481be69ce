"""Small episodes for the tests of whatever reads or writes them."""

import dataclasses

import cv2
import numpy as np

from understudy import wire
from understudy.actions import action_space
from understudy.config import Settings, load_settings
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.messages import (
    ActionResult,
    Choice,
    CompressedImage,
    Proposal,
    Reading,
    Snapshot,
    StepId,
    header,
)
from understudy.sim import sensors
from understudy.state import Pose2D

SETTINGS = load_settings("stepfield")
ACTIONS = ("forward", "spin_left", "forward", "reverse")
LOOKING_DOWN = np.array([[0, -1, 0, 0.75], [-1, 0, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]], float)
SONAR = (
    "uint8 NEAR=1\nstring MAKE=acme\nHeader header\nfloat32[] echoes\n"
    + "=" * 80
    + "\nMSG: std_msgs/Header\n"
)
SONAR += "uint32 seq\ntime stamp\nstring frame_id\n"


def make_header(name="run", settings=SETTINGS, **fields):
    return EpisodeHeader(name, settings, **{"driver": "expert", "simulated": True, **fields})


def make_snapshot(name, number, stamp=None, size=(3, 4), previous_action=""):
    """A camera 1 m above rough ground, whose noise is seeded by the step's number."""
    stamp = 100 + 1.5 * number if stamp is None else stamp
    random = np.random.default_rng(number)
    camera, base = header(stamp, "camera"), header(stamp, "base_link")
    info = sensors.camera_info(camera, size[1], size[0], focal=size[0])
    depth = sensors.depth_image(camera, random.uniform(0.95, 1, size))
    colour = sensors.colour_image(camera, random.integers(1, 256, (*size, 3), dtype=np.uint8))
    readings = {
        "range": Reading(depth, LOOKING_DOWN, info),
        "colour": Reading(colour, LOOKING_DOWN),
        "imu": Reading(sensors.accelerometer(base, np.array([0, 0, 9.81]))),
        "odometry": Reading(sensors.odometry(base, "base_link", Pose2D(0.15 * number, 0, 0))),
    }
    return Snapshot(StepId(name, number), stamp, readings, previous_action)


def make_step(snapshot, action="forward", driver="expert"):
    """The step in which `driver` chose `action`; with no action, an episode's last observation."""
    if not action:
        return Step(snapshot, driver)
    proposal = Proposal(snapshot.id, driver, Choice(action))
    return Step(snapshot, driver, (proposal,), ActionResult(snapshot.id, action, completed=True))


def make_steps(name="run", actions=ACTIONS, size=(3, 4), driver="expert"):
    pairs = enumerate(zip(("", *actions), (*actions, "")))
    return [
        make_step(make_snapshot(name, number, size=size, previous_action=before), action, driver)
        for number, (before, action) in pairs
    ]


def only(step, *streams):
    """The same step with fewer streams."""
    readings = {name: step.snapshot[name] for name in streams}
    return dataclasses.replace(step, snapshot=dataclasses.replace(step.snapshot, readings=readings))


def write_episode(folder, name="run", steps=None, outcome="success", **header_fields):
    """Write an episode and return its path. With no outcome, it is left as a crash would."""
    steps = make_steps(name) if steps is None else steps
    writer = EpisodeWriter(folder, make_header(name, **header_fields), crash_safe=not outcome)
    for step in steps:
        writer.append(step)
    if outcome:
        actions = sum(bool(step.action) for step in steps)
        writer.finish(
            EpisodeResult(outcome, actions, sum(bool(step.intervention) for step in steps))
        )
    writer.abandon()
    return writer.path


def driving_settings(kind="twist", **options):
    """A continuous task at 20 Hz with one camera. `options` go into its `action_space`."""
    speed, turn = ("linear", "angular") if kind == "twist" else ("speed", "steering")
    axes = {speed: {"min": 0, "max": 0.5}, turn: {"min": -0.5, "max": 0.5}}
    task = {
        "name": "driving",
        "action_space": {"type": kind, "rate": 20, "axes": axes, **options},
        "views": {"front": {"colour": "colour"}},
    }
    robot = {
        "name": "rover",
        "streams": {"colour": {"kind": "colour", "topic": "/camera/image_raw/compressed"}},
        "base": {kind: "/cmd_vel"},
    }
    return Settings.model_validate({"task": task, "robot": robot})


def driving_frame(speed, turn, size=(48, 64), seed=0):
    """RGB noise with a white bar, which is taller for more speed and further left for more turn."""
    height, width = size
    pixels = np.random.default_rng(seed).integers(20, 70, (height, width, 3), dtype=np.uint8)
    middle, half = round(width * (0.5 - 0.8 * turn)), max(width // 16, 1)
    pixels[round(height * (0.8 - 1.6 * speed)) :, middle - half : middle + half] = 255
    return pixels


def driving_steps(name="drive", count=100, settings=None, size=(48, 64), seed=0, driver="teleop"):
    """Yield steps whose JPEG frame determines their command, which weaves and changes speed."""
    space = action_space(settings or driving_settings())
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 2)
    for number in range(count):
        speed, turn = np.sin(number / np.array([7, 4]) + phases) * (0.15, 0.45) + (0.3, 0)
        pixels = driving_frame(speed, turn, size, (seed, number))
        stamp, step_id = 1.7e9 + number * space.period, StepId(name, number)
        jpeg = CompressedImage(
            header(stamp, "camera"), "jpeg", cv2.imencode(".jpg", pixels)[1].ravel()
        )
        snapshot = Snapshot(step_id, stamp, {"colour": Reading(jpeg)}, space.name if number else "")
        proposal = Proposal(step_id, driver, space.choice((speed, turn)))
        yield Step(snapshot, driver, (proposal,), ActionResult(step_id, space.name, True))


def retimed(steps, stamp_of):
    """The same steps, stamped by a function of their number."""
    return [
        dataclasses.replace(
            step, snapshot=dataclasses.replace(step.snapshot, stamp=stamp_of(step.snapshot.id.step))
        )
        for step in steps
    ]


def write_driving(
    folder, name="drive", count=100, kind="twist", settings=None, size=(48, 64), seed=0, **fields
):
    """Write a continuous episode of `driving_steps`. `fields` go to `write_episode`."""
    settings = settings or driving_settings(kind)
    fields = {"driver": "teleop", "simulated": False, **fields}
    steps = list(driving_steps(name, count, settings, size, seed, fields["driver"]))
    return write_episode(folder, name, steps, settings=settings, **fields)


def sonar_steps():
    """Yield steps with a message type that ROS does not have."""
    wire.learn("acme_msgs/Sonar", SONAR)
    sonar = wire.typestore().types["acme_msgs/msg/Sonar"]
    for number in range(3):
        reading = Reading(sonar(header(number, "sonar"), np.float32([number, 0.5])))
        yield make_step(
            dataclasses.replace(make_snapshot("run", number), readings={"sonar": reading})
        )


def bits(value):
    """A form of steps and messages in which == means the same bits, NaN and −0.0 included."""
    if dataclasses.is_dataclass(value):
        return type(value).__name__, bits(vars(value))
    if isinstance(value, dict):
        return [(key, bits(each)) for key, each in value.items()]
    if isinstance(value, (list, tuple)):
        return [bits(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return float(value).hex() if isinstance(value, (int, float)) else value


def stock_messages(path):
    """Every message as ROS's own rosbag reads it, which checks each type's definition and MD5."""
    import rosbag

    with rosbag.Bag(str(path)) as bag:
        messages = list(bag.read_messages())
        assert len(messages) == bag.get_message_count()
    return messages


def listing(folder):
    return sorted(path.name for path in folder.iterdir())
