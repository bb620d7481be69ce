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
from support.plain_bags import START, frames, joy, sensed, tf, twist, write_bag, write_ros2_bag
from support.scenes import MAST, terrain_snapshot
from support.shared import ROOT, shared_file
from understudy.config import load_settings
from understudy.datasets.folder import discard, find_episodes, training_episodes
from understudy.importing.bags import find_recordings
from understudy.importing.cutting import TICK, cut
from understudy.messages import CompressedImage, header, noetic
from understudy.perception.decode import colour, depth
from understudy.perception.geometry import transform_matrix
from understudy.sim import sensors
from understudy.state import Pose2D
from understudy.tasks.stepfield.features import TerrainEncoder
from understudy.workflows.report.viewer import Viewer

CORRIDOR = ROOT / "examples" / "corridor.yaml"
STEPFIELD = load_settings("stepfield")
DRIVE = [(1.05, (0.3, 0)), (1.95, (0.2, 0.6)), (2.55, (0, 0)), (4.05, (0.2, -0.6)), (4.35, (0, 0))]
DRIVEN = [
    (10, "forward"),
    (13, "forward"),
    (16, "forward"),
    (19, "left"),
    (22, "left"),
    (40, "right"),
]
"""Each step's frame and action."""


def commands(drive=DRIVE, topic="/teleop/cmd", start=START):
    return [(start + at, topic, twist(*speeds)) for at, speeds in drive]


def run(folder, *bags_and_options, task=CORRIDOR):
    ran = understudy("import", *bags_and_options, "--task", task, "--out", folder / "out", "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)["recordings"][0]


def imported(folder, records, *options, task=CORRIDOR):
    return run(folder, write_bag(folder / "drive.bag", records), *options, task=task)


def refusal(folder, records, *options, task=CORRIDOR):
    bag = write_bag(folder / "bad.bag", records) if records else folder / "bad.bag"
    ran = understudy("import", bag, *options, "--task", task, "--out", folder / "none")
    assert ran.code == 1 and not list(folder.glob("none/*"))
    assert "bad.bag" in ran.err.splitlines()[-1]
    return ran.err.splitlines()[-1]


def steps(folder):
    return [step for episode in find_episodes([folder / "out"]) for step in episode.steps()]


def labelled(folder, stream="camera"):
    return [
        (colour(s.snapshot[stream].message)[0, 0, 0], s.label) for s in steps(folder) if s.label
    ]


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


@pytest.mark.parametrize("clock", [-3600.0, 0.4, -START + 50])
def test_twist_is_related_to_the_cameras_clock(tmp_path, clock):
    imported(tmp_path, [*frames(6, clock=clock), *commands()])
    assert labelled(tmp_path) == DRIVEN


def test_stamps_and_not_arrivals_order_frames_and_commands(tmp_path):
    stamped = noetic.geometry_msgs__msg__TwistStamped
    late = [(at + 0.3, topic, stamped(header(at, ""), each)) for at, topic, each in commands()]
    imported(tmp_path, [*frames(6, latency=0.7), *late])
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
    x = y = 0.0
    yaw, records = 3.0, []
    for at in np.arange(0.01, 6, 0.02):
        pose = Pose2D(x, y, math.remainder(yaw, math.tau))
        records.append((START + at, "/odo", sensors.odometry(header(START + at, ""), "", pose)))
        v, w = [(0, 0), *(speeds for began, speeds in DRIVE if began <= at + 1e-6)][-1]
        x, y, yaw = x + v * math.cos(yaw) / 50, y + v * math.sin(yaw) / 50, yaw + w / 50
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
    assert result["notes"] == ["Messages on /front/image that repeat a stamp, and were ignored: 1"]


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
    moves, _ = cut(np.arange(len(shaky)) * TICK, shaky, STEPFIELD)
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
    result = run(tmp_path, tmp_path, task="stepfield")
    assert [step.label for step in steps(tmp_path)] == ["forward", "forward", ""]
    features = [
        TerrainEncoder(STEPFIELD).update(s) for s in (snapshot, steps(tmp_path)[0].snapshot)
    ]
    assert features[1].values[:3] == pytest.approx(features[0].values[:3], abs=1e-5)
    assert type(steps(tmp_path)[0].snapshot["range"].info) is type(snapshot["range"].info)
    assert result["notes"][0] == "No colour stream: the bag has no colour topic for it"


def test_episodes_that_lack_a_stream_can_be_inspected_and_trained_on(tmp_path):
    imported(tmp_path, terrain_records()[1], task="stepfield")
    out = tmp_path / "out"
    assert understudy("inspect", out).code == 0
    assert understudy("export", out, "--out", tmp_path / "steps.csv").code == 0
    assert understudy("train", out, "--model", "tree", "--out", tmp_path / "tree.json").code == 0
    ran = understudy("export", out, "--out", tmp_path / "set", "--format", "lerobot")
    assert ran.code == 0 and "Left out the colour stream" in ran.err
    columns = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]
    assert columns["observation.state"]["names"] == ["roll", "pitch"]
    shown = Viewer(None).episode(find_episodes([out])[0])["steps"][0]
    assert (len(shown["pictures"]), len(shown["features"]), shown["events"]) == (1, 34, [])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"placed": ()}, "no tf to place 'optical'; give the stream a `mount`"),
        ({"topics": ("range",)}, "the imu stream is needed, but the bag has no imu topic"),
    ],
)
def test_what_the_task_needs_and_the_bag_lacks_is_named(tmp_path, changes, cause):
    assert cause in refusal(tmp_path, terrain_records(**changes)[1], task="stepfield")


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
    imported(tmp_path, records, "--outcome", "failure", task="pick")
    assert labelled(tmp_path, "colour") == [(2, "forward"), (10, "grasp")]
    assert depth(steps(tmp_path)[0].snapshot["depth"].message)[0, 0] == 1.5
    assert find_episodes([tmp_path / "out"])[0].result.outcome == "failure"


