"""Clocks and commands that would put a label on the wrong frame."""

import shutil
from collections import Counter
from dataclasses import replace

import pytest

from support.data_commands import understudy
from support.importing import (
    CORRIDOR,
    DRIVE,
    DRIVEN,
    commands,
    imported,
    labelled,
    refusal,
    run,
    steps,
)
from support.plain_bags import (
    START,
    by_arrival,
    command,
    frames,
    joy,
    odometry,
    write_bag,
    write_ros2_bag,
)
from understudy.datasets.folder import training_episodes
from understudy.errors import UnderstudyError
from understudy.importing.driving import SILENT
from understudy.messages import header, noetic
from understudy.sim import sensors


@pytest.mark.parametrize("clock", [-3600.0, 0.4, -START + 50])
def test_twist_is_related_to_the_cameras_clock(tmp_path, clock):
    imported(tmp_path, [*frames(6, clock=clock), *commands()])
    assert labelled(tmp_path) == DRIVEN


def test_stamps_and_not_arrivals_order_frames_and_commands(tmp_path):
    stamped = noetic.geometry_msgs__msg__TwistStamped
    late = [(at + 0.3, topic, stamped(header(at, ""), each)) for at, topic, each in commands()]
    imported(tmp_path, [*frames(6, latency=0.45), *late])
    assert labelled(tmp_path) == DRIVEN


def test_a_clock_that_runs_at_another_rate_is_followed(tmp_path):
    slow = [(START + 2 * (at - START), *rest) for at, *rest in [*frames(6, latency=0), *commands()]]
    imported(tmp_path, slow)
    assert labelled(tmp_path) == DRIVEN


def test_a_camera_that_stamps_nothing_goes_by_arrival(tmp_path):
    blank = [(at, topic, replace(m, header=header(0, "eye"))) for at, topic, m in frames(6)]
    imported(tmp_path, [*blank, *commands()])
    assert labelled(tmp_path) == DRIVEN


def test_a_clock_that_jumps_back_starts_a_new_episode(tmp_path):
    again = [*frames(6, start=START + 6, clock=-100), *commands(start=START + 6)]
    result = imported(tmp_path, [*frames(6), *commands(), *again])
    assert labelled(tmp_path) == DRIVEN * 2 and len(result["episodes"]) == 2


def test_a_joystick_on_another_clock_is_held_between_its_messages(tmp_path):
    stick = [(START + at, "/pad", joy(at, (w / 0.6, v / 0.3))) for at, (v, w) in DRIVE]
    result = imported(tmp_path, [*frames(6), *stick])
    assert labelled(tmp_path) == DRIVEN
    assert "/pad is not stamped by the camera's clock" in result["notes"][0]


def test_odometry_alone_tells_the_actions(tmp_path):
    records = odometry(lambda at: [(0, 0), *(v for began, v in DRIVE if began <= at)][-1], 6)
    imported(tmp_path, [*frames(6), *records])
    assert labelled(tmp_path) == DRIVEN


def test_silence_from_a_publisher_that_repeats_itself_is_not_a_held_stick(tmp_path):
    records = [*frames(6), *commands([(1.05 + n / 10, (0.3, 0)) for n in range(8)])]
    result = imported(tmp_path, records)
    assert result["steps"] == 4 and "fell silent" in str(result["seconds_left_out"])
    shutil.rmtree(tmp_path / "out")
    assert run(tmp_path, tmp_path / "drive.bag", "--hold", "inf")["steps"] > 15


def test_an_analogue_stick_that_falls_silent_is_not_held_and_either_way_it_is_said(tmp_path):
    stick = [(1.05 + n / 20, (0.3 - n / 1e4, 0)) for n in range(20)]
    result = imported(tmp_path, [*frames(9), *commands(stick)])
    (note,) = result["notes"]
    assert result["steps"] == 5 and "up to 6.9 s" in note and "ending after 0.5 s" in note
    held = run(tmp_path / "held", tmp_path / "drive.bag", "--hold", "inf")
    assert held["steps"] == 26 and "held throughout" in held["notes"][0]


