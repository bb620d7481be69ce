"""Importing continuous driving, and working out its task."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from support.data_commands import understudy
from support.importing import commands, imported, refusal, run, steps
from support.plain_bags import (
    ROS1,
    START,
    WHISKERS,
    command,
    frames,
    joy,
    odometry,
    write_bag,
    write_ros2_bag,
)
from support.tubs import jpeg
from understudy.actions import action_space
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes, training_episodes
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, header, noetic
from understudy.sim.sensors import Quaternion, Vector3

CAMERA = "/front/image/compressed"
DRIVEN = range(20, 140)
"""The frames of the run. The robot stands still before and after, and from 70 to 89."""


def stick(frame, pace=1.0):
    if frame not in DRIVEN or 70 <= frame < 90:
        return 0.0, 0.0
    return pace * 0.25, pace * round(math.sin(frame / 9) * 32) / 64


def jpegs(count=160, rate=20, topic=CAMERA, start=START):
    for frame in range(count):
        data = np.frombuffer(jpeg(frame), np.uint8)
        taken = start + frame / rate
        yield taken, topic, CompressedImage(header(taken, "eye"), "jpeg", data)


def driven(kind="Twist", topic="/base/cmd", late=0.0, pace=1.0, start=START):
    for frame in range(160):
        at = start + frame / 20 + late
        yield at, topic, command(kind, at, *stick(frame, pace))


def imus(roll=0.0, noise=0.01, until=8):
    for tick in range(until * 50):
        at, nothing = START + tick / 50, np.zeros(9)
        up = Vector3(noise * math.sin(tick), 9.8 * math.sin(roll), 9.8 * math.cos(roll))
        parts = Quaternion(0, 0, 0, 0), nothing, Vector3(0, 0, 0), nothing, up, nothing
        yield at, "/imu/data", noetic.sensor_msgs__msg__Imu(header(at, "imu"), *parts)


def inferred(folder, records, *options):
    imported(folder, records, *options, task=None)
    return load_settings(str(folder / "out" / "task.yaml"))


def has_every_label(folder):
    found = [(bytes(step.snapshot["camera"].message.data), step.label) for step in steps(folder)]
    return found == [(jpeg(frame), stick(frame)) for frame in DRIVEN]


@pytest.mark.parametrize("late", [-0.004, 0, 0.004])
@pytest.mark.parametrize(
    "kind", ["Twist", "TwistStamped", "AckermannDrive", "AckermannDriveStamped"]
)
def test_a_plain_bag_gives_its_robot_and_each_frame_its_command(tmp_path, kind, late):
    settings = inferred(tmp_path, [*jpegs(), *driven(kind, late=late)])
    assert has_every_label(tmp_path)
    base, space = settings.robot.base, action_space(settings)
    assert (base.twist if "Twist" in kind else base.ackermann) == "/base/cmd"
    assert base.stamped == kind.endswith("Stamped")
    assert {name: each.topic for name, each in settings.robot.streams.items()} == {"camera": CAMERA}
    assert (space.options.rate, space.options.mirror) == (20, False)
    assert (space.low.tolist(), space.high.tolist()) == ([0, -0.5], [0.25, 0.5])
    space.check_drivable()
    assert [step.snapshot.previous_action for step in steps(tmp_path)[:2]] == ["", space.name]


def test_a_stick_that_is_sent_only_on_change_is_held(tmp_path):
    def pegged(frame):
        return (0.25, min(math.sin(frame / 9), 0.0)) if frame in DRIVEN else (0, 0)

    changes = [(f / 20, pegged(f)) for f in range(160) if pegged(f) != pegged(f - 1)]
    inferred(tmp_path, [*jpegs(), *commands(changes)])
    assert [step.label for step in steps(tmp_path)] == [pegged(frame) for frame in DRIVEN]


def test_a_teleop_that_never_sends_a_zero_is_not_held_through_its_silences(tmp_path):
    held = [*range(20, 50), *range(80, 100), *range(130, 160)]
    inferred(tmp_path, [*jpegs(), *commands([(f / 20, (0.2, f / 400)) for f in held])])
    found = {round((step.snapshot.stamp - START) * 20) for step in steps(tmp_path)}
    assert set(held) <= found and not found & {*range(60, 80), *range(110, 130)}


@pytest.mark.parametrize("skew", [-0.08, 0, 0.08])
def test_odometry_shows_the_stop_after_a_dead_man_is_let_go_though_the_clocks_differ(
    tmp_path, skew
):
    def base(at):
        return (0.3, 0) if 1 <= (at + skew) % 4 < 2.3 else (0, 0)

    sent = commands([(f / 20, (0.3, 0)) for f in range(160) if 20 <= f % 80 <= 40])
    inferred(tmp_path, [*jpegs(), *sent, *odometry(base, 8)])
    labels = {round((s.snapshot.stamp - START) * 20): s.label for s in steps(tmp_path)}
    assert [labels.get(frame) for frame in range(50, 100)] == [(0, 0)] * 50


def test_the_acceleration_is_no_more_than_was_driven(tmp_path):
    ramp = [(tick / 10, (0.2 * tick / 10, 0.1 * tick / 10)) for tick in range(80)]
    axes = inferred(tmp_path, [*jpegs(), *commands(ramp)]).task.action_space.axes
    assert [axis.acceleration for axis in axes.values()] == pytest.approx([0.2, 0.1], rel=0.01)


@pytest.mark.parametrize(("camera", "rate"), [(5, 5), (15, 15), (29.97, 30), (40, 20), (60, 30)])
def test_the_rate_is_the_cameras_or_a_fraction_of_it(tmp_path, camera, rate):
    drive = commands([(tick / 10, (0.3, 0)) for tick in range(40)])
    settings = inferred(tmp_path, [*jpegs(round(4 * camera), camera), *drive])
    assert settings.task.action_space.rate == rate and len(steps(tmp_path)) == 4 * rate
    assert settings.robot.safety.sensor_timeout > 2 / camera


def test_a_camera_that_is_too_slow_is_refused(tmp_path):
    assert "2 frames a second" in refusal(tmp_path, [*jpegs(16, 2), *driven()], task=None)


def test_raw_frames_are_stored_as_jpeg_and_a_compressed_copy_is_preferred(tmp_path):
    settings = inferred(tmp_path, [*frames(8, rate=20), *driven()])
    assert settings.robot.streams["camera"].topic == "/front/image"
    assert all("jpeg" in step.snapshot["camera"].message.format for step in steps(tmp_path))
    (tmp_path / "both").mkdir()
    inferred(tmp_path / "both", [*frames(8, rate=20), *jpegs(), *driven()])
    assert has_every_label(tmp_path / "both")


@pytest.mark.parametrize("turn_axis", [0, 3])
def test_a_joystick_alone_gives_commands_without_units(tmp_path, turn_axis):
    pad = []
    for frame in range(160):
        axes = [0.35 * (frame % 10 == 0), 0, 1, 0, 0, 1]  # The thumb slips sideways.
        axes[1], axes[turn_axis] = stick(frame)
        pad.append((START + frame / 20, "/pad", joy(START + frame / 20, axes)))
    settings = inferred(tmp_path, [*jpegs(), *pad])
    assert has_every_label(tmp_path) and settings.robot.joystick.topic == "/pad"
    with pytest.raises(UnderstudyError, match="scale"):
        action_space(settings).check_drivable()


def test_a_stick_that_is_pushed_without_the_dead_man_button_drives_nothing(tmp_path):
    pad = []
    for frame in range(160):
        at, is_held = START + frame / 20, any(stick(frame))
        axes = stick(frame)[::-1] if is_held or frame > 75 else (0, frame > 55)
        pad.append((at, "/joy", joy(at, axes, pressed=[5] * is_held)))
    settings = inferred(tmp_path, [*jpegs(), *pad])
    assert has_every_label(tmp_path) and settings.robot.joystick.deadman == 5
    assert settings.task.action_space.axes["linear"].max == 0.25


def test_a_very_long_stop_divides_two_runs(tmp_path):
    drive = commands([(1, (0.3, 0)), (3, (0, 0)), (80, (0.3, 0)), (82, (0, 0))])
    inferred(tmp_path, [*jpegs(84 * 5, 5), *drive])
    assert [episode.length for episode in find_episodes([tmp_path / "out"])] == [10, 10]


def test_of_a_multiplexers_topics_the_persons_is_taken(tmp_path):
    unused = commands([(tick, (0, 0)) for tick in range(8)], "/mux/nav")
    mux = [*driven(topic="/mux/pad"), *driven(topic="/cmd_vel", late=0.002), *unused]
    assert inferred(tmp_path, [*jpegs(), *mux]).robot.base.twist == "/mux/pad"
    assert has_every_label(tmp_path)


def test_a_real_choice_is_listed_with_its_option_and_is_remembered(tmp_path):
    planner = commands([(0.1, (0.1, 0.1)), (0.5, (0, 0))], "/mux/nav")
    output = [(at + 0.002, "/cmd_vel", each) for at, _, each in [*planner, *driven()]]
    records = [
        *jpegs(),
        *jpegs(topic="/rear/compressed"),
        *driven(topic="/teleop"),
        *planner,
        *output,
    ]
    cause = refusal(tmp_path, records, task=None)
    assert f"could be {CAMERA} or /rear/compressed; choose with --topic camera=" in cause
    camera = ("--topic", f"camera={CAMERA}")
    cause = refusal(tmp_path, None, *camera, task=None)
    assert "/cmd_vel or /mux/nav or /teleop" in cause and "--topic commands=/teleop" in cause
    run(tmp_path, tmp_path / "bad.bag", *camera, "--topic", "commands=/teleop", task=None)
    assert run(tmp_path, tmp_path / "bad.bag", task=None)["already_imported"]
    assert has_every_label(tmp_path)


@pytest.mark.parametrize("kind", ["Twist", "AckermannDriveStamped"])
def test_time_in_which_a_planner_drove_is_not_labelled_as_a_stop(tmp_path, kind):
    planned = range(72, 90)
    person = [each for f, each in enumerate(driven(kind, "/mux/input/teleop")) if f not in planned]
    times = [START + frame / 20 - 0.003 for frame in planned]
    planner = [(at, "/mux/input/nav", command(kind, at, 0.5, 0.1)) for at in times]
    output = [(at + 0.002, "/mux/output", each) for at, _, each in [*person, *planner]]
    choice = "commands=/mux/input/teleop"
    assert choice in refusal(tmp_path, [*jpegs(), *person, *planner, *output], task=None)
    result = run(tmp_path, tmp_path / "bad.bag", "--topic", choice, task=None)
    assert "/mux/input/nav drove the robot" in str(result["seconds_left_out"])
    found = [(bytes(step.snapshot["camera"].message.data), step.label) for step in steps(tmp_path)]
    assert found == [(jpeg(frame), stick(frame)) for frame in DRIVEN if any(stick(frame))]


def test_an_imu_and_odometry_are_offered_and_are_used_only_if_asked_for(tmp_path):
    records = [*jpegs(), *driven(), *imus(), *odometry(lambda at: stick(int(at * 20)), 8)]
    assert list(inferred(tmp_path, records).robot.streams) == ["camera"]
    file = tmp_path / "out" / "task.yaml"
    file.write_text(file.read_text().replace("# imu:", "imu:").replace("# odometry:", "odometry:"))
    assert list(load_settings(str(file)).robot.streams) == ["camera", "imu", "odometry"]
    run(tmp_path / "asked", tmp_path / "drive.bag", "--topic", "imu=/imu/data", task=None)
    assert list(steps(tmp_path / "asked")[0].snapshot.readings) == ["camera", "imu"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"roll": math.pi}, "roll 180°"), ({"noise": 0}, "never change"), ({"until": 4}, "silent")],
)
def test_an_unsound_imu_is_not_offered_and_is_refused_if_asked_for(tmp_path, fault, cause):
    records = [*jpegs(), *driven(), *imus(**fault)]
    inferred(tmp_path, records)
    assert "imu" not in (tmp_path / "out" / "task.yaml").read_text()
    assert cause in refusal(tmp_path, records, "--topic", "imu=/imu/data", task=None)


def test_a_second_import_keeps_the_users_edits_and_adds_nothing_twice(tmp_path):
    inferred(tmp_path, [*jpegs(), *driven()])
    file = tmp_path / "out" / "task.yaml"
    file.write_text(edited := file.read_text().replace("max: 0.25", "max: 0.2  # in the lab"))
    later = write_bag(tmp_path / "later.bag", [*jpegs(start=START + 99), *driven(start=START + 99)])
    ran = understudy("import", tmp_path / "drive.bag", later, "--out", file.parent, "--json")
    assert json.loads(ran.out)["steps"] == len(DRIVEN) and "linear was driven from" in ran.out
    assert len(steps(tmp_path)) == 2 * len(DRIVEN) and file.read_text() == edited


def test_days_in_different_folders_train_together(tmp_path):
    for day, pace in enumerate((1, 2)):
        records = [*jpegs(start=START + day * 9e4), *driven(pace=pace, start=START + day * 9e4)]
        run(tmp_path / str(day), write_bag(tmp_path / f"{day}.bag", records), task=None)
    kept, left_out = training_episodes([tmp_path / "0", tmp_path / "1"])
    assert (len(kept), left_out) == (2, [])


def test_the_limits_cover_every_bag_and_an_idle_bag_is_passed_over(tmp_path):
    for day, pace in enumerate((1, 2, 0)):
        records = [*jpegs(start=START + day * 9e4), *driven(pace=pace, start=START + day * 9e4)]
        write_bag(tmp_path / f"{day}.bag", records)
    ran = understudy("import", tmp_path, "--out", tmp_path / "out")
    assert ran.code == 0 and "Passed over: no step to import" in ran.out
    assert (
        load_settings(str(tmp_path / "out/task.yaml")).task.action_space.axes["linear"].max == 0.5
    )


@pytest.mark.parametrize("form", ["ros1", "SQLITE3", "MCAP"])
def test_a_given_task_may_have_a_plug_ins_sensor(tmp_path, form):
    task = tmp_path / "task.yaml"
    task.write_text("""
plugins: [support.whiskers:Whiskers]
name: feeling
action_space:
  {type: ackermann, rate: 10, axes: {speed: {min: 0, max: 1}, steering: {min: -1, max: 1}}}
views: {front: {colour: camera}}
robot:
  name: mouse
  streams: {camera: {kind: colour, topic: /front/image}, feel: {kind: whiskers, topic: /feel}}
  base: {ackermann: /drive}
""")
    touches = [
        (at, "/feel", ROS1.types[WHISKERS](replace(image.header), np.float32([frame, 1])))
        for frame, (at, _, image) in enumerate(jpegs())
    ]
    records = [*jpegs(), *driven("AckermannDrive"), *touches]
    path = tmp_path / "drive.bag"
    write_bag(path, records) if form == "ros1" else write_ros2_bag(path, records, form)
    run(tmp_path, path, task=task)
    found = [(step.snapshot["feel"].message.bends[0], step.label) for step in steps(tmp_path)]
    assert found == [(frame, stick(frame)) for frame in DRIVEN[::2]]
    assert not (tmp_path / "out" / "task.yaml").exists()
