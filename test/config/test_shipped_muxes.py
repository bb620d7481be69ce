"""The shipped robots whose makers' muxes rank a program's commands lowest."""

import pytest

from understudy.config.loading import load_robot

KOBUKI, VESC = "/cmd_vel_mux/input", "/vesc/low_level/ackermann_cmd_mux/input"


@pytest.mark.parametrize(
    ("robot", "stop", "lock", "teleop"),
    [
        ("jackal", None, "/e_stop", "/bluetooth_teleop/cmd_vel"),
        ("husky", None, "/e_stop", "/joy_teleop/cmd_vel"),
        ("locobot", f"{KOBUKI}/safety_controller", None, f"{KOBUKI}/teleop"),
        ("locobot_cmu", f"{KOBUKI}/safety_controller", None, f"{KOBUKI}/teleop"),
        ("f1tenth", f"{VESC}/safety", None, f"{VESC}/teleop"),
    ],
)
def test_a_shipped_robot_names_its_muxs_stop_or_lock_and_the_teleop_above_us(
    robot, stop, lock, teleop
):
    mux = load_robot(robot).base.mux
    assert (mux.stop, mux.lock) == (stop, lock)
    assert teleop in mux.overrides