def test_a_choice_of_topics_is_listed_with_the_option_that_settles_it(tmp_path):
    records = [*frames(6), *frames(6, "/rear/image"), *commands(), *commands([(0, (0, 0))], "/nav")]
    cause = "could be /front/image or /rear/image; choose with --topic camera=/front/image"
    assert cause in refusal(tmp_path, records)
    assert "Did you mean '/front/image'?" in refusal(
        tmp_path, None, "--topic", "camera=/font/image"
    )
    camera = ("--topic", "camera=/front/image")
    assert "could be /nav or /teleop/cmd" in refusal(tmp_path, None, *camera)
    assert "standing still" in refusal(tmp_path, None, *camera, "--topic", "commands=/nav")
    run(tmp_path, tmp_path / "bad.bag", *camera, "--topic", "commands=teleop/cmd")
    assert labelled(tmp_path) == DRIVEN


def test_an_unreadable_frame_costs_only_its_step(tmp_path):
    seen = list(frames(6))
    seen[13] = (*seen[13][:2], replace(seen[13][2], data=np.zeros(3, np.uint8)))
    result = imported(tmp_path, [*seen, *commands()])
    assert labelled(tmp_path) == DRIVEN[:1] + DRIVEN[2:]
    assert result["notes"][0].startswith("Unreadable steps left out: 1 (/front/image")
    strange = [(at, topic, replace(image, encoding="nv21")) for at, topic, image in seen]
    assert "unknown colour encoding 'nv21'" in refusal(tmp_path, [*strange, *commands()])


def test_other_files_are_refused_in_one_line(tmp_path):
    whole = write_bag(tmp_path / "whole.bag", [*frames(6), *commands()]).read_bytes()
    for content in (b"", b"\xff\xd8 a photo\n", whole[: len(whole) // 2]):
        (tmp_path / "bad.bag").write_bytes(content)
        assert "not a readable bag" in refusal(tmp_path, None)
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
