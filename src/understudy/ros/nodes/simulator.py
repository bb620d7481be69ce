"""simulator: a MuJoCo robot on the topics of the real one, and the onlooker who rescues it."""

from __future__ import annotations

import json
import time

import rosgraph
import rospy

from understudy.config.robot import Robot
from understudy.control.executor import TICK
from understudy.errors import UnderstudyError
from understudy.messages import Answer, LoopState, Verdict
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.simulated_drivers import Inputs, Outputs
from understudy.ros.topics import Outlet
from understudy.sim.registry import world_for
from understudy.sim.world import World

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
    loop, answers = node.inlet("loop", LoopState), Outlet("answer/simulator", Answer)
    cameras = [name for name, s in robot.streams.items() if s.kind in ("colour", "range")]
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


def _serve(world: World, request: LoopState) -> Verdict | None:
    if request.phase == "judge":
        return world.judge()
    if request.phase == "stage":
        world.reset(**json.loads(request.details))
    elif request.phase == "reposition":
        world.intervene()
    else:
        return None
    return Verdict()


def _refuse_real_robot(robot: Robot) -> None:
    """A simulated run arms itself, and its commands would reach a real robot on this master."""
    publishers = dict(rosgraph.Master(rospy.get_name()).getSystemState()[0])
    for stream in robot.streams.values():
        topic = rospy.resolve_name(stream.topic)
        if others := set(publishers.get(topic, ())) - {rospy.get_name()}:
            raise UnderstudyError(
                f"{min(others)} publishes {topic}, so a real robot may be on this master; "
                "pass sim:=false, or run the simulator on a master of its own"
            )


def main() -> None:
    run("simulator", simulate)
