"""Donkeycar's tubs."""

import json
import tarfile

import pytest

from support.data_commands import understudy
from support.fuzz import fuzz
from support.importing import CORRIDOR, run, steps
from support.shared import shared_file
from support.tubs import angle, jpeg, record, write_tub
from understudy.actions import action_space
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.errors import UnderstudyError
from understudy.importing.bags import find_recordings


def frames_and_labels(folder):
    return [(bytes(step.snapshot["camera"].message.data), step.label) for step in steps(folder)]


def expected(indexes):
    return [(jpeg(index), (0.5, -angle(index))) for index in indexes]


def test_each_picture_is_kept_whole_with_its_own_command_and_left_is_positive(tmp_path):
    records = [record(index, late_ms=-48 * (index == 7)) for index in range(40)]
    run(tmp_path, write_tub(tmp_path / "tub", records), task=None)
    assert frames_and_labels(tmp_path) == expected(range(40))


def test_a_tubs_task_drives_nothing_until_it_has_scales(tmp_path):
    tub = write_tub(tmp_path / "tub", [record(index) for index in range(40)])
    run(tmp_path, tub, task=None)
    file = tmp_path / "out" / "task.yaml"
    space = action_space(load_settings(str(file)))
    assert (space.name, space.options.rate, space.options.mirror) == ("ackermann", 20, False)
    with pytest.raises(UnderstudyError, match="scale"):
        space.check_drivable()
    file.write_text(edited := file.read_text().replace("# scale:", "scale: 0.4"))
    action_space(load_settings(str(file))).check_drivable()
    assert run(tmp_path, tub, task=None)["steps"] == 0 and file.read_text() == edited
    ran = understudy("import", tub, "--task", CORRIDOR, "--out", tmp_path / "named")
    assert ran.code == 1 and "no units" in ran.err


def test_deleted_stale_autopilot_and_damaged_records_are_no_labels(tmp_path):
    stale = [record(index, -(10**8), **{"user/angle": 1.0}) for index in range(10, 60)]
    records = [record(index) for index in range(40)]
    records[20]["user/mode"], records[21]["user/mode"] = "local", "local_angle"
    del records[25]["user/throttle"]
    tub = write_tub(tmp_path / "tub", [*records[:10], *stale, *records[10:]], deleted=[3, 4])
    (tub / "images" / records[30]["cam/image_array"]).unlink()
    (tub / "images" / records[31]["cam/image_array"]).write_bytes(jpeg(31)[:-20])
    catalog = tub / "catalog_0.catalog"
    catalog.write_text(catalog.read_text().replace(json.dumps(records[10]), "\0" * 50))
    (tub / "catalog_1.catalog").write_text(json.dumps(record(5, 10**6)))
    notes = run(tmp_path, tub, task=None)["notes"]
    kept = sorted(set(range(40)) - {3, 4, 10, 20, 21, 25, 30, 31})
    assert frames_and_labels(tmp_path) == expected(kept)
    assert "50 left over" in notes[0] and "2 deleted" in notes[0] and "2 driven by" in notes[0]


@pytest.mark.parametrize("leap_ms", [800, 3_600_000, -3_600_000])
def test_a_break_in_time_ends_an_episode(tmp_path, leap_ms):
    records = [record(index, leap_ms * (index >= 25)) for index in range(40)]
    run(tmp_path, write_tub(tmp_path / "tub", records), task=None)
    assert [episode.length for episode in find_episodes([tmp_path / "out"])] == [25, 15]
    assert frames_and_labels(tmp_path) == expected(range(40))


def test_a_tub_that_has_grown_adds_only_its_new_session(tmp_path):
    records = [record(index) for index in range(40)]
    run(tmp_path, write_tub(tmp_path / "tub", records), task=None)
    records += [record(index, 10**6, _session_id="23-11-14_1") for index in range(40, 60)]
    tub = write_tub(tmp_path / "tub", records)
    run(tmp_path, tub, task=None)
    assert frames_and_labels(tmp_path) == expected(range(60))
    ran = understudy("import", write_tub(tub, records, deleted=[5]), "--out", tmp_path / "out")
    assert ran.code == 1 and "already imported" in ran.err and len(steps(tmp_path)) == 60


def test_tubs_that_cannot_be_used_say_why(tmp_path):
    def cause(tub):
        ran = understudy("import", tub, "--out", tmp_path / "out")
        assert ran.code == 1 and not list(tmp_path.glob("out/*"))
        return ran.err

    tub = write_tub(tmp_path / "tub", [record(n, **{"user/mode": "local"}) for n in range(9)])
    assert "9 driven by the autopilot" in cause(tub)
    (tub / "catalog_0.catalog").write_text("")
    assert "9 missing from their catalog" in cause(tub)
    (tub / "catalog_0.catalog").rename(tub / "catalog_1.catalog")
    assert "'catalog_0.catalog', which is missing" in cause(tub)
    (tub / "manifest.json").unlink()
    assert "no manifest.json" in cause(tub)
    (tub / "meta.json").write_text("{}")
    assert "convert_to_tub_v2.py" in cause(tub)


@pytest.mark.parametrize("name", ["manifest.json", "catalog_0.catalog"])
def test_a_damaged_tub_is_read_or_refused(tmp_path, name):
    tub = write_tub(tmp_path / "tub", [record(index) for index in range(8)], deleted=[2])

    def check(data):
        (tub / name).write_bytes(data)
        for recording in find_recordings([tub]):
            for each in recording.records(recording.types):
                each.decode()

    fuzz(check, [(tub / name).read_bytes()])


def test_a_real_tub_gives_all_of_its_valid_records(tmp_path):
    with tarfile.open(shared_file("driving/reversed.tar.xz")) as archive:
        archive.extractall(tmp_path / "tub")
    result = run(tmp_path, tmp_path / "tub", task=None)
    assert (result["steps"], len(result["episodes"])) == (1596, 2)
