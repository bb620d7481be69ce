import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.data_commands import understudy
from support.episodes import make_step, write_episode
from support.plain_bags import START, sensed, tf, write_bag
from support.scenes import MAST, terrain_snapshot
from support.shared import ROOT, shared_file
from understudy.calibration.floor import floor_pose, imu_pose
from understudy.calibration.measure import calibrate
from understudy.calibration.objects import inside
from understudy.calibration.overlay import BODY, FLOOR, WINDOW
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.importing.bags import find_recordings
from understudy.messages import Reading, Snapshot, StepId
from understudy.perception.attitude import roll_pitch
from understudy.perception.decode import colour
from understudy.perception.geometry import mount_matrix, rotation_matrix
from understudy.perception.points import points
from understudy.sim.registry import world_for
from understudy.state import Command, Pose2D
from understudy.tasks.pick.block import find_block
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder

STEPFIELD = load_settings("stepfield")


def knocked(pose, roll, pitch, lift=0.0):
    moved = pose.copy()
    moved[:3, :3] = rotation_matrix(roll, pitch) @ pose[:3, :3]
    moved[2, 3] += lift
    return moved


def observe(world, streams, count=8):
    found = []
    for step in range(count):
        world.advance(Command(), 0.1)
        readings = {name: world.read(name) for name in streams}
        found.append(Snapshot(StepId("run", step), step, readings, "forward"))
    return found


def placed(snapshot, **poses):
    moved = {name: replace(snapshot[name], pose=pose) for name, pose in poses.items()}
    return replace(snapshot, readings={**snapshot.readings, **moved})


def plain_bag(path, snapshots):
    records = []
    for number, snapshot in enumerate(snapshots):
        for name, reading in snapshot.readings.items():
            records += sensed(f"/my/{name}", reading, START + number / 5)
            frame = reading.message.header.frame_id
            records.append((START, "/tf_static", tf(0, "base_link", frame, reading.pose)))
    return write_bag(path, records)


def run(folder, bag, task, *options):
    out = folder / "results" / "étalonné.yaml"
    ran = understudy("calibrate", bag, "--task", task, "--out", out, "--json", *options)
    assert ran.code == 0, ran.err
    return load_settings(str(out)), json.loads(ran.out)


def features(settings, snapshot):
    return dict(zip(FEATURE_NAMES, TerrainEncoder(settings).update(snapshot).values))


@pytest.fixture(scope="module")
def crooked():
    """A CASTER whose camera has sunk 6 cm and turned 7°, and whose IMU is 5° askew.

    Returns snapshots of bare floor and of posts, with their true poses, and the poses on paper.
    """
    world = world_for(STEPFIELD)
    paper = {name: world.read(name).pose for name in ("range", "imu")}
    camera = world.chassis.model.camera("range")
    camera.pos[2] -= 0.06
    camera.quat[:] = (turned := camera.quat + np.array([0, 0.03, -0.05, 0])) / np.linalg.norm(
        turned
    )
    world.chassis.lay(np.zeros((22, 11)))
    floor = observe(world, ("range", "imu", "odometry"))
    world.reset(3)
    world.advance(Command(0.15), 3.0)
    (posts,) = observe(world, ("range", "imu"), 1)
    world.close()
    paper["imu"] = knocked(paper["imu"], -0.05, -0.07)
    return floor, posts, paper


def test_a_crooked_camera_and_imu_give_the_right_features_once_calibrated(tmp_path, crooked):
    floor, posts, paper = crooked
    task = tmp_path / "my task.yaml"
    task.write_text("extends: stepfield\nrobot: {body: []}\n")
    bag = plain_bag(tmp_path / "standing.bag", [placed(snapshot, **paper) for snapshot in floor])
    fitted, result = run(tmp_path, bag, task)
    poses = {name: mount_matrix(fitted.robot.streams[name].mount) for name in paper}

    truth = features(STEPFIELD, posts)
    before, after = (
        features(STEPFIELD, placed(posts, **paper)),
        features(fitted, placed(posts, **poses)),
    )
    plane = ("slope_forward", "slope_left", "offset", "roll", "pitch")
    heights = [name for name in FEATURE_NAMES if name.endswith("height")]
    assert max(abs(truth[name]) for name in heights) > 0.05
    assert min(abs(before[name] - truth[name]) for name in plane) > 0.025
    assert max(abs(after[name] - truth[name]) for name in (*plane, *heights)) < 0.01

    xyz = points(floor[0]["range"])
    body = inside(xyz, STEPFIELD.robot.body) & (xyz[..., 2] > 0.05)
    assert body.sum() > 1000 and inside(xyz, fitted.robot.body)[body].all()
    assert all(box.x[1] < 0.42 and max(map(abs, box.y)) < 0.28 for box in fitted.robot.body)

    encoder = TerrainEncoder(fitted)
    changes, stuck = np.array([encoder.update(snapshot).values[-2:] for snapshot in floor]).T
    assert stuck[-1] == len(floor) - 1 and fitted.task.terrain.stuck_threshold < 2.5 * changes.max()

    picture = cv2.imdecode(np.fromfile(result["picture"], np.uint8), cv2.IMREAD_COLOR)[
        :420, :, ::-1
    ]
    assert all((picture == shade).all(axis=-1).mean() > 0.005 for shade in (FLOOR, WINDOW, BODY))


def test_an_episode_is_used_until_the_robot_moves(tmp_path, crooked):
    floor, posts, paper = crooked
    steps = [make_step(placed(snapshot, **paper)) for snapshot in (floor[0], posts, floor[1])]
    fitted, result = run(
        tmp_path, write_episode(tmp_path, steps=steps), "stepfield", "--robot", "caster"
    )
    assert result["findings"]["frames"].startswith("1 of 3")
    assert fitted.robot.streams["range"].mount.xyz[2] == pytest.approx(0.94, abs=0.005)
    assert fitted.task == STEPFIELD.task and fitted.robot.body == STEPFIELD.robot.body


