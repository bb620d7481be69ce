"""simulator: a MuJoCo robot on the topics of the real one, and the onlooker who rescues it."""

from __future__ import annotations

import json
import time
from typing import Mapping, Sequence
from urllib.parse import urlparse

import rosgraph
import rospy

from understudy.config.robot import Robot
from understudy.control.executor import TICK
from understudy.errors import UnderstudyError
from understudy.messages import Answer, LoopState, Termination
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.simulated_drivers import Inputs, Outputs
from understudy.ros.topics import Publisher
from understudy.sim.registry import world_for
from understudy.sim.world import World

Nodes = Mapping[str, Sequence[str]]

USUAL_PORT = 11311
TOOLS = ("/record", "/rostopic", "/rqt")
FRAME = 0.1
"""Wall seconds between camera frames."""
MAX_SPEED = 4.0
"""Any faster, and the executor's ticks are too far apart in simulated time to steer by."""


def simulate(node: Node) -> None:
    settings, speed = launch.load(node).settings, node.param("speed", 1.0)
    if not 0 < speed <= MAX_SPEED:
        raise UnderstudyError(f"speed:= must be above 0 and at most {MAX_SPEED:g}, not {speed:g}")
    robot = settings.robot
    _refuse_real_robot(robot)
    world = world_for(settings)
    world.reset(0)
    inputs, outputs = Inputs(robot), Outputs(robot)
    loop, answers = node.subscribe("loop", LoopState), Publisher("answer/simulator", Answer)
    cameras = robot.cameras
    others = [name for name in robot.streams if name not in cameras]
    node.report()

    served, last, frame_due, check_due, owed = None, time.monotonic(), 0.0, 0.0, 0.0
    while True:
        node.pause(max(0.0, last + TICK - time.monotonic()))
        now = time.monotonic()
        # Time lost to a busy machine is not made up: the robot would leap between commands.
        owed, last = owed + min(now - last, TICK) * speed, now
        while owed >= TICK:
            command, halt = inputs.take()
            if halt:
                world.halt()
            world.advance(command, TICK)
            owed -= TICK
        state = world.state()
        outputs.send_state(state)
        framed = now >= frame_due
        for name in others + cameras * framed:
            outputs.send_reading(name, world.read(name), placed=framed)
        if framed:
            outputs.send_battery(state)
            frame_due = now + FRAME
        if now >= check_due:
            _refuse_real_robot(robot)
            check_due = now + 1
        request = loop.latest
        if request and request.turn != served and (verdict := _serve(world, request)):
            served = request.turn
            answers.send(Answer(served, verdict))


def _serve(world: World, request: LoopState) -> Termination | None:
    if request.phase == "judge":
        return world.judge()
    if request.phase == "stage":
        world.reset(**json.loads(request.details))
    elif request.phase == "reposition":
        world.intervene()
    else:
        return None
    return Termination()


def _refuse_real_robot(robot: Robot) -> None:
    """A simulated run arms itself, and its commands would reach a real robot on this master."""
    publishers, subscribers, _ = rosgraph.Master(rospy.get_name()).getSystemState()
    if sign := sign_of_real_robot(
        robot, dict(publishers), dict(subscribers), rosgraph.get_master_uri()
    ):
        raise UnderstudyError(
            f"{sign}, so a real robot may be on this master; "
            "pass sim:=false, or use scripts/sandbox for a master of the simulator's own"
        )


def sign_of_real_robot(robot: Robot, publishers: Nodes, subscribers: Nodes, master: str) -> str:
    """Return what suggests that a driver is running, given each topic's nodes; or empty."""
    base, uri = robot.base, urlparse(master)
    watched = [("publishes", stream.topic, publishers) for stream in robot.streams.values()]
    # Drivers gather on the usual master. On a private one, a listener is someone's instrument.
    if uri.port == USUAL_PORT or uri.hostname not in ("localhost", "127.0.0.1"):
        commands = [base.tracks.left, base.tracks.right] if base.tracks else [base.twist]
        commands += [robot.arm.goal] if robot.arm else []
        watched += [("subscribes to", str(topic), subscribers) for topic in commands]
    for verb, topic, nodes in watched:
        for node in nodes.get(rospy.resolve_name(topic), ()):
            tool = nodes is subscribers and node.startswith(TOOLS)
            if node != rospy.get_name() and not tool:
                return f"{node} {verb} {topic}"
    return ""


def main() -> None:
    run("simulator", simulate)
