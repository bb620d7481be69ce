"""Importing into tasks with named actions."""

import json
import math
import shutil
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.data_commands import understudy
from support.episodes import bits, listing, stock_messages, write_episode
from support.importing import (
    CORRIDOR,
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
    frames,
    joy,
    sensed,
    tf,
    write_bag,
    write_ros2_bag,
)
from support.scenes import MAST, terrain_snapshot
from support.shared import shared_file
from understudy.config import load_settings
from understudy.datasets.folder import discard, find_episodes, training_episodes
from understudy.importing.bags import find_recordings
from understudy.importing.driving import TICK
from understudy.importing.stepped import cut
from understudy.messages import CompressedImage, Reading, header
from understudy.perception.decode import colour, depth
from understudy.perception.geometry import transform_matrix
from understudy.sensors.cameras import Range
from understudy.sim import sensors
from understudy.tasks.stepfield.features import TerrainEncoder
from understudy.training.examples import Silence
from understudy.workflows.report.viewer import view_episodes

STEPFIELD = load_settings("stepfield")


def test_a_held_command_is_cut_into_steps_each_with_the_frame_before_it(tmp_path):
    result = imported(tmp_path, [*frames(6), *commands()])
    assert labelled(tmp_path) == DRIVEN
    assert result["topics"] == {"camera": "/front/image", "commands": "/teleop/cmd"}
    assert result["actions"]["left"] == {"steps": 2, "driven": [0.2, 0.6], "configured": [0.2, 0.6]}
    assert result["seconds_left_out"] == {"standing still": pytest.approx(4.1, abs=0.03)}
    (episode,), _ = training_episodes([tmp_path / "out"])
    assert (episode.header.driver, episode.result.steps, episode.length) == ("teleop", 6, 7)
    previous = [step.snapshot.previous_action for step in episode.steps()]
    assert previous == ["", "forward", "forward", "forward", "left", "", "right"]
    assert stock_messages(episode.path)


def test_bags_are_found_at_any_depth_and_an_unfinished_one_is_refused(tmp_path):
    deep = tmp_path / "may" / "monday"
    deep.mkdir(parents=True)
    (deep / "loop").symlink_to(tmp_path)
    bag = write_bag(deep / "drive.bag", [*frames(6), *commands()])
    assert run(tmp_path, tmp_path)["bags"] == [str(bag)]
    assert len(run(tmp_path, tmp_path)["already_imported"]) == 1
    shutil.copy(bag, deep / "late.bag.active")
    ran = understudy("import", tmp_path, "--task", CORRIDOR, "--out", tmp_path / "out")
    assert ran.code == 1 and "late.bag.active" in ran.err and "`rosbag reindex`" in ran.err


def test_importing_again_with_another_outcome_or_origin_is_refused(tmp_path):
    (episode,) = imported(tmp_path, [*frames(6), *commands()])["episodes"]
    again = ("import", tmp_path / "drive.bag", "--task", CORRIDOR, "--out", tmp_path / "out")
    assert "--relabel failure" in understudy(*again, "--outcome", "failure").err
    assert "without --simulated" in understudy(*again, "--simulated").err
    understudy("inspect", episode, "--relabel", "failure")
    assert understudy(*again).code == understudy(*again, "--outcome", "failure").code == 0


@pytest.mark.parametrize("options", [("--outcome", "failure"), ("--hold", 0.3)])
def test_a_bag_imported_into_two_folders_is_trained_on_once(tmp_path, options):
    first = imported(tmp_path, [*frames(26), *commands(), *commands(start=START + 20)])
    run(tmp_path / "again", tmp_path / "drive.bag", *options)
    kept, left_out = training_episodes([tmp_path / "out", tmp_path / "again"])
    assert len(first["episodes"]) == len(kept) == len(left_out) == 2


