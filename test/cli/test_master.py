"""The commands that listen to a live robot, when they are given no usable master."""

import pytest

from support.data_commands import understudy

pytest.importorskip("rospy")


@pytest.mark.parametrize("uri", ["localhost", "http://localhost:port"])
@pytest.mark.parametrize("command", ["doctor", "calibrate"])
def test_a_malformed_master_uri_is_named(command, uri, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_MASTER_URI", uri)
    ran = understudy(command, "--task", "stepfield", "--out", tmp_path / "calibrated.yaml")
    assert ran.code == 1
    assert f"ROS_MASTER_URI is '{uri}'" in ran.out + ran.err
