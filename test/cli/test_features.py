import json
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from support.reference import plain_features
from support.shared import shared_file
from understudy.cli.main import main
from understudy.errors import UnderstudyError
from understudy.perception.scans import MAX_BYTES, read_scan

XYZ = np.random.default_rng(0).uniform([0, -1, 0], [2, 1, 0.3], (400, 3)).astype(np.float32)
ENCODINGS = [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(path, window="0 2 -1 1", *more):
        arguments = ["features", str(path), "--window", *window.split(), *more]
        monkeypatch.setattr(sys, "argv", ["understudy", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code, *capsys.readouterr())

    return run


def save(path, xyz=XYZ, encoding=Encoding.BINARY):
    # Rounded, or pypcd4 finds nothing to compress and stores the points plain.
    PointCloud.from_xyz_points(xyz.round(2) + np.float32(0.003)).save(path, encoding)
    assert f"DATA {encoding.value}\n".encode() in path.read_bytes()
    return path


def assert_one_line(result, *words):
    code, out, err = result
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert all(word in err for word in words), err


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("tilted-steps.pcd", "1 3 -1 1"),
        ("tilted-steps.pcd", "1.2 2.1 -0.2 0.7"),
        ("06.pcd", "1.4 2.6 0 1.2"),
        ("06.pcd", "1 4 -1 2"),
    ],
)
def test_real_scans_agree_with_a_plain_computation(run, name, window):
    path = shared_file(f"clouds/{name}")
    xyz = PointCloud.from_path(path).numpy(("x", "y", "z"))
    expected = plain_features(xyz, *map(float, window.split()))
    code, out, _ = run(path, window, "--json")
    assert code == 0
    assert list(json.loads(out)) == list(expected)
    assert json.loads(out) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_is_read_and_nan_is_left_out(run, tmp_path, encoding):
    xyz = np.vstack([XYZ, [[1, 0, np.nan], [np.nan] * 3]])
    _, out, _ = run(save(tmp_path / "é [red].pcd", xyz, encoding), "0 2 -1 1", "--json")
    expected = plain_features(xyz.round(2) + 0.003, 0, 2, -1, 1)
    assert json.loads(out) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("old", "new"), [(b"\n", b"\r\n"), (b"\n", b" \n"), (b" ", b"\t ")])
def test_text_is_read_whatever_its_white_space(tmp_path, old, new):
    path = save(tmp_path / "a.pcd", encoding=Encoding.ASCII)
    clean = read_scan(path)
    path.write_bytes(path.read_bytes().replace(old, new))
    np.testing.assert_array_equal(read_scan(path), clean)


def test_the_table_shows_coverage_and_unseen_cells_are_called_out(run, tmp_path):
    code, out, err = run(save(tmp_path / "a.pcd"), "0 4 -1 1")
    assert code == 0
    assert "slope_forward" in out
    assert out.split("\n")[-2].split() == ["far_right", "4.5", "4.5", "+0.0000", "0%"]
    assert "far_left, far_centre, far_right" in err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: b"", "empty"),
        (lambda good: b"ply\nformat ascii 1.0\n", "not a PCD file"),
        (lambda good: bytes(range(256)) * 9, "not a PCD file"),
        (lambda good: good[:-5], "cut short"),
        (lambda good: good[:-12], "399 points"),
        (lambda good: good.replace(b"x y z", b"x y w"), "fields x, y and z"),
        (lambda good: good.replace(b"SIZE 4 4 4", b"SIZE 4 4"), "differ in length"),
        (lambda good: good.replace(b"VERSION 0.7", b"VERSION 0.5"), "version: "),
        (lambda good: good.replace(b"POINTS 400", b"POINTS 0"), "no points"),
        (lambda good: good.replace(b"POINTS 400", b"POINTS 99999999999"), "past the limit"),
    ],
)
def test_a_bad_file_gives_one_line_with_its_name_and_the_cause(run, tmp_path, spoil, cause):
    path = save(tmp_path / "bad.pcd")
    path.write_bytes(spoil(path.read_bytes()))
    assert_one_line(run(path), "bad.pcd", cause)


def test_a_missing_or_oversized_file_gives_one_line(run, tmp_path):
    assert_one_line(run(tmp_path / "a.pcd"), "a.pcd", "no such")
    with (tmp_path / "a.pcd").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert_one_line(run(tmp_path / "a.pcd"), "a.pcd", "past the limit")


@pytest.mark.parametrize("window", ["2 0 -1 1", "0 2 1 1", "0 nan -1 1", "0 inf -1 1"])
def test_a_window_that_is_no_rectangle_is_refused(run, tmp_path, window):
    assert_one_line(run(save(tmp_path / "a.pcd"), window), "XMIN XMAX YMIN YMAX")


def test_a_window_beside_the_scan_says_where_the_points_are(run, tmp_path):
    assert_one_line(run(save(tmp_path / "a.pcd"), "5 6 -1 1"), "a.pcd", "x 0.00 to 1.99")


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(ENCODINGS), st.integers(0, 220), st.binary(max_size=2), st.booleans())
def test_a_spoilt_file_is_read_whole_or_refused(tmp_path_factory, encoding, at, junk, cut):
    path = save(tmp_path_factory.getbasetemp() / "spoilt.pcd", encoding=encoding)
    good = path.read_bytes()
    path.write_bytes(good[:at] + junk + (b"" if cut else good[at + 1 :]))
    try:
        assert read_scan(path).shape == (400, 3)
    except UnderstudyError as error:
        assert "spoilt.pcd" in str(error)


@pytest.mark.parametrize("encoding", list(Encoding)[:3])
@pytest.mark.parametrize(
    ("old", "new"), [(b"COUNT 1 1 1\n", b""), (b"VERSION", "# Büro\nVERSION".encode("latin-1"))]
)
def test_a_header_may_lack_its_count_or_have_a_comment_in_latin_1(tmp_path, encoding, old, new):
    path = save(tmp_path / "a.pcd", encoding=encoding)
    clean, content = read_scan(path), path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new, 1))
    np.testing.assert_array_equal(read_scan(path), clean)