def test_gaps_repeats_and_strange_motions_are_reported_and_give_no_step(tmp_path):
    seen = [record for record in frames(8) if not 1.5 < record[0] - START < 4]
    drive = [(1.05, (0.3, 0)), (4.95, (-0.3, 0)), (5.95, (math.nan, 0)), (6.95, (0, 0))]
    result = imported(tmp_path, [*seen, seen[3], *commands(drive)])
    assert [frame for frame, _ in labelled(tmp_path)] == [10, 13, 14, 40, 43, 46]
    (gap,) = result["gaps"]
    assert (gap["at"], gap["seconds"]) == pytest.approx((1.4, 2.6), abs=0.01)
    left_out = result["seconds_left_out"]
    assert left_out["no fresh camera message"] == pytest.approx(2.1, abs=0.05)
    assert left_out["a motion like none of the task's actions"] == pytest.approx(2, abs=0.05)
    assert result["notes"] == [
        "Messages on /front/image whose stamp repeats or goes back, and were ignored: 1"
    ]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(STEPFIELD.task.actions)), st.integers(1, 3)), max_size=8
    ),
    st.floats(0.5, 3),
    st.integers(0, 99),
)
def test_a_shaky_hand_at_any_speed_gives_the_actions_that_it_meant(held, pace, seed):
    meant = [name for name, seconds in held for _ in range(seconds)]
    speeds = [(a.linear, a.angular) for a in map(STEPFIELD.task.actions.get, meant)]
    exact = np.repeat(np.reshape(speeds, (-1, 2)), 100, axis=0)
    shaky = pace * (exact + np.random.default_rng(seed).normal(0, (0.02, 0.06), exact.shape))
    moves, _ = cut(np.arange(len(shaky)) * TICK, np.pad(shaky, ((0, 0), (0, 1))), STEPFIELD)
    assert [move.action for move in moves] == meant


def terrain_records(topics=("range", "imu"), placed=("range", "imu")):
    snapshot = terrain_snapshot(STEPFIELD, lambda x, y: 0.1 * x)
    records = commands([(0.55, (0.15, 0)), (2.55, (0, 0))])
    for stream in topics:
        for number in range(30):
            records += sensed(f"/my/{stream}", snapshot[stream], START + number / 10)
    lift = transform_matrix((0, 0, 0.5), (0, 0, 1, 1))
    if "range" in placed:
        records.append((START + 0.8, "/tf_static", tf(0, "/base_link", "mast", lift)))
        records.append((START, "/tf", tf(START, "mast", "optical", np.linalg.inv(lift) @ MAST)))
    return snapshot, records


@pytest.mark.parametrize("form", ["plain", "BZ2", "LZ4", "split", "SQLITE3", "MCAP"])
def test_every_form_of_bag_gives_the_features_that_the_robot_saw(tmp_path, form):
    snapshot, records = terrain_records()
    if form == "split":
        write_bag(tmp_path / "a_1.bag", [each for each in records if each[0] >= START + 1.25])
        write_bag(tmp_path / "a_0.bag", [each for each in records if each[0] < START + 1.25])
    elif form in ("SQLITE3", "MCAP"):
        write_ros2_bag(tmp_path / "ros2", records, form)
    else:
        write_bag(tmp_path / "a é.bag", records, None if form == "plain" else form)
    result = run(tmp_path, tmp_path, "--simulated", task="stepfield")
    assert [step.label for step in steps(tmp_path)] == ["forward", "forward", ""]
    features = [
        TerrainEncoder(STEPFIELD).update(s) for s in (snapshot, steps(tmp_path)[0].snapshot)
    ]
    assert features[1].values[:3] == pytest.approx(features[0].values[:3], abs=1e-5)
    assert type(steps(tmp_path)[0].snapshot["range"].info) is type(snapshot["range"].info)
    assert result["notes"][0] == "No colour stream: the bag has no colour topic for it"


def test_episodes_that_lack_a_stream_can_be_inspected_and_trained_on(tmp_path):
    imported(tmp_path, terrain_records()[1], "--simulated", task="stepfield")
    out = tmp_path / "out"
    assert understudy("inspect", out).code == 0
    assert understudy("export", out, "--out", tmp_path / "steps.csv").code == 0
    assert understudy("train", out, "--model", "tree", "--out", tmp_path / "tree.json").code == 0
    ran = understudy("export", out, "--out", tmp_path / "set", "--format", "lerobot")
    assert ran.code == 0 and "Left out the colour stream" in ran.err
    columns = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]
    assert columns["observation.state"]["names"] == ["roll", "pitch"]
    shown = view_episodes(find_episodes([out])[:1], None, Silence())["episodes"][0]["steps"][0]
    assert (len(shown["pictures"]), len(shown["drawings"]), shown.get("events")) == (1, 1, None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"placed": ()}, "no tf to place 'optical'; give the stream a `mount`"),
        ({"topics": ("range",)}, "the imu stream is needed, but the bag has no imu topic"),
    ],
)
def test_what_the_task_needs_and_the_bag_lacks_is_named(tmp_path, changes, cause):
    assert cause in refusal(tmp_path, terrain_records(**changes)[1], task="stepfield")