BOTH = pytest.mark.parametrize("task", [CORRIDOR, None], ids=["named", "continuous"])
AHEAD, LEFT, RIGHT = (0.3, 0), (0.2, 0.6), (0.2, -0.6)
NAMES = {AHEAD: "forward", LEFT: "left", RIGHT: "right", (0, 0): "stop"}


def by_frame(folder):
    """Each labelled frame's number and action. A JPEG's red is not exact, so its header has it."""
    labels = {}
    for step in steps(folder):
        if step.label:
            name = step.label if isinstance(step.label, str) else NAMES[step.label]
            labels[int(step.snapshot["camera"].message.header.frame_id)] = name
    return labels


def numbered(records, first=0):
    return [
        (at, topic, replace(image, header=replace(image.header, frame_id=str(first + number))))
        for number, (at, topic, image) in enumerate(records)
    ]


def slalom(kind="Twist", seconds=12):
    """Commands at 20 Hz that change sides every 1.2 s, with frames 12 n to 12 n + 11."""
    for tick in range(seconds * 20):
        at = START + tick / 20 + 0.005
        yield at, "/cmd", command(kind, at, *(LEFT, RIGHT)[tick // 24 % 2])


def is_on_its_frames(labels, least=30):
    """A frame on the eve of a change may have either label."""
    inside = {frame: name for frame, name in labels.items() if frame % 12 != 11}
    return len(inside) >= least and all(
        name == ("left", "right")[frame // 12 % 2] for frame, name in inside.items()
    )


@BOTH
@pytest.mark.parametrize("kind", ["Twist", "TwistStamped"])
@pytest.mark.parametrize(
    "error",
    [
        lambda frame: 0.8,
        lambda frame: -0.8,
        lambda frame: 0.15,
        lambda frame: -0.6 * (frame >= 60),
        lambda frame: 0.6 * (frame >= 60),
        lambda frame: -0.7 * (frame == 50),
        lambda frame: -frame / 5,
    ],
    ids=["ahead", "behind", "just ahead", "steps back", "steps on", "one stray", "runs backwards"],
)
def test_wrong_stamps_on_the_frames_move_no_label(tmp_path, task, kind, error):
    wrong = [
        (at, topic, replace(image, header=header(at - 0.02 + error(frame), "eye")))
        for frame, (at, topic, image) in enumerate(frames(12))
    ]
    imported(tmp_path, [*numbered(wrong), *slalom(kind)], task=task)
    assert is_on_its_frames(by_frame(tmp_path))


def test_a_frame_whose_stamp_falls_among_earlier_ones_does_not_take_their_label(tmp_path):
    seen = numbered(frames(12))
    at, topic, image = seen[50]
    seen[50] = at, topic, replace(image, header=header(at - 0.77, "50"))
    imported(tmp_path, [*seen, *slalom()], task=None)
    assert is_on_its_frames(by_frame(tmp_path))


@BOTH
def test_a_step_in_the_commands_clock_moves_no_label(tmp_path, task):
    stepped = [
        (at, topic, replace(each, header=header(at - 0.7 * (at > START + 8), "")))
        for at, topic, each in slalom("TwistStamped")
    ]
    imported(tmp_path, [*numbered(frames(12)), *stepped], task=task)
    assert is_on_its_frames(by_frame(tmp_path))


@BOTH
def test_frames_that_queue_behind_a_stall_keep_their_stamps(tmp_path, task):
    seen = [
        (START + 7 + (at - START) / 100 if 4 < at - START < 7.07 else at, topic, image)
        for at, topic, image in numbered(frames(12))
    ]
    result = imported(tmp_path, [*seen, *slalom("TwistStamped")], task=task)
    assert is_on_its_frames(by_frame(tmp_path)) and len(result["episodes"]) == 1


@BOTH
@pytest.mark.parametrize("form", ["ros1", "SQLITE3", "MCAP"])
def test_a_simulators_reset_gives_two_runs(tmp_path, task, form):
    records = []
    for first, speeds in ((0, LEFT), (100, RIGHT)):
        drive = commands([(tick / 10, speeds) for tick in range(60)], start=5)
        records += by_arrival([*numbered(frames(6, start=5), first), *drive])
    if form == "ros1":
        bag = write_bag(tmp_path / "reset.bag", records, in_order=True)
    else:
        bag = write_ros2_bag(tmp_path / "reset", records, form, in_order=True)
    result, labels = run(tmp_path, bag, task=task), by_frame(tmp_path)
    assert len(result["episodes"]) == 2 and len(labels) >= 40 and not result["gaps"]
    assert all(name == ("left" if frame < 100 else "right") for frame, name in labels.items())


def test_a_bag_that_was_written_one_topic_after_another_is_one_run(tmp_path):
    run(tmp_path, write_bag(tmp_path / "a.bag", [*frames(6), *commands()], in_order=True))
    assert labelled(tmp_path) == DRIVEN


@BOTH
@pytest.mark.parametrize("rate", [2, 10, 50])
def test_an_idle_publishers_zeros_are_ignored(tmp_path, task, rate):
    zeros = commands([(0.031 + tick / rate, (0, 0)) for tick in range(12 * rate)], "/cmd")
    result = imported(tmp_path, [*numbered(frames(12)), *slalom(), *zeros], task=task)
    assert is_on_its_frames(by_frame(tmp_path)) and "alternate with zeros" in result["notes"][0]
    assert result["steps"] == pytest.approx(40 if task else 120, abs=1)


def test_a_persons_quick_stops_are_kept(tmp_path):
    drive = [(tick / 20 - 0.001, (0, 0) if tick % 10 == 4 else AHEAD) for tick in range(120)]
    imported(tmp_path, [*numbered(frames(6, latency=0)), *commands(drive)], task=None)
    stops = [frame for frame, name in by_frame(tmp_path).items() if name == "stop"]
    assert stops == list(range(2, 60, 5))


TAPS = [1.07 + 3 * tap + tap % 3 / 5 for tap in range(8)]


@BOTH
def test_odometry_shows_how_long_a_tap_of_a_key_lasts(tmp_path, task):
    moved = odometry(lambda at: AHEAD if any(0.1 < at - t < 0.7 for t in TAPS) else (0, 0), 26)
    taps = commands([(at, AHEAD) for at in TAPS])
    result = imported(tmp_path, [*numbered(frames(26)), *taps, *moved], task=task)
    counts = Counter(by_frame(tmp_path).values())
    assert counts["forward"] == (16 if task else 48) and "stops 0.6 s after" in result["notes"][0]
    assert counts["stop"] == (0 if task else 170)


def test_odometry_shows_a_base_that_keeps_going(tmp_path):
    moved = odometry(lambda at: AHEAD if at > TAPS[0] else (0, 0), 26)
    taps = commands([(at, AHEAD) for at in TAPS])
    imported(tmp_path, [*numbered(frames(26)), *taps, *moved], task=None)
    assert by_frame(tmp_path) == dict.fromkeys(range(11, 260), "forward")


def test_repeated_taps_without_odometry_label_only_the_moments_after_them(tmp_path):
    imported(tmp_path, [*numbered(frames(26)), *commands([(t, AHEAD) for t in TAPS])], task=None)
    labels = by_frame(tmp_path)
    assert len(labels) == 40 and set(labels.values()) == {"forward"}


@pytest.mark.parametrize(
    "speeds",
    [(0, 0.6), (-0.05, 0.6), (0.3, 0.3), (0.2, 0, 0.3), (0, 0, 0.3)],
    ids=["spin", "reversing turn", "circle", "dodge", "strafe"],
)
def test_a_motion_that_no_action_reproduces_is_left_out(tmp_path, speeds):
    drive = commands([(0.05, AHEAD), (3.05, speeds), (6.05, (0, 0))])
    result = imported(tmp_path, [*frames(7), *drive])
    assert [label for _, label in labelled(tmp_path)] == ["forward"] * 10
    unlike = result["seconds_left_out"]["a motion like none of the task's actions"]
    assert unlike == pytest.approx(3, abs=0.05)


def test_a_circle_is_not_forward_however_fast_the_tasks_turns_are(tmp_path):
    task = tmp_path / "agile.yaml"
    task.write_text(
        f"extends: {CORRIDOR}\nactions: {{left: {{angular: 2}}, right: {{angular: -2}}}}\n"
        "robot: {base: {max_angular: 2}}\n"
    )
    drive = commands([(0.05, AHEAD), (3.05, (0.3, 0.3)), (6.05, (0, 0))])
    imported(tmp_path, [*frames(7), *drive], task=task)
    assert [label for _, label in labelled(tmp_path)] == ["forward"] * 10


def test_a_dodge_that_only_odometry_shows_is_left_out(tmp_path):
    records = list(odometry(lambda at: AHEAD, 6))
    for at, _, message in records:
        message.pose.pose.position.y += 0.3 * max(at - START - 3, 0)
    result = imported(tmp_path, [*frames(6), *records])
    assert max(frame for frame, _ in labelled(tmp_path)) < 30
    assert "like none of the task's actions" in str(result["seconds_left_out"])


def test_the_zeros_of_odometry_without_a_fix_are_no_pose(tmp_path):
    records = list(odometry(lambda at: AHEAD, 6))
    for _, _, message in records[100:200]:
        message.pose.pose.position = sensors.Point(0, 0, 0)
        message.pose.pose.orientation = sensors.Quaternion(0, 0, 0, 0)
    result = imported(tmp_path, [*frames(6), *records])
    assert {label for _, label in labelled(tmp_path)} == {"forward"}
    assert list(result["seconds_left_out"]) == [SILENT]


def test_a_continuous_task_leaves_out_driving_sideways(tmp_path):
    drive = commands([(0, AHEAD), (3, (0.2, 0, 0.3)), (5, AHEAD), (7, (0, 0))])
    result = imported(tmp_path, [*numbered(frames(7)), *drive], task=None)
    assert list(by_frame(tmp_path)) == [*range(30), *range(50, 70)]
    assert "sideways" in str(result["seconds_left_out"])


@BOTH
def test_a_frozen_cameras_frames_are_no_steps(tmp_path, task):
    seen = numbered(frames(12))
    seen[40:80] = [(*each[:2], replace(each[2], data=seen[40][2].data)) for each in seen[40:80]]
    result = imported(tmp_path, [*seen, *slalom()], task=task)
    assert not set(by_frame(tmp_path)) & set(range(40, 80)) and result["steps"] > 20
    assert "/front/image was frozen" in str(result["seconds_left_out"])
    dead = [(*each[:2], replace(each[2], data=seen[0][2].data)) for each in seen]
    assert "frozen" in refusal(tmp_path, [*dead, *slalom()], task=task)
    assert run(tmp_path / "sim", tmp_path / "bad.bag", "--simulated", task=task)["steps"] >= 40


def test_a_run_is_a_success_only_if_the_user_says_so(tmp_path):
    task = tmp_path / "strict.yaml"
    task.write_text(f"extends: {CORRIDOR}\ntrain_on: successes\n")
    bag = write_bag(tmp_path / "drive.bag", [*frames(6), *commands()])
    ran = understudy("import", bag, "--task", task, "--out", tmp_path / "out")
    assert "--relabel success" in ran.out
    with pytest.raises(UnderstudyError, match="no episode to train on"):
        training_episodes([tmp_path / "out"])
    run(tmp_path / "said", bag, "--outcome", "success", task=task)
    assert len(training_episodes([tmp_path / "said"])[0]) == 1
