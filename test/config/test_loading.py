import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.shared import ROOT
from understudy.config import Settings, load_settings
from understudy.config.loading import revise
from understudy.config.scene import with_scene
from understudy.errors import UnderstudyError

CLEAN = """\
# Gelände für Tests
extends: stepfield
actions:
  forward: {linear: 0.25}
terrain:
  window: {x: [0.5, 1.25]}
"""
OWN = (ROOT / "examples" / "corridor.yaml").read_text()


def load(folder, text, name="task.yaml"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(str(folder / name))


def refusal(folder, text):
    with pytest.raises(UnderstudyError) as raised:
        load(folder, text)
    message = str(raised.value)
    assert message.startswith(str(folder)) and "\n" not in message
    return message


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("0.5, 1.25", "0.5,1.25"),
        CLEAN.replace("0.25", "'0.25'"),
        CLEAN.replace("0.25", "25e-2"),
        "---\n" + CLEAN.rstrip(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, saved):
    task = load(tmp_path, saved).task
    assert (task.actions["forward"].linear, task.terrain.window.x) == (0.25, (0.5, 1.25))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("terrain:\n\tstream: range", "line 3: YAML allows no tab"),
        ("settle:\xa01\nname: mine", "line 2: a no-break space"),
        ("settle 1\nname: mine", "line 2: not valid YAML: could not find expected ':'"),
        ("settle: 1\nsettle: 2", 'line 3: the key "settle" is given twice'),
        ("settle: 0,15", "not '0,15'; write 0.15"),
        ("actions: {forward: {linear: 0,15}}", "line 2: 0,15 is ambiguous; write 0.15"),
        ("actions: {forward: {linear: -0,1,angular: 0}}", "-0,1 is ambiguous"),
        ("terrain: {window: {x: [0,15]}}", "0,15 is ambiguous"),
        ("terrain: {window: {x: [0,4, 1,1]}}", "0,4 is ambiguous"),
        ("terrain: {window: {x: [0,4,1,1]}}", "a list of 2, with decimal points"),
        ("robot: {streams: {imu: {mount: {xyz: [0,3, 1]}}}}", "0,3 is ambiguous"),
        ("settle: true", "task.settle: Input should be a number"),
        ("terrain: {window: {x: [false, true]}}", "Input should be a number"),
        ("settle: .nan", "finite"),
        ("step_limit: many", "task.step_limit: Input should be a valid integer"),
        ("actions: [forward, back]", "task.actions: Input should be `key: value` pairs"),
        ("mirror: left", "a list in [brackets]"),
        ("mirror: [[spin_left, spin_right]]", "must pair forward_left with an action that turns"),
        ("actions: {spin_right: {angular: 0.4}}", "must pair spin_left"),
        ("actions: {spin_right: {angular: 0}}", "must pair spin_left"),
        ("views: {first: {colour: range}}", "'range' to be a stream of kind colour"),
        ("views: {first: {colour: colour, depth: imu}}", "'imu' to be a stream of kind range"),
        ("terrain: {stream: colour}", "'colour' to be a stream of kind range"),
        ("mirror: [[forward_left, reverse_left]]", "an action that drives the same way"),
        ("robot: {safety: {max_roll: 40}}", "max_roll: Input should be in radians (40° is 0.698)"),
        ("robot: {streams: {imu: {mount: {rpy: [-90, 0, 0]}}}}", "radians (-90° is -1.57)"),
        ("actions: {forward: {duration: 300}}", "less than or equal to 60"),
        ("robot: {base: {twist: ''}}", "robot.base.twist: Input should be a topic"),
        ("robot: {streams: {imu: {topic: /imu data}}}", "Input should be a topic"),
        ("robot: {streams: {odometry: {kind: colour}}}", "must be of kind odometry"),
        ("robot: {joystick: {buttons: {estop: 7}}}", "button 7 is both estop and arm"),
        ("robot: {joystick: {buttons: {estop: -1}}}", "numbered from 0"),
        ("robot:\n  saftey:\n    # max_roll: 1", "Did you mean 'safety'?"),
        ("setle: 1", "Did you mean 'settle'?"),
        ("actions: {forward: {liner: 0.1}}", "task.actions.forward: unknown key 'liner'"),
        ("robot: {body: [{x: [0, 1], y: [0, 1], zz: [0, 1]}]}", "Did you mean 'z'?"),
        ("actions: {revers: null}", "Did you mean 'reverse'?"),
        ("robot: castor", "Did you mean 'caster'?"),
        ("robot: gone.yaml", "gone.yaml is not a file"),
        ("name: 2024-13-01", "not valid YAML"),
        ("name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [*a]", "aliases expand past the limit"),
        pytest.param("a: " + "[" * 20_000, "nested past the limit", id="deep"),
        pytest.param("#" * 200_000, "past the limit of 0.1 MB", id="large"),
    ],
)
def test_a_fault_is_one_line_with_the_file_and_the_cause(tmp_path, lines, cause):
    assert cause in refusal(tmp_path, f"extends: stepfield\n{lines}\n")


