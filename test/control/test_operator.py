import pytest
from rosbags.highlevel import AnyReader

from support.shared import ROOT, shared_file
from understudy.config import load_settings
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.operator import Joystick, joy_command, key_map
from understudy.errors import UnderstudyError
from understudy.messages import Heartbeat

SETTINGS = load_settings("stepfield")
OWN = str(ROOT / "examples" / "corridor.yaml")


def presses(messages, settings=SETTINGS):
    """Return what a joystick makes of (time, axes, buttons) messages."""
    joystick, pressed = Joystick(settings), []
    for when, axes, buttons in messages:
        pressed += joystick.poll(when) + joystick.update(axes, buttons, when)
    return pressed + joystick.poll(1e12)


@pytest.mark.parametrize(
    ("left", "ahead", "action"),
    [(0, 1, "forward"), (1, 1, "forward_left"), (-1, 1, "forward_right"), (1, 0, "spin_left"),
     (-1, 0, "spin_right"), (0, -1, "reverse"), (1, -1, "reverse_left"), (-1, -1, "reverse_right")],
)  # fmt: skip
def test_a_held_stick_is_one_step_in_its_direction(left, ahead, action):
    assert presses([(tick / 20, [left, ahead], []) for tick in range(60)]) == [action]


def test_a_stick_on_its_way_to_a_diagonal_and_back_is_the_diagonal():
    path = [(0, [0, 0.8]), (0.05, [0.8, 0.8]), (0.1, [0.8, 0]), (0.5, [0, 0])]
    assert presses([(when, axes, []) for when, axes in path]) == ["forward_left"]


def test_a_held_button_is_one_press():
    buttons = [[0, 1], [0, 1], [0, 0], [0, 1]]
    assert presses([(when, [], down) for when, down in enumerate(buttons)]) == ["estop"] * 2


def test_a_real_d_pad_gives_one_step_for_each_push():
    with AnyReader([shared_file("bags/joystick.bag")]) as bag:
        joys = [(when / 1e9, bag.deserialize(raw, on.msgtype)) for on, when, raw in bag.messages()]
    pushed = [bool(abs(joy.axes[[0, 1, 6, 7]]).max() > 0.5) for _, joy in joys]
    pushes = sum(now and not before for before, now in zip([False, *pushed], pushed))
    steps = presses((when, joy.axes, []) for when, joy in joys)
    assert len(steps) == pushes > 20


def test_an_action_cannot_take_the_stop_key():
    clash = load_settings("stepfield", changes={"task": {"actions": {"forward": {"key": " "}}}})
    with pytest.raises(UnderstudyError, match="estop"):
        key_map(clash)


@pytest.mark.parametrize(
    ("buttons", "stop"), [(None, 1), ({"arm": 7}, 1), ({"estop": 2, "left": 1}, 2)]
)
def test_a_users_own_robot_has_a_stop_button(buttons, stop):
    own = load_settings(OWN, changes={"robot": {"joystick": {"buttons": buttons}}})
    down = [at == stop for at in range(11)]
    assert Joystick(own).stops(down) and presses([(0, [], down)], own) == ["estop"]
    assert not Joystick(own).stops([not each for each in down])


def test_a_pad_that_lacks_the_stop_button_is_a_problem():
    own = load_settings(OWN, changes={"robot": {"joystick": {"buttons": {"estop": 11}}}})
    assert "has only 0 to 10" in Joystick(own).problem([0] * 11)
    assert not Joystick(own).problem([0] * 12)


def test_the_heartbeat_monitor_names_the_node_that_is_missing_unwell_or_silent():
    now = [0.0]
    monitor = HeartbeatMonitor(lambda: now[0])
    assert monitor.problem(["guard"], 1) == "guard has not started"
    monitor.hear(Heartbeat("guard", "starting"))
    assert monitor.problem(["guard"], 1) == "guard: starting"
    monitor.hear(Heartbeat("guard"))
    assert monitor.problem(["guard"], 1) == ""
    now[0] = 1.5
    assert monitor.problem(["guard"], 1) == "guard is silent"


@pytest.mark.parametrize(
    ("task", "remaps"), [("follow", []), ("navigate", ["joy:=/bluetooth_teleop/joy"])]
)
def test_the_advised_joy_command_publishes_on_the_robots_own_topic(task, remaps):
    words = joy_command(load_settings(task)).split()
    assert words == ["rosrun", "joy", "joy_node", "_autorepeat_rate:=20", *remaps]
