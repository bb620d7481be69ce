"""Scans as real drivers send them, and what a model is given of them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from support import lidar
from support.importing import CORRIDOR
from understudy.config import load_settings
from understudy.encoders import encoder_for
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Snapshot, StepId
from understudy.perception import laser
from understudy.sensors import Sensor
from understudy.sensors.picture import AMBER, HEIGHT
from understudy.sensors.plan_view import SCALE
from understudy.training.novelty import fit_clearances

SETTINGS = load_settings(str(CORRIDOR), "jackal", {"task": {"views": None}})
POST = [1.5 + 1j]
MOUNTS = {
    "upright": lidar.mount(),
    "backwards": lidar.mount((-0.1, 0, 0.5), (0, 0, math.pi)),
    "upside down": lidar.mount((0.2, 0, 0.1), (math.pi, 0, 0)),
    "askew": lidar.mount((0.1, -0.1, 0.1), (math.pi, 0, 2)),
}


def encoded(reading, settings=SETTINGS):
    encoder = encoder_for(settings.inputs["scan"], settings)
    return encoder.encode(Snapshot(StepId(), 1, {"scan": reading}))


def changed(**fields):
    return Reading(replace(lidar.scan(POST).message, **fields))


def test_ranges_follow_rep_117_whatever_the_driver_sends():
    sent = np.array([1, 0, 0.01, -1, np.nan, 9, np.inf, -np.inf], np.float32)
    beams = laser.beams(changed(ranges=sent))
    np.testing.assert_equal(beams.ranges, [1, *[np.nan] * 4, np.inf, np.inf, -np.inf])
    assert beams.no_return.tolist() == [False, *[True] * 6, False]
    assert np.hypot(*beams.points[:, :2].T) == pytest.approx([1, beams.range_min])


def test_zero_is_no_return_even_where_range_min_is_zero():
    assert not laser.beams(changed(ranges=np.zeros(9, np.float32), range_min=0)).returned.any()


@pytest.mark.parametrize("driver", lidar.DRIVERS)
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_post_is_in_the_same_place_for_any_driver_and_mount(driver, mount):
    reading = lidar.scan(POST, driver=driver, pose=MOUNTS[mount])
    places = laser.beams(reading).points[:, :2] @ [1, 1j]
    assert abs(places - POST[0]) == pytest.approx(lidar.POST, abs=1e-3)
    seen, usual = encoded(reading), encoded(lidar.scan(POST))
    sectors = np.flatnonzero(seen)
    assert (np.diff(sectors) == 1).all() and (abs(seen - usual) > 0.1).sum() <= 3
    assert 5 / math.exp(seen.max()) == pytest.approx(abs(POST[0]) - lidar.POST, abs=0.02)


def test_the_mirror_of_a_scan_is_the_scan_of_the_mirrored_room():
    encoder = encoder_for(SETTINGS.inputs["scan"], SETTINGS)
    for seed in range(10):
        posts = lidar.scatter(np.random.default_rng(seed))
        own, other = (encoded(lidar.scan(each, driver="coarse")) for each in (posts, posts.conj()))
        assert np.mean(abs(encoder.mirror(own[None])[0] - other) < 0.1) > 0.85
        assert np.mean(abs(own - other) < 0.1) < 0.85


def test_the_robots_own_body_is_left_out():
    body = {"body": [{"x": [1, 2], "y": [0, 2], "z": [0, 1]}]}
    changes = {"task": {"views": None}, "robot": body}
    settings = load_settings(str(CORRIDOR), "jackal", changes)
    assert not encoded(lidar.scan(POST), settings).any()


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"ranges": np.empty(0, np.float32)}, "0 beams"),
        ({"angle_increment": 0}, "radians"),
        ({"angle_increment": 1}, "radians"),
        ({"angle_min": math.nan}, "radians"),
        ({"range_max": 0}, "range_max 0"),
    ],
)
def test_a_senseless_scan_is_refused_with_its_cause(fields, cause):
    with pytest.raises(UnderstudyError, match=cause):
        encoded(changed(**fields))


def test_equal_scans_mean_a_frozen_driver_unless_nothing_is_in_range():
    sensor = Sensor.named("scan")()
    post, nothing = lidar.scan(POST).message, lidar.scan([], driver="clockwise").message
    assert sensor.repeats(post, post) and not sensor.repeats(nothing, nothing)


def test_the_picture_has_ahead_at_the_top_and_left_on_the_left():
    picture = Sensor.named("scan")().picture(lidar.scan(POST, pose=MOUNTS["askew"]))
    row, column = np.argwhere((picture == AMBER).all(axis=2)).mean(axis=0)
    assert abs(complex(HEIGHT / 2 - row, HEIGHT / 2 - column) / SCALE - POST[0]) < lidar.POST


def test_new_rooms_are_familiar_and_a_blind_or_hemmed_in_scanner_is_not():
    def drive(seed):
        random = np.random.default_rng(seed)
        posts = lidar.scatter(random)
        return [encoded(lidar.scan(posts, at)) for _, at, _ in lidar.wander(posts, random, 12, 4)]

    scans = np.array([drive(seed) for seed in range(10)])
    novelty = fit_clearances(scans.reshape(-1, 180), np.arange(10).repeat(scans.shape[1]), 10)
    score = novelty.scorer()
    assert max(score(scan) for seed in (20, 21) for scan in drive(seed)) < novelty.threshold
    for metres in (0, 0.2):
        assert score(encoded(changed(ranges=np.full(360, metres, np.float32)))) > novelty.threshold