def test_a_robot_that_is_upside_down_or_far_above_its_floor_is_refused(tmp_path):
    def changed(part, change):
        return [
            (t, o, change(m) if o == f"/my/{part}/data" else m) for t, o, m in terrain_records()[1]
        ]

    def feeling(*up):
        return changed("imu", lambda imu: replace(imu, linear_acceleration=sensors.Vector3(*up)))

    def in_quarter_millimetres(image):
        samples = np.nan_to_num(depth(image) * 4000).clip(0, 65535).astype("<u2")
        return replace(
            image, encoding="16UC1", step=2 * image.width, data=samples.view("u1").ravel()
        )

    for records, cause in [
        (feeling(0, 0, -9.8), "upside down"),
        (feeling(0, 8.5, 4.9), "past max_roll or max_pitch (roll 60°"),
        (changed("range", in_quarter_millimetres), "m below the robot"),
    ]:
        (tmp_path / "bad.bag").unlink(missing_ok=True)
        assert cause in refusal(tmp_path, records, "--simulated", task="stepfield")


def test_depth_on_both_compressed_topics_is_read_from_the_lossless_one(tmp_path):
    records = []
    for at, topic, message in terrain_records()[1]:
        if topic == "/my/range/data":
            jpeg = cv2.imencode(".jpg", np.zeros((4, 6), np.uint8))[1].ravel()
            useless = CompressedImage(message.header, "16UC1; jpeg compressed ", jpeg)
            records.append((at, f"{topic}/compressed", useless))
            topic, message = f"{topic}/compressedDepth", Range().compress(Reading(message)).message
        records.append((at, topic, message))
    result = imported(tmp_path, records, "--simulated", task="stepfield")
    assert (result["topics"]["range"], result["steps"]) == ("/my/range/data/compressedDepth", 2)


def test_compressed_images_are_told_apart_and_a_button_is_a_grasp(tmp_path):
    records = [
        (START + at, "/joy", joy(START + at, pressed=down))
        for at, down in [(1.05, [10]), (1.2, [])]
    ]
    records += [*commands([(0.25, (0.2, 0)), (1.0, (0, 0))])]
    records.append((START, "/tf_static", tf(0, "base_link", "eye", MAST)))
    records.append((START, "/d/camera_info", sensors.camera_info(header(START, "eye"), 6, 4, 5)))
    far = np.append(
        np.zeros(12, np.uint8), cv2.imencode(".png", np.full((4, 6), 1500, np.uint16))[1]
    )
    for at, _, image in frames(3):
        png = cv2.imencode(".png", colour(image)[..., ::-1])[1].ravel()
        records.append((at, "/c/image/compressed", CompressedImage(image.header, "png", png)))
        packed = CompressedImage(image.header, "16UC1; compressedDepth png", far)
        records.append((at, "/d/image/compressedDepth", packed))
    imported(tmp_path, records, "--outcome", "failure", "--simulated", task="pick")
    assert labelled(tmp_path, "colour") == [(2, "forward"), (10, "grasp")]
    assert depth(steps(tmp_path)[0].snapshot["depth"].message)[0, 0] == 1.5
    assert find_episodes([tmp_path / "out"])[0].result.outcome == "failure"


def test_a_choice_of_topics_is_listed_with_the_option_that_settles_it(tmp_path):
    records = [*frames(6), *frames(6, "/rear/image"), *commands(), *commands([(0, (0, 0))], "/nav")]
    records += commands([(0, (0.1, 0.1))], "/dock")
    cause = "could be /front/image or /rear/image; choose with --topic camera=/front/image"
    assert cause in refusal(tmp_path, records)
    assert "Did you mean '/front/image'?" in refusal(
        tmp_path, None, "--topic", "camera=/font/image"
    )
    camera = ("--topic", "camera=/front/image")
    assert "could be /dock or /teleop/cmd" in refusal(tmp_path, None, *camera)
    assert "standing still" in refusal(tmp_path, None, *camera, "--topic", "commands=/nav")
    run(tmp_path, tmp_path / "bad.bag", *camera, "--topic", "commands=teleop/cmd")
    assert labelled(tmp_path) == DRIVEN