def test_other_encodings_are_refused_by_name(tmp_path):
    assert "save it as UTF-8" in refusal(tmp_path, CLEAN.encode("cp1252"))


@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused_before_it_is_expanded(tmp_path, form):
    levels = [f"a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    assert "aliases expand" in refusal(tmp_path, "\n".join(["a0: &a0 {x: 1}", *levels]))


def test_ordinary_aliases_and_tight_lists_are_read(tmp_path):
    streams = "{imu: {mount: &m {xyz: [0,0,1]}}, range: {mount: *m}}"
    robot = load(tmp_path, f"extends: stepfield\nrobot: {{streams: {streams}}}").robot
    assert robot.streams["range"].mount.xyz == (0, 0, 1)


def test_a_fault_is_laid_at_the_file_that_holds_it(tmp_path):
    (tmp_path / "rover.yaml").write_text("extends: caster\nbase: {max_liner: 1}\n")
    (tmp_path / "middle.yaml").write_text("extends: stepfield\nrobot: rover.yaml\n")
    message = refusal(tmp_path, "extends: middle.yaml\nrobot: {base: {max_angular: 1}}\n")
    assert message.startswith(f"{tmp_path / 'rover.yaml'}: robot.base: unknown key 'max_liner'")
    assert message.endswith("Did you mean 'max_linear'?")


def test_paths_start_at_the_file_that_gives_them(tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    (folder / "pilotes é.launch").touch()
    (folder / "ma tâche.yaml").write_text(
        "extends: stepfield\nrobot: {driver_launch: pilotes é.launch}\n", encoding="utf-8"
    )
    robot = load(tmp_path, "extends: mes données/ma tâche.yaml\n").robot
    assert (robot.name, robot.driver_launch) == ("caster", str(folder / "pilotes é.launch"))


def test_a_missing_file_is_not_looked_for_in_the_current_folder(tmp_path):
    text = "extends: stepfield\ncourse: {field: my lane.csv}\nrobot: {driver_launch: %s}"
    settings = load(tmp_path, text % "up.launch")
    assert settings.task.course.field == str(tmp_path / "my lane.csv")
    assert settings.robot.driver_launch == str(tmp_path / "up.launch")
    assert load(tmp_path, text % "dt3 up.launch").robot.driver_launch == "dt3 up.launch"


def test_a_topic_without_its_slash_is_the_drivers_and_not_one_in_our_namespace(tmp_path):
    robot = "{base: {twist: cmd_vel, bumper: events/bumper}, streams: {imu: {topic: imu}}}"
    robot = load(tmp_path, f"extends: stepfield\nrobot: {robot}").robot
    topics = robot.base.twist, robot.base.bumper, robot.streams["imu"].topic
    assert topics == ("/cmd_vel", "/events/bumper", "/imu")


def test_a_difficulty_replaces_a_field_and_is_never_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    own = with_scene(load_settings("stepfield"), {"difficulty": "", "field": "~/lane.csv"})
    assert own.task.course.title == str(tmp_path / "lane.csv")
    assert with_scene(own, {"difficulty": "hard"}).task.course.title == "hard"
    both = with_scene(own, {"difficulty": "standard", "field": "~/lane.csv"}).task.course
    assert (both.difficulty, both.field) == ("standard", own.task.course.field)


def test_another_tasks_scene_flag_is_refused():
    with pytest.raises(UnderstudyError, match="task pick takes no difficulty"):
        with_scene(load_settings("pick"), {"difficulty": "hard"})


def test_a_file_may_not_extend_itself(tmp_path):
    assert "circle" in refusal(tmp_path, "extends: task.yaml\n")


@pytest.mark.parametrize("task", ["pick", "pick_forward"])
def test_a_locobot_without_the_overhead_camera_just_lacks_the_third_view(tmp_path, task):
    robot = tmp_path / "robot.yaml"
    robot.write_text("extends: locobot\nstreams: {overhead_colour: null, overhead_depth: null}\n")
    assert list(load_settings(task).task.views) == ["first", "third"]
    assert list(load_settings(task, str(robot)).task.views) == ["first"]
    assert list(revise(load_settings(task), str(robot)).task.views) == ["first"]


def test_the_first_view_needs_its_camera(tmp_path):
    message = refusal(tmp_path, "extends: pick\nrobot: {streams: {colour: null}}\n")
    assert "needs a stream named 'colour'" in message


@settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.integers(0, len(CLEAN)), st.integers(0, 8), st.text(":,[]{}&*!|-?%\"'\t\n 0.a~", max_size=4)
)
def test_any_slip_of_the_keyboard_loads_or_is_one_line(tmp_path, at, cut, typed):
    try:
        load(tmp_path, CLEAN[:at] + typed + CLEAN[at + cut :])
    except UnderstudyError as error:
        assert "task.yaml" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("buttons", "cause"),
    [
        *((f"{name}: 1", f"action {name!r}") for name in ("emergency_stop", "ESTOP", "kill")),
        ("e_stop: 11", "Did you mean 'estop'?"),
        ("estop: 1, lfet: 3", "Did you mean 'left'?"),
        ("arm: 1", "button 1 is both estop and arm"),
    ],
)
def test_a_button_that_does_nothing_or_displaces_the_stop_is_refused(tmp_path, buttons, cause):
    assert cause in refusal(tmp_path, OWN + f"  joystick: {{buttons: {{{buttons}}}}}\n")


