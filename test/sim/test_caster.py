import hashlib
import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId, Termination, stamp_of
from understudy.perception.attitude import roll_pitch
from understudy.perception.decode import colour, depth
from understudy.sim.mujoco.perturbation import CASTER, NOMINAL, Perturbation
from understudy.state import Command, Pose2D
from understudy.tasks.stepfield.sim.fields import LEVELS, POST, random_course
from understudy.tasks.stepfield.sim.footing import FIRM, random_footing
from understudy.tasks.stepfield.sim.referee import PATIENCE
from understudy.tasks.stepfield.sim.world import CasterWorld
from understudy.tasks.stepfield.terrain import level_points, terrain_features

SETTINGS = load_settings("stepfield")
BARE = np.zeros((22, 11))


@pytest.fixture(scope="module")
def world():
    world = CasterWorld(SETTINGS)
    yield world
    world.close()


def place(world, heights, x=-0.85, y=0.0, yaw=0.0, footing=FIRM):
    world.reset(0)
    world.chassis.lay(heights, footing)
    world.chassis.place(Pose2D(x, y, yaw))
    world.advance(Command(), 0.4)


def observe(world):
    return Snapshot(StepId(), 0, {name: world.read(name) for name in SETTINGS.robot.streams})


def step(world, linear=0.15, angular=0.0):
    world.advance(Command(linear, angular), 1.0)
    world.advance(Command(), 0.3)
    return world.judge()


def drive_until_ruled(world):
    return next(ruling for _ in range(100) if (ruling := step(world)) != Termination())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**33), st.sampled_from(list(LEVELS)))
def test_courses_keep_to_the_stepfield_rules(seed, level):
    units = random_course(np.random.default_rng(seed), LEVELS[level]) / POST
    assert units.shape == (22, 11)
    assert set(units.round(6).ravel()) <= {0.5, 1, 2, 3, 4}
    from_the_floor = np.pad(units, ((1, 1), (0, 0)))
    assert max(abs(np.diff(from_the_floor, axis=axis)).max() for axis in (0, 1)) <= 2 + 1e-9


def test_the_standard_level_never_changes():
    courses = [random_course(np.random.default_rng(seed), LEVELS["standard"]) for seed in range(20)]
    millimetres = np.round(np.array(courses) * 1000).astype("<i4")
    assert hashlib.sha256(millimetres.tobytes()).hexdigest()[:12] == "1f4108de40e4"
    assert (LEVELS["standard"].looseness, LEVELS["standard"].wall_friction) == (0.36, 0.7)


def test_the_paper_course_never_changes():
    level, parts = LEVELS["paper"], []
    for random in map(np.random.default_rng, range(20)):
        footing = random_footing(random, (22, 11), level)
        parts += [random_course(random, level), footing.grip, footing.looseness]
    thousandths = np.round(np.array(parts) * 1000).astype("<i4")
    assert hashlib.sha256(thousandths.tobytes()).hexdigest()[:12] == "d7b6c0db994e"
    assert level.wall_friction == 1.2


@pytest.mark.parametrize("side", [1, -1])
def test_the_robot_veers_towards_loose_posts_and_not_on_firm_ones(world, side):
    loose = replace(FIRM, looseness=BARE + 0.5 * (side * np.arange(-5, 6) > 0))
    turned = []
    for footing in (FIRM, loose):
        place(world, BARE + 0.045, x=0.5, footing=footing)
        step(world), step(world)
        turned.append(side * world.chassis.pose.yaw)
    assert abs(turned[0]) < 0.01 and turned[1] > 0.15


def test_rubber_climbs_a_wall_of_the_paper_course_and_slides_along_a_smooth_one(world):
    rulings = []
    for friction in (LEVELS["paper"].wall_friction, 0.3):
        footing = replace(FIRM, wall_friction=friction)
        place(world, BARE + 0.045, x=0.5, y=0.05, yaw=0.5, footing=footing)
        assert not world.chassis.at_wall
        rulings.append((drive_until_ruled(world), world.chassis.at_wall))
    assert rulings[0] == (Termination(intervention="tipping"), True)
    assert rulings[1][0] == Termination("success")


def test_varied_robots_lie_on_both_sides_of_the_nominal_one_and_short_of_the_perturbed():
    random = np.random.default_rng(0)
    drawn = np.array([astuple(Perturbation.random(random, CASTER)) for _ in range(200)])
    reach = np.subtract(astuple(CASTER), astuple(NOMINAL))
    shares = (drawn - astuple(NOMINAL))[:, reach != 0] / reach[reach != 0]
    assert abs(shares).max() < 0.8
    assert (shares.min(axis=0) < -0.6).all() and (shares.max(axis=0) > 0.6).all()


def test_a_varied_episode_leaves_no_trace_on_the_next(world):
    def run(varied):
        world.varied = varied
        world.reset(3)
        world.advance(Command(0.15), 6.0)
        return world.chassis.pose, world.chassis.model.body_mass.sum()

    before, varied, after = run(False), run(True), run(False)
    assert before == after
    assert varied[1] != pytest.approx(39) and varied[0].x > -0.3


def test_the_robot_has_the_published_mass_and_size(world):
    place(world, BARE)
    model, data = world.chassis.model, world.chassis.data
    wheels = [geom for geom in range(model.ngeom) if "_wheel_" in model.geom(geom).name]
    centres, reach = data.geom_xpos[wheels], model.geom_size[wheels[0]][[0, 1, 0]]
    assert np.ptp(centres, axis=0) + 2 * reach == pytest.approx([0.74, 0.47, 0.29], abs=0.005)
    assert model.body_mass.sum() == pytest.approx(39)


