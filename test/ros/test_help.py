"""A clone's request for help on live nodes, with no simulator to answer it."""

import json
from dataclasses import replace

import numpy as np
import rospy

from support.graph import Launched, until
from support.models import NEVER_FAMILIAR, write_vector_network
from support.scenes import terrain_snapshot
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.messages import CameraInfo, Image, Imu, StopCause, header
from understudy.perception import decode
from understudy.policies.camera import Camera
from understudy.ros.topics import Publisher
from understudy.sim import sensors


def test_one_press_answers_a_request_for_help_and_the_steps_become_labels(tmp_path, watcher):
    seen, random = terrain_snapshot(load_settings("stepfield")), np.random.default_rng(0)
    mount = Camera.of(seen["range"]).mount.model_dump()
    streams = {
        "range": {"topic": "/depth", "info": "/info", "mount": mount},
        "imu": {"topic": "/imu", "mount": {}, "noise_free": True},
        "colour": None,
        "odometry": None,
    }
    safety = dict.fromkeys(("sensor_timeout", "node_timeout", "answer_timeout"), 10)
    robot = tmp_path / "robot.yaml"
    robot.write_text(json.dumps({"extends": "caster", "streams": streams, "safety": safety}))
    settings = load_settings("stepfield", str(robot))
    model = write_vector_network(tmp_path / "model.onnx", settings, novelty=NEVER_FAMILIAR)
    depth, info, imu = (
        Publisher("/depth", Image),
        Publisher("/info", CameraInfo),
        Publisher("/imu", Imu),
    )
    metres = decode.depth(seen["range"].message)

    def sense(_):
        now = header(rospy.get_time(), "optical")
        depth.send(sensors.depth_image(now, metres + random.normal(0, 0.002, metres.shape)))
        info.send(replace(seen["range"].info, header=now))
        imu.send(replace(seen["imu"].message, header=now))

    base = rospy.Subscriber("/cmd_vel", rospy.AnyMsg)
    timer = rospy.Timer(rospy.Duration(0.1), sense)
    arguments = {"model": model, "robot": robot, "out": tmp_path / "out", "step_limit": 6}
    try:
        with Launched("autonomous.launch", sim="false", episodes=1, **arguments) as launch:
            watcher.phase("idle")
            watcher.arm()
            watcher.command("start")
            launch.says("Press t to take over, or a to let it go on")
            until(lambda: watcher.status.cause is StopCause.HELP)
            launch.type("t")
            launch.says("Step 2: your move")
            launch.type("j")
            launch.says("Step 3: your move")
            printed = len(launch.output)
            launch.type("t")
            launch.says("Press t to take over", printed)
            launch.type("a")
            launch.finish()
    finally:
        timer.shutdown()
        base.unregister()
        for publisher in (depth, info, imu):
            publisher.close()
    (episode,) = find_episodes([tmp_path / "out"])
    steps = list(episode.outline())
    assert [step.action for step in steps] == ["", "", "spin_left", "", "", "forward", ""]
    assert [step.label for step in steps if step.label] == ["spin_left"]
    assert steps[0].result.stop == steps[1].intervention and "outside" in steps[1].intervention
    assert episode.result.interventions == 2
