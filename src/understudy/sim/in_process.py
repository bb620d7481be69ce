"""The loop in one process: the nodes' logic on a simulated world, far faster than real time."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Callable, Iterable, Iterator, Mapping

from understudy.config.goal import Goal
from understudy.control.executor import TICK, Executor
from understudy.control.loop import Decision
from understudy.control.obstacles.guard import LOOK_PERIOD, guarded_streams
from understudy.control.task import Task
from understudy.errors import UnderstudyError
from understudy.messages import (
    ActionResult,
    Choice,
    Driver,
    Proposal,
    Reading,
    Snapshot,
    StepId,
    Termination,
)
from understudy.perception.attitude import roll_pitch
from understudy.perception.geometry import mount_matrix
from understudy.policies.policy import Policy, consult
from understudy.sensors import sensor_of
from understudy.sim.goals import SimulatedGoals
from understudy.sim.measures import Meter
from understudy.sim.noise import CommandNoise
from understudy.sim.world import World
from understudy.state import RobotState


class SimEnvironment:
    """An `Environment` on a `World`. It also plays the operator who frees a stopped robot."""

    def __init__(
        self,
        world: World,
        task: Task,
        driver: Driver,
        policies: Mapping[Driver, Policy],
        on_tick: Callable[[], None] = lambda: None,
        lazy: bool = False,
        noise: CommandNoise | None = None,
    ) -> None:
        """`policies` holds the driver's, and any others whose proposals are to be recorded.

        If the expert is among those, it drives any step for which the driver has no action.
        If `lazy`, it senses a stream only if someone reads it before the robot moves on.
        `noise` changes what is executed, and never what is proposed.
        """
        self._lazy, self._noise = lazy, noise
        self.meter = Meter(world)
        self.driver = self.usual_driver = driver
        self._world, self._policies, self._on_tick = world, policies, on_tick
        self._streams = task.settings.robot.streams
        self._goals = SimulatedGoals(world, task.settings) if Goal.of(task.settings) else None
        self._executor = Executor(task, armed=True)
        self._guarded = guarded_streams(task.settings)
        continuous = task.settings.task.action_space
        self._period = 1 / continuous.rate if continuous else 0.0
        self._due = -math.inf
        """When the next set-point is due. It carries over, as ticks do not divide every period."""

    def observe(self, step: StepId, previous_action: str) -> Snapshot:
        # Never on demand, or a waypoint could be passed unnoticed.
        known = {"goal": self._goals.reading(step.episode)} if self._goals else {}
        on_demand = _OnDemand(self._world, self._streams, self._read, known)
        readings = on_demand if self._lazy else dict(on_demand)
        return Snapshot(step, self._world.state().time, readings, previous_action)

    def judge(self) -> Termination:
        return self._world.judge()

    def decide(self, snapshot: Snapshot) -> Decision:
        proposals = tuple(
            Proposal(snapshot.id, source, consult(policy, snapshot))
            for source, policy in self._policies.items()
        )
        decision = Decision(self.driver, proposals)
        if not decision.choice.action and "expert" in self._policies:
            return Decision("expert", proposals)
        return decision

    def act(self, snapshot: Snapshot, driver: Driver, choice: Choice) -> ActionResult:
        executor, world = self._executor, self._world
        choice = self._noise.disturb(choice) if self._noise else choice
        executor.begin(snapshot, driver, choice, self._state())
        self._due = max(self._due, world.state().time - TICK) + self._period
        looked = snapshot.stamp
        with self.meter.step():
            while executor.result is None or (executor.moving and world.state().time < self._due):
                state = self._state()
                if not self._period and state.time - looked > LOOK_PERIOD:  # A step may be long.
                    executor.see({name: self._mounted(name) for name in self._guarded}, state)
                    looked = state.time
                world.advance(executor.tick(state), TICK)
                self._on_tick()
        if executor.stop:
            world.halt()
            return replace(executor.result, completed=False, stop=executor.stop.reason)
        return executor.result

    def intervene(self, reason: str) -> None:
        self._executor.release()
        self._world.intervene()
        self.meter.restart()
        self._executor.arm(repositioned=True)

    def recover(self, stop: str) -> str:
        if not (self._executor.stop and self._executor.stop.cause.needs_hand):
            raise UnderstudyError(f"the robot stopped: {stop}")
        self.intervene(stop)
        return stop

    def _read(self, name: str) -> Reading:
        """Return a reading as the observer node would pass it on."""
        stream = self._streams[name]
        reading = self._mounted(name)
        return sensor_of(stream).compress(reading) if self._period else reading

    def _mounted(self, name: str) -> Reading:
        """A `mount` replaces the sensor's true pose, as it replaces tf on ROS."""
        reading, mount = self._world.read(name), self._streams[name].mount
        return reading if mount is None else replace(reading, pose=mount_matrix(mount))

    def _state(self) -> RobotState:
        state, imu = self._world.state(), self._streams.get("imu")
        if imu is None or imu.mount is None:
            return state
        roll, pitch = roll_pitch(self._mounted("imu"))
        return replace(state, roll=roll, pitch=pitch)


class _OnDemand(Mapping[str, Reading]):
    """One moment's readings, each sensed when it is first asked for."""

    def __init__(
        self,
        world: World,
        streams: Iterable[str],
        read: Callable[[str], Reading],
        known: Mapping[str, Reading],
    ) -> None:
        self._world, self._time, self._read = world, world.state().time, read
        self._readings: dict[str, Reading | None] = {**dict.fromkeys(streams), **known}

    def __getitem__(self, stream: str) -> Reading:
        reading = self._readings[stream]
        if reading is None:
            if self._world.state().time != self._time:
                raise RuntimeError(f"{stream!r} was first read after the robot had moved on")
            reading = self._readings[stream] = self._read(stream)
        return reading

    def __contains__(self, stream: object) -> bool:
        return stream in self._readings

    def __iter__(self) -> Iterator[str]:
        return iter(self._readings)

    def __len__(self) -> int:
        return len(self._readings)
