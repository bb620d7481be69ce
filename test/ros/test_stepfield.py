"""The whole loop on live nodes: record by hand and by script, train, drive and replay."""

import json
import signal
import subprocess
from collections import defaultdict

import numpy as np
import pytest
import rosbag
import rospy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import CameraInfo, Image, Imu, Joy

from support.graph import Launched, Watcher, await_link, forget_launch, until
from support.shared import shared_file
from understudy.control.loop import TAKEOVER
from understudy.datasets.folder import find_episodes
from understudy.messages import Features, Proposal
from understudy.policies.model import load_model
from understudy.ros.topics import listen
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder

SIMULATED = {"patience": 20, "speed": 3}


def actions(episode):
    return [step.action for step in episode.outline() if step.action]


class Operator:
    """Types at a launch's terminal, a key whenever teleop asks for one."""

    def __init__(self, launch):
        self.launch, self._read = launch, 0

    def on(self, prompt, keys=""):
        self.launch.says(prompt, self._read)
        self._read = self.launch.output.index(prompt, self._read) + len(prompt)
        self.launch.type(keys)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("études du robot")


@pytest.fixture(scope="module")
def by_hand(folder):
    forget_launch()
    joy = rospy.Publisher("/joy", Joy, queue_size=10)
    arguments = {"out": "by hand", "tags": "wet, 100%", "episodes": 3, **SIMULATED}
    with Watcher() as watcher, Launched("record.launch", cwd=folder, **arguments) as launch:
        operator = Operator(launch)
        operator.on("Press s", "s")
        operator.on("Step 0: your move", "ill")  # Typed ahead, so only the first counts.
        operator.on("Step 1: your move", "\x1b[S\x1bj?")  # An escape sequence is no key.
        operator.on("end the run", "u")  # The table of keys shows that it has been read.
        operator.on("Step 2: your move")
        await_link("/joy", "teleop")
        for axes in ([1, -1], [1, 0], [0, 0]):  # A stick at back-left, let go by way of left.
            joy.publish(axes=axes)
        operator.on("Step 3: your move", "v")
        operator.on("Stopped: intervention", "a")
        operator.on("Step 4: your move", "i")
        operator.on("Step 5: your move", "y")

        operator.on("Press s", "S")
        operator.on("Step 0: your move", "l")
        operator.on("Step 1: your move", "r")
        operator.on("Step 0: your move", "j")
        operator.on("Step 1: your move", "x")
        operator.on("Press s", "i")
        operator.on("Cannot forward between episodes", "!")
        operator.on("No episode is being recorded", "z")
        operator.on("Brought back", "s")
        operator.on("Step 0: your move", "o")
        operator.on("Step 1: your move", "!")
        operator.on("Marked step 1", "l")
        until(lambda: watcher.loop.phase == "act" or watcher.loop.id.step == 2, "the step")
        launch.type("\x7f")  # Most often, the robot is still moving.
        launch.says("Dropped step 1")
        operator.on("Step 2: your move", "n")
        launch.finish()
    joy.unregister()
    return find_episodes([folder / "by hand"])


@pytest.fixture(scope="module")
def scripted(folder):
    forget_launch()
    arguments = {"out": folder / "scripted", "episodes": 2, "seed": 7, "step_limit": 10}
    with Launched("record.launch", demonstrator="expert", **arguments, **SIMULATED) as launch:
        launch.finish()
    return find_episodes([folder / "scripted"])


@pytest.fixture(scope="module")
def model(folder, by_hand, scripted):
    path = folder / "model.json"
    sources = [folder / "by hand", folder / "scripted"]
    subprocess.run(["understudy", "train", *sources, "--model", "tree", "--out", path], check=True)
    # From so few steps any ground may be novel, and test_help.py is about pauses.
    document = json.loads(path.read_text())
    document["card"]["novelty"] = {}
    path.write_text(json.dumps(document))
    return path


@pytest.fixture(scope="module")
def driven(folder, model):
    """The clone's run with a takeover in it, and the features that were published during it."""
    forget_launch()
    live, proposed = defaultdict(dict), set()

    def note(features):
        live[features.id.step].update(zip(features.names, features.values))

    taps = [listen(f"/understudy/features/{part}", Features, note) for part in ("terrain", "stuck")]
    taps += [listen("/understudy/proposal/policy", Proposal, lambda it: proposed.add(it.id.step))]
    arguments = {"model": model, "out": folder / "driven", "episodes": 1, "step_limit": 10}
    with Watcher() as watcher, Launched("autonomous.launch", **arguments, **SIMULATED) as launch:
        operator = Operator(launch)
        watcher.acting(2)
        launch.type("t")
        step = watcher.phase("decide", driver="teleop").id.step
        # The loop does not wait for a clone that is not driving, and ours must miss no step.
        until(lambda: step in proposed and len(live[step]) == len(FEATURE_NAMES), "the clone")
        operator.on("your move", "j")
        operator.on("your move", "t")
        launch.finish()
    for tap in taps:
        tap.unregister()
    (episode,) = find_episodes([folder / "driven"])
    return episode, live