def test_a_button_may_name_an_action_of_a_shipped_or_extended_task(tmp_path):
    load(tmp_path, OWN + "  joystick: {buttons: {left: 3, grasp: 4}}\n", "parent.yaml")
    child = load(tmp_path, "extends: parent.yaml\nmirror: []\nactions: {left: null}\n")
    assert child.robot.joystick.buttons == {"left": 3, "grasp": 4}


@pytest.mark.parametrize("buttons", [{}, {"kill": 1}, {"arm": 1}, {"e_stop": 11}])
def test_stored_settings_open_whatever_their_buttons(tmp_path, buttons):
    stored = load(tmp_path, OWN).model_dump()
    stored["robot"]["joystick"]["buttons"] = buttons
    opened = revise(Settings.model_validate(stored), changes={"task": {"step_limit": 5}})
    assert opened.robot.joystick.buttons == buttons


def test_a_robot_file_given_to_stored_settings_has_its_buttons_checked(tmp_path):
    (tmp_path / "rover.yaml").write_text("extends: caster\njoystick: {buttons: {kill: 9}}\n")
    with pytest.raises(UnderstudyError, match=r"rover\.yaml: .* 'kill'"):
        revise(load_settings("stepfield"), str(tmp_path / "rover.yaml"))


CAUTIOUS = OWN.replace("streams:\n", "streams:\n    imu: {kind: imu, topic: /imu}\n") + (
    "  safety: {max_roll: 0.3}\n  joystick: {buttons: {estop: 4}}\n"
)


@pytest.mark.parametrize(
    "lines",
    [
        "robot:\n  safety:\n    # max_roll: 0.5\n  joystick:  # later",
        "robot:\n  safety:\n    max_roll:  # 0.5\n  joystick:\n    buttons:",
        "robot: {safety: , joystick: {buttons: {estop: }}}",
        "robot:\n  extends:\n  arm:\n  streams:\n    camera:\n      mount:",
        "robot:\n  # name: other",
        "actions:\n  left:\nmirror:\n  # - [left, right]\nsettle:\nterrain:",
    ],
)
def test_a_key_left_blank_keeps_what_it_inherits(tmp_path, lines):
    parent = load(tmp_path, CAUTIOUS, "parent.yaml")
    assert load(tmp_path, f"extends: parent.yaml\n{lines}\n") == parent


@pytest.mark.parametrize("null", ["null", "~", "NULL"])
def test_a_written_null_restores_the_default(tmp_path, null):
    load(tmp_path, CAUTIOUS, "parent.yaml")
    child = f"extends: parent.yaml\nrobot: {{safety: {null}, joystick: {null}}}\n"
    robot = load(tmp_path, child).robot
    assert (robot.safety.max_roll, robot.joystick.stop_button) == (0.7, 1)