@pytest.mark.parametrize("name", SETTINGS.task.actions)
def test_each_action_does_on_the_floor_roughly_what_it_says(world, name):
    action = SETTINGS.task.actions[name]
    place(world, BARE, x=0)
    step(world, action.linear, action.angular)
    assert world.chassis.pose.x == pytest.approx(action.linear, abs=0.02)
    assert world.chassis.pose.yaw == pytest.approx(action.angular, abs=0.08)


def test_a_run_depends_on_its_seed_alone_and_not_on_the_clock_or_who_looks(world):
    def run(seed, looking):
        world.reset(seed)
        for tick in range(250):
            world.advance(Command(0.15, 0.05), 0.02)
            if looking and tick % 100 == 0:
                observe(world), world.state(), world.picture(64, 48)
        frame = world.read("range").message.data.tobytes()
        return world.chassis.pose, world.state().pose, world.state().roll, frame

    first, began = run(5, looking=False), world.state().time
    assert run(6, looking=False)[0] != first[0]
    assert run(5, looking=True) == first
    assert world.state().time > began


def test_the_range_imager_covers_the_window_and_the_mask_removes_the_robot(world):
    place(world, BARE)
    snapshot = observe(world)
    features = terrain_features(snapshot, SETTINGS)
    assert min(features.coverage) > 0.95
    assert features.values[:3] == pytest.approx((0, 0, 0), abs=0.02)
    _, y, z = np.moveaxis(level_points(snapshot, SETTINGS), -1, 0)
    assert abs(z[abs(y) < 0.45]).max() < 0.05
    depths = depth(snapshot["range"].message)
    assert np.nanmax(depths[-20:, 70:90]) < 0.85
    assert 0.005 < np.isnan(depths).mean() < 0.05


def test_a_table_is_a_map_with_the_start_at_the_bottom(tmp_path):
    table = tmp_path / "field.csv"
    table.write_text("0,0,0,0,0,0,0,0,0\n" * 3 + "0,18,0,0,0,0,0,0,0\n")
    world = CasterWorld(
        load_settings("stepfield", changes={"task": {"course": {"field": str(table)}}})
    )
    world.chassis.place(Pose2D(-0.6, 0, 0))
    world.advance(Command(), 0.02)
    points = level_points(observe(world), SETTINGS)
    world.close()
    top = points[(abs(points[..., 2] - 0.18) < 0.02) & (abs(points[..., 1]) < 0.36)]
    assert np.median(top, axis=0) == pytest.approx([0.645, 0.27, 0.18], abs=0.02)


def test_frames_are_stamped_now_and_never_repeat(world):
    place(world, BARE)
    first = observe(world)
    assert [reading.message.header.frame_id for reading in first.readings.values()] == [
        "range_optical_frame", "colour_optical_frame", "imu_link", "odom",
    ]  # fmt: skip
    assert stamp_of(first["colour"].message) == pytest.approx(world.state().time)
    world.advance(Command(), 0.02)
    assert not np.array_equal(colour(first["colour"].message), colour(world.read("colour").message))
    with pytest.raises(UnderstudyError, match="unknown stream 'lidar'"):
        world.read("lidar")


def test_the_accelerometer_gives_the_true_tilt_at_rest(world):
    place(world, np.add.outer(0.02 * np.arange(22), 0.006 * np.arange(11)), x=1.0)
    roll, pitch = world.chassis.tilt
    assert roll > 0.03 and pitch < -0.15
    assert roll_pitch(world.read("imu")) == pytest.approx((roll, pitch), abs=0.02)
    assert (world.state().roll, world.state().pitch) == pytest.approx((roll, pitch), abs=0.02)


def test_crossing_succeeds_once_the_tail_clears_the_last_row(world):
    place(world, BARE + 0.045)
    assert drive_until_ruled(world) == Termination("success")
    assert 0.37 < world.chassis.pose.x - 22 * POST < 0.37 + 0.16


def test_a_grounded_belly_fools_odometry_and_needs_an_intervention(world):
    heights = BARE.copy()
    heights[:8, 4:6] = 0.18
    place(world, heights, x=0.4, y=-POST / 2)
    assert drive_until_ruled(world) == Termination(intervention="stuck")
    assert world.chassis.pose.x == pytest.approx(0.4, abs=0.05)
    assert math.hypot(*world.state().pose[:2]) > 0.14 * PATIENCE
    world.intervene()
    assert 0.4 < world.chassis.pose.x < 1.1
    assert drive_until_ruled(world) == Termination("success")


def test_standing_still_is_stuck_after_the_same_patience_every_time(world):
    world.reset(0)
    for _ in range(2):
        before = world.chassis.pose
        assert [world.judge().intervention for _ in range(PATIENCE + 1)] == [""] * PATIENCE + [
            "stuck"
        ]
        world.intervene()
        assert math.dist(before[:2], world.chassis.pose[:2]) == pytest.approx(POST, abs=0.01)


def test_climbing_too_high_a_step_is_tipping(world):
    place(world, BARE + 0.27, x=-0.45)
    assert drive_until_ruled(world) == Termination(intervention="tipping")
    world.intervene()
    assert world.judge() == Termination()


@pytest.mark.parametrize("seed", range(5))
def test_a_difficult_run_starts_upright_and_askew_on_the_field(world, seed):
    world.reset(seed, difficult=True)
    x, y, yaw = world.chassis.pose
    assert -0.1 < x < world.chassis.length and abs(y) < 0.3 and abs(yaw) > 0.1
    assert world.judge() == Termination()


def test_the_picture_comes_in_any_size_and_follows_the_course(world):
    world.reset(1)
    first = world.picture(700, 500)
    world.reset(2)
    assert first.shape == (500, 700, 3)
    assert (first != world.picture(700, 500)).any(axis=-1).mean() > 0.05