def test_one_press_of_a_key_or_a_stick_is_one_step(by_hand):
    assert actions(by_hand[0]) == ["forward", "forward_left", "reverse_left", "forward"]
    assert [step.label for step in by_hand[0].outline() if step.action] == actions(by_hand[0])


def test_the_operator_decides_how_each_episode_ends(by_hand, folder):
    assert [e.result.outcome for e in by_hand] == ["success", "interrupted", "failure"]
    assert [actions(e) for e in by_hand[1:]] == [["spin_left"], ["forward_right", "spin_right"]]
    (redone,) = find_episodes([folder / "by hand" / "discarded"])
    assert actions(redone) == ["spin_right"]
    assert redone.header.seed == by_hand[1].header.seed


def test_one_key_drops_the_last_step_and_one_marks_a_moment(by_hand):
    assert [step.label for step in by_hand[2].outline()] == ["forward_right", "", ""]
    assert by_hand[2].review.marks == (1,)


def test_episodes_carry_their_tags(by_hand):
    assert [e.header.tags for e in by_hand[:2]] == [("wet", "100%"), ("wet", "100%", "difficult")]


def test_an_intervention_is_counted_and_restarts_the_stuck_features(by_hand):
    steps = list(by_hand[0].steps())
    assert [bool(step.intervention) for step in steps] == [False] * 3 + [True] + [False] * 2
    assert not by_hand[0].result.success
    encoder = TerrainEncoder(by_hand[0].header.settings)
    assert [encoder.update(step.snapshot) for step in steps][4].values[-2:] == (0, 0)


def test_the_expert_is_recorded_up_to_the_step_limit(scripted):
    assert [(e.header.seed, e.result.outcome) for e in scripted] == [
        (s, "step_limit") for s in (7, 8)
    ]
    for episode in scripted:
        steps = list(episode.steps())
        assert [step.snapshot.id.step for step in steps] == list(range(11))
        assert steps[-1].snapshot["odometry"].message.pose.pose.position.x > 0.3


def test_every_reading_was_sensed_after_the_action_before_it(scripted):
    steps = list(scripted[0].steps())
    for before, after in zip(steps, steps[1:]):
        for reading in after.snapshot.readings.values():
            stamp = reading.message.header.stamp
            waited = stamp.sec + stamp.nanosec / 1e9 - before.snapshot.stamp
            assert waited >= 1.3 - 1e-3 or not before.action


def test_stock_rosbag_reads_an_episode_and_finds_no_command_in_it(scripted):
    with rosbag.Bag(str(scripted[0].path)) as bag:
        topics = [topic for topic, _, _ in bag.read_messages()]
    assert topics.count("/episode/range") == 11
    assert all(topic.startswith("/episode/") for topic in topics)


def test_live_features_agree_with_those_from_the_bag(driven):
    episode, live = driven
    encoder = TerrainEncoder(episode.header.settings)
    for step in episode.steps():
        expected = dict(zip(FEATURE_NAMES, encoder.update(step.snapshot).values))
        if step.action:
            assert live[step.snapshot.id.step] == pytest.approx(expected, abs=1e-6)
    assert any(features["range_change"] > 0 for features in live.values())


def test_the_clone_drives_as_it_would_offline_and_only_a_takeover_is_a_label(driven, model):
    episode, _ = driven
    clone = load_model(model)
    policy, own = clone.policy(), 0
    for step in episode.steps():
        choice = policy.choose(step.snapshot)
        if step.action and step.driver == "policy":
            assert (step.action, step.label) == (choice.action, "")
            own += 1
    assert own >= 6
    assert [step.label for step in episode.outline() if step.label] == ["spin_left"]
    assert [step.intervention for step in episode.outline()].count(TAKEOVER) == 1
    assert episode.header.model_hash == clone.hash