def test_nothing_is_overwritten_unasked_nor_ever_the_task_itself(tmp_path, crooked):
    bag, out = plain_bag(tmp_path / "standing.bag", crooked[0]), tmp_path / "fitted.yaml"
    (tmp_path / "fitted.png").write_text("mine")

    def attempt(task, *options):
        return understudy("calibrate", bag, "--task", task, "--out", out, *options)

    assert "fitted.png already exists" in attempt("stepfield").err and not out.exists()
    assert attempt("stepfield", "--overwrite").code == 0
    (tmp_path / "later.yaml").write_text("extends: fitted.yaml\n")
    assert "is what the calibration extends" in attempt(tmp_path / "later.yaml", "--overwrite").err
    assert "nothing to calibrate" in attempt(ROOT / "examples" / "corridor.yaml").err


@pytest.mark.parametrize(("rgb", "hue"), [((0.1, 0.2, 0.9), 232), ((0.9, 0.05, 0.08), 358)])
def test_a_blocks_colour_is_learned_and_then_found_elsewhere(tmp_path, rgb, hue):
    world = world_for(load_settings("pick"))
    world.model.geom_rgba[world.model.body("block").geomadr, :3] = rgb
    world.place(Pose2D(0, 0, 0), Pose2D(0.55, 0.05, 0.3))
    seen = observe(world, ("colour", "depth"), 4)
    world.place(Pose2D(0, 0, 2), Pose2D(0.8 * math.cos(2), 0.8 * math.sin(2), 0))
    (later,) = observe(world, ("colour", "depth"), 1)
    world.close()

    fitted, result = run(tmp_path, plain_bag(tmp_path / "block.bag", seen), "pick")
    block = fitted.task.pick.block
    assert abs(math.remainder(block.hue - hue, 360)) < 5, result
    sighting = find_block(colour(later["colour"].message), points(later["depth"]), block)
    assert (sighting.x, sighting.y) == pytest.approx((0.8, 0), abs=0.03)
    assert fitted.robot.streams["depth"].mount is None, "the head moves"


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.floats(-0.4, 0.4))
def test_any_rough_mount_is_put_right_despite_a_box_on_the_floor(roll, pitch, lift):
    snapshot = terrain_snapshot(STEPFIELD, lambda x, y: 0.2 * ((x > 0.9) & (y > 0)))
    rough = knocked(MAST, roll, pitch, lift)
    pose = floor_pose(points(replace(snapshot["range"], pose=rough)), rough)
    assert pose[2] == pytest.approx(MAST[2], abs=0.002)

    imu = replace(snapshot["imu"], pose=knocked(np.eye(4), roll, pitch))
    zeroed = replace(imu, pose=imu_pose(*roll_pitch(imu), imu.pose))
    assert roll_pitch(zeroed) == pytest.approx((0, 0), abs=1e-9)


def test_a_plane_that_cannot_be_the_floor_is_refused():
    snapshot = placed(terrain_snapshot(STEPFIELD), range=knocked(MAST, 0, -1.2))
    with pytest.raises(UnderstudyError, match="no floor fills"):
        calibrate(STEPFIELD, [snapshot])


def test_a_real_imu_upside_down_needs_a_rough_mount_and_is_then_zeroed():
    (recording,) = find_recordings([shared_file("bags/phidgets_imu_upside_down.bag")])
    messages = [record.decode() for record in recording.records({"/imu/data_raw"})]
    lowest = min(messages, key=lambda message: message.linear_acceleration.z)
    with pytest.raises(UnderstudyError, match="rough `mount`"):
        imu_pose(*roll_pitch(Reading(lowest)), np.eye(4))
    rough = knocked(np.eye(4), math.pi, 0)
    pose = imu_pose(*roll_pitch(Reading(lowest, rough)), rough)
    assert roll_pitch(Reading(lowest, pose)) == pytest.approx((0, 0), abs=1e-9)


def test_a_real_d435_that_faces_a_wall_finds_no_floor(tmp_path):
    bag, task = shared_file("bags/single_depth_color_640x480.bag"), tmp_path / "task.yaml"
    level = "{mount: {xyz: [0, 0, 1], rpy: [-1.571, 0, -1.571]}}"
    task.write_text(f"extends: pick\nrobot: {{streams: {{colour: {level}, depth: {level}}}}}\n")
    ran = understudy("calibrate", bag, "--task", task, "--out", tmp_path / "out.yaml")
    assert "no floor fills" in ran.err and not (tmp_path / "out.yaml").exists()


def test_depth_in_another_unit_is_refused_by_calibration_and_gives_no_features():
    true = terrain_snapshot(STEPFIELD)
    image = true["range"].message
    quarters = replace(image, data=(image.data.view("<u2") * 4).view("u1"))
    wrong = replace(
        true, readings={**true.readings, "range": replace(true["range"], message=quarters)}
    )
    with pytest.raises(UnderstudyError, match="depth is in millimetres"):
        calibrate(STEPFIELD, [wrong])
    far = load_settings("stepfield", changes={"task": {"terrain": {"window": {"x": [1, 3]}}}})
    assert "below the robot" in far.blocked_ahead(wrong)


def test_an_imu_that_reads_upside_down_gives_no_features():
    true = terrain_snapshot(STEPFIELD)
    flipped = replace(true["imu"], pose=true["imu"].pose @ np.diag([1, -1, -1, 1]))
    wrong = replace(true, readings={**true.readings, "imu": flipped})
    assert "upside down" in STEPFIELD.blocked_ahead(wrong)
