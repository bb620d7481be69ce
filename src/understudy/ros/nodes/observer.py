"""observer: bundles the sensors into snapshots, and reports any that fail."""

from __future__ import annotations

from typing import Mapping

import rospy

from understudy.config import Settings
from understudy.control.executor import TICK
from understudy.control.obstacles.guard import LOOK_PERIOD, guarded_streams
from understudy.control.pacing import Pacer, pacing_streams
from understudy.errors import UnderstudyError
from understudy.messages import LoopState, Reading, Snapshot, StepId, noetic, stamp_of
from understudy.perception.attitude import roll_pitch
from understudy.ros import launch
from understudy.ros.goals import GoalMonitor
from understudy.ros.mounts import Mounts
from understudy.ros.node import BEAT, Node, run
from understudy.ros.streams import monitors_for
from understudy.ros.topics import Publisher
from understudy.sensors import sensor_of

Vector3 = noetic.geometry_msgs__msg__Vector3


class Observer:
    """Takes one snapshot in an `observe` phase, and one at the task's rate in a `drive` phase."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self._node, self._settings = node, settings
        mounts = Mounts(settings.robot)
        self._monitors = monitors_for(settings, node.wake, mounts)
        self._goals = GoalMonitor(settings, mounts) if "goal" in settings.robot.streams else None
        self._pacing = pacing_streams(settings.robot)
        self._loop = node.subscribe("loop", LoopState)
        self._snapshots = Publisher("snapshot", Snapshot)
        self._attitudes = Publisher("attitude", Vector3, latch=False)
        self._surroundings = Publisher("surroundings", Snapshot, latch=False, queue=1)
        self._guarded = guarded_streams(settings)
        self._shown: list[float] = []
        self._shown_at = 0.0
        """The stamps that the obstacle guard was last sent, and when."""
        self._state = LoopState()
        self._since = 0.0
        """The ROS time at which the phase began."""
        self._answered = False
        self._pacer: Pacer | None = None
        self._frames = 0
        """Snapshots streamed. No number is used twice, so no old proposal fits a new snapshot."""
        self._episode = ""

    def spin(self) -> None:
        # A camera's frames wake this node. Anything else has to be looked at.
        cameras_only = self._settings.robot.cameras == list(self._monitors)
        self._node.vigilant = True
        while True:
            self._node.pause(BEAT / 2 if cameras_only else TICK)
            state, now = self._loop.latest, rospy.get_time()
            if state and (state.turn != self._state.turn or now < self._since):
                self._begin(state, now)
                if state.phase not in ("observe", "drive"):
                    continue  # Other nodes are in a hurry, and the sensors can wait for a tick.
            try:
                self._observe(now)
            except UnderstudyError as error:
                self._node.report(str(error))
            else:
                self._node.report()

    def _begin(self, state: LoopState, now: float) -> None:
        self._state, self._since, self._answered, self._pacer = state, now, False, None
        if state.phase == "drive" and (options := self._settings.task.action_space):
            self._pacer = Pacer(1 / options.rate)
            if state.id.episode != self._episode:
                self._episode, self._frames = state.id.episode, state.id.step

    def _observe(self, now: float) -> None:
        if now == 0:
            raise UnderstudyError("/use_sim_time is set, but nothing publishes /clock")
        state, monitors = self._state, self._monitors
        readings = {name: monitor.reading() for name, monitor in monitors.items()}
        if "imu" in readings:
            self._attitudes.send(Vector3(*roll_pitch(readings["imu"]), 0.0))
        self._show_guard({name: readings[name] for name in self._guarded}, now)
        if self._goals:
            self._goals.listen(readings["odometry"])
        if self._pacer:
            stamps = [stamp_of(readings[name].message) for name in self._pacing]
            new = all(monitors[name].is_after(self._since) for name in self._pacing)
            if new and self._pacer.accepts(stamps):
                previous = self._settings.task.action_type if self._answered else ""
                self._send(StepId(self._episode, self._frames), now, readings, previous)
                self._frames += 1
        elif state.phase == "observe" and not self._answered:
            new = all(monitor.is_after(self._since) for monitor in monitors.values())
            if new:
                self._send(state.id, now, readings, state.choice.action)

    def _show_guard(self, readings: Mapping[str, Reading], now: float) -> None:
        """The obstacle guard must also see between two snapshots, and while nobody drives."""
        stamps = [stamp_of(reading.message) for reading in readings.values()]
        if stamps != self._shown and not 0 <= now - self._shown_at < LOOK_PERIOD:
            self._surroundings.send(Snapshot(StepId(), now, readings))
            self._shown, self._shown_at = stamps, now

    def _send(self, step: StepId, now: float, readings: Mapping[str, Reading], last: str) -> None:
        if self._goals:
            readings = {**readings, "goal": self._goals.reading(step.episode, readings["odometry"])}
        if self._settings.task.action_space:  # Here, so that policy and bag get the same bytes.
            streams = self._settings.robot.streams
            readings = {name: sensor_of(streams[name]).compress(readings[name]) for name in streams}
        self._snapshots.send(Snapshot(step, now, readings, last))
        self._answered = True


def main() -> None:
    run("observer", lambda node: Observer(node, launch.load(node).settings).spin(), ros_time=True)