def test_a_replay_shows_where_the_clone_disagrees_and_moves_nothing(driven, model):
    episode, _ = driven
    policy = load_model(model).policy()
    pairs = [(policy.choose(step.snapshot).action, step.action) for step in episode.steps()]
    agree = [ours == theirs for ours, theirs in pairs if theirs]
    heard = []
    tap = rospy.Subscriber("/cmd_vel", Twist, heard.append)
    with Launched("replay.launch", bag=episode.path, model=model, period=0) as launch:
        output = launch.finish()
    tap.unregister()
    assert f"on {sum(agree)} of {len(agree)} steps" in output
    assert output.count("DISAGREES") == agree.count(False)
    assert not heard


def test_a_model_whose_steps_are_another_size_is_refused_at_the_start(model, tmp_path):
    task = tmp_path / "fast.yaml"
    task.write_text("{extends: stepfield, actions: {forward: {linear: 0.25}}}")
    with Launched("autonomous.launch", model=model, task=task, **SIMULATED) as launch:
        output = launch.refusal()
    assert "forward" in output and "0.25" in output
    assert "Episode 1" not in output


def test_the_d435_bag_gives_features_and_a_decision(model, tmp_path, watcher):
    prefix = "/device_0/sensor_0/Depth_0"
    with rosbag.Bag(str(shared_file("bags/single_depth_color_640x480.bag"))) as bag:
        frames = [message for _, message, _ in bag.read_messages(f"{prefix}/image/data")]
        ((_, info, _),) = bag.read_messages(f"{prefix}/info/camera_info")
    mount = "{xyz: [0.4, 0, 1], rpy: [-2.88, 0, -1.571]}"
    robot = tmp_path / "d435.yaml"
    robot.write_text(f"""
        extends: caster
        streams:
          range: {{topic: {prefix}/image/data, info: {prefix}/info/camera_info, mount: {mount}}}
          imu: {{mount: {{}}, noise_free: true}}
          colour: null
          odometry: null
        safety: {{sensor_timeout: 10, node_timeout: 10, answer_timeout: 50}}
    """)
    topics = {
        f"{prefix}/image/data": Image,
        f"{prefix}/info/camera_info": CameraInfo,
        "/imu/data_raw": Imu,
    }
    publishers = [rospy.Publisher(topic, cls, queue_size=1) for topic, cls in topics.items()]
    level = Imu()
    level.linear_acceleration.z = 9.81

    def play(_):
        """The bag's two frames by turns, stamped as a running camera's would be."""
        frames.reverse()
        for publisher, message in zip(publishers, (frames[0], info, level)):
            message.header.stamp = rospy.Time.now()
            publisher.publish(message)

    features, proposals = [], []
    taps = [
        listen("/understudy/features/terrain", Features, features.append),
        listen("/understudy/proposal/policy", Proposal, proposals.append),
        rospy.Subscriber("/cmd_vel", Twist),
    ]
    timer = rospy.Timer(rospy.Duration(0.1), play)
    try:
        with Launched("record.launch", sim="false", robot=robot, out=tmp_path / "d435") as launch:
            watcher.arm()
            operator = Operator(launch)
            operator.on("Press s", "s")
            for step, key in enumerate("jl,jl,y"):
                operator.on(f"Step {step}: your move", key)
            operator.on("Saved")
        own = tmp_path / "d435.json"
        subprocess.run(
            ["understudy", "train", tmp_path / "d435", "--model", "tree", "--out", own], check=True
        )
        decisions = {}
        for path in (own, model):
            forget_launch()
            proposals.clear()
            watcher.loop = watcher.status = None
            with Launched("autonomous.launch", sim="false", model=path, robot=robot):
                watcher.phase("idle")
                watcher.arm()
                watcher.command("start")
                decisions[path] = until(lambda: proposals, "a decision")[0].choice
    finally:
        timer.shutdown()
        for each in (*taps, *publishers):
            each.unregister()

    assert len(features[0].values) == 32 and np.isfinite(features[0].values).all()
    assert np.mean(features[0].coverage) > 0.3
    assert decisions[own].action in ("spin_left", "spin_right", "reverse")
    # The clone that learnt on another camera says so, and does not guess.
    assert (decisions[model].action, "camera" in decisions[model].reason) == ("", True)


def test_ctrl_c_keeps_the_episode_so_far(tmp_path, watcher):
    with Launched("record.launch", demonstrator="expert", out=tmp_path, **SIMULATED) as launch:
        watcher.acting(2)
        launch.process.send_signal(signal.SIGINT)
        launch.finish()
    (episode,) = find_episodes([tmp_path])
    assert episode.result.outcome == "interrupted"
    assert len(actions(episode)) == episode.result.steps >= 2
