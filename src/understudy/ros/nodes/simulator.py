"""simulator: the task's simulated robot on the real one's topics. It also judges and resets."""

from __future__ import annotations

import time
from contextlib import contextmanager, suppress
from typing import Iterator, Mapping, Sequence
from urllib.parse import urlparse

import rosgraph
import rospy

from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.config.robot import Robot
from understudy.control.executor import TICK
from understudy.errors import UnderstudyError
from understudy.messages import Answer, LoopState, Reading, Termination, stamp_of
from understudy.perception.goals import goal_offset
from understudy.ros import launch
from understudy.ros.backend import SIMULATOR, Backend, may_be_driver
from understudy.ros.node import Node, run
from understudy.ros.simulated_drivers import Inputs, Outputs
from understudy.ros.topics import Publisher
from understudy.sim.registry import world_for
from understudy.sim.world import World

Nodes = Mapping[str, Sequence[str]]

USUAL_PORT = 11311
FRAME = 0.1
"""The most wall seconds between frames, of every sensor but the IMU, odometry and lidars."""
MAX_SPEED = 4.0
"""Any faster, and the executor's ticks are too far apart in simulated time to steer by."""


def simulate(node: Node) -> None:
    settings, speed = launch.load(node).settings, node.param("speed", 1.0)
    if not 0 < speed <= MAX_SPEED:
        raise UnderstudyError(f"speed:= must be above 0 and at most {MAX_SPEED:g}, not {speed:g}")
    _refuse_real_robot(settings.robot)
    with _simulated_time():
        _run(node, world_for(settings), settings, speed)


def _run(node: Node, world: World, settings: Settings, speed: float) -> None:
    robot = settings.robot
    world.reset(0)
    # Our own commands come in a namespace. Other programs may drive it on the usual topics.
    inputs = Inputs(robot, (SIMULATOR, ""), with_mux=True)
    outputs = Outputs(robot, inputs.parts)
    loop, answers = node.subscribe("loop", LoopState), Publisher("answer/simulator", Answer)
    period = _frame_period(settings, speed)
    quick = [name for name in robot.streams if name in ("imu", "odometry")]
    swept = {name: 0.0 for name, stream in robot.streams.items() if stream.kind == "scan"}
    framewise = [name for name in robot.streams if name not in (*quick, *swept, "goal")]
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
        if framed := now >= frame_due:
            frame_due = max(frame_due + period, now + period / 2)
        for name in quick + framewise * framed:
            outputs.send_reading(name, world.read(name), placed=framed)
        for name in swept:  # A lidar has a rate of its own.
            if (stamp := stamp_of((scan := world.read(name)).message)) != swept[name]:
                swept[name] = stamp
                outputs.send_reading(name, scan, placed=True)
        if now >= check_due:
            _refuse_real_robot(robot)
            check_due = now + 1
        request = loop.latest
        if request and request.turn != served and (answer := _serve(world, request, framed)):
            served = request.turn
            if request.phase == "reset" and (goal := _own_goal(world, settings)):
                outputs.send_goal(goal)
            answers.send(Answer(served, answer))


def _frame_period(settings: Settings, speed: float) -> float:
    """Return the wall seconds between frames. A continuous task gets one for each decision."""
    space = settings.task.action_space
    return min(FRAME, 1 / (space.rate * speed)) if space else FRAME


def _own_goal(world: World, settings: Settings) -> Reading | None:
    """Return the goal of the world's scene, unless it has none or the task has waypoints."""
    options = Goal.of(settings)
    if "goal" not in settings.robot.streams or (options and options.waypoints):
        return None
    reading = world.read("goal")
    return reading if goal_offset(reading) else None


def _serve(world: World, request: LoopState, framed: bool) -> Termination | None:
    """Do what a phase of the loop asks of the simulator. Return the answer, if there is one yet."""
    if request.phase == "judge":
        return world.judge()
    if request.phase == "drive" and framed:
        termination = world.judge()
        return None if termination == Termination() else termination
    if request.phase == "reset":
        world.reset(request.seed, request.difficult)
    elif request.phase == "reposition":
        world.intervene()
    else:
        return None
    return Termination()


@contextmanager
def _simulated_time() -> Iterator[None]:
    """Set /use_sim_time, which the other nodes wait for, and leave the master as it was found."""
    before = rospy.get_param("/use_sim_time", None)
    rospy.set_param("/use_sim_time", True)
    try:
        yield
    finally:
        with suppress(OSError, KeyError):  # roslaunch may have ended its master by now.
            if before is None:
                rospy.delete_param("/use_sim_time")
            else:
                rospy.set_param("/use_sim_time", before)


def _refuse_real_robot(robot: Robot) -> None:
    """The simulator's clock and sensors would be mixed with those of a real robot."""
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
    wiring, uri, own = Backend.named("topics").wiring(robot), urlparse(master), rospy.get_name()
    # A goal comes from rviz or a planner, whether the robot is real or not.
    sensed = (stream.topic for name, stream in robot.streams.items() if name != "goal")
    for topic in (*sensed, *wiring.reports):
        for node in publishers.get(topic, ()):
            if node != own:
                return f"{node} publishes {topic}"
    # Drivers gather on the usual master. On a private one, a listener is someone's instrument.
    if uri.port == USUAL_PORT or uri.hostname not in ("localhost", "127.0.0.1"):
        for topic in wiring.commands:
            for node in subscribers.get(topic, ()):
                if node != own and may_be_driver(node):
                    return f"{node} subscribes to {topic}"
    return ""


def main() -> None:
    run("simulator", simulate)