def test_an_unreadable_frame_costs_only_its_step(tmp_path):
    seen = list(frames(6))
    seen[13] = (*seen[13][:2], replace(seen[13][2], data=np.zeros(3, np.uint8)))
    result = imported(tmp_path, [*seen, *commands()])
    assert labelled(tmp_path) == DRIVEN[:1] + DRIVEN[2:]
    assert result["notes"][0].startswith("Unusable steps left out: 1 (/front/image")
    strange = [(at, topic, replace(image, encoding="jpegxl")) for at, topic, image in seen]
    assert "unknown colour encoding 'jpegxl'" in refusal(tmp_path, [*strange, *commands()])


def test_other_files_are_refused_in_one_line(tmp_path):
    whole = write_bag(tmp_path / "whole.bag", [*frames(6), *commands()]).read_bytes()
    for content in (b"", b"\xff\xd8 a photo\n", whole[: len(whole) // 2]):
        (tmp_path / "bad.bag").write_bytes(content)
        said = refusal(tmp_path, None)
        assert "not a readable bag" in said and ("reindex" in said) == content.startswith(b"#ROS")
    write_episode(tmp_path).replace(tmp_path / "bad.bag")
    assert "already an episode" in refusal(tmp_path, None)


def test_importing_again_adds_only_what_is_missing(tmp_path):
    records = [*frames(48), *(c for n in range(3) for c in commands(start=START + 20 * n))]
    first, second, third = map(type(tmp_path), imported(tmp_path, records)["episodes"])
    before, written = bits(steps(tmp_path)), first.stat().st_mtime_ns
    second.unlink()
    copy = write_bag(tmp_path / "renamed.bag", records, "LZ4")
    assert run(tmp_path, copy, tmp_path / "drive.bag")["episodes"] == [str(second)]
    assert bits(steps(tmp_path)) == before and first.stat().st_mtime_ns == written

    discard(third)
    assert run(tmp_path, copy)["episodes"] == []
    other = understudy("import", copy, "--task", CORRIDOR, "--out", first.parent, "--hold", 0.3)
    assert other.code == 1 and "already imported with other settings" in other.err
    assert listing(first.parent) == [first.name, second.name, "discarded"]


def test_images_do_not_pile_up_in_memory(tmp_path):
    peaks = []
    for seconds in (1, 2, 13, 12):
        records = [*frames(seconds, size=(240, 320)), *commands([(0, (0.3, 0))])]
        bag = write_bag(tmp_path / f"{seconds}.bag", records)
        tracemalloc.start()
        run(tmp_path, bag)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # The lesser of two, since a table of the interpreter's that is moved counts whole, in one.
    assert min(peaks[2:]) - peaks[1] < 0.02 * bag.stat().st_size


def test_each_tap_of_a_real_d_pad_is_one_step(tmp_path):
    (recording,) = find_recordings([shared_file("bags/joystick.bag")])
    taps = [(record.arrival, "/joy", record.decode()) for record in recording.records({"/joy"})]
    task = tmp_path / "task.yaml"
    task.write_text("extends: pick\nrobot: {streams: {colour: {mount: {}}}}\n")
    imported(tmp_path, [*frames(84, start=recording.start - 1), *taps], task=task)
    names = {(0, 1): "forward", (0, -1): "backward", (1, 0): "turn_left", (-1, 0): "turn_right"}
    pads = [tuple(message.axes[6:8]) for *_, message in taps]
    assert [label for _, label in labelled(tmp_path, "colour")] == [
        names[p] for p in pads if any(p)
    ]


def test_a_real_d435s_topics_are_found_by_type(tmp_path):
    bag = shared_file("bags/single_depth_color_640x480.bag")
    (recording,) = find_recordings([bag])
    sensors_only = {name for name, kind in recording.types.items() if kind.startswith("sensor")}
    records = [(START + r.arrival, r.topic, r.decode()) for r in recording.records(sensors_only)]
    task = tmp_path / "task.yaml"
    task.write_text("extends: pick\nrobot: {streams: {colour: {mount: {}}, depth: {mount: {}}}}\n")
    assert "no Twist, TwistStamped, Joy or Odometry" in refusal(tmp_path, records, task=task)
    drive = commands([(0.2, (0.2, 0)), (0.5, (0, 0))])
    result = imported(tmp_path, records + drive, task=task)
    assert result["topics"]["depth.info"] == "/device_0/sensor_0/Depth_0/info/camera_info"
    (step,) = steps(tmp_path)
    assert step.label == "forward" and colour(step.snapshot["colour"].message).shape == (
        480,
        640,
        3,
    )
    assert 0.5 < np.nanmedian(depth(step.snapshot["depth"].message)) < 5
