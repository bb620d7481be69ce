"""The fault campaign: break one thing while the robot moves, and see that it stops and stays so.

The tests assert what comes of each fault. benchmarks/faults.py also reports how soon.
"""

import math
import signal
import subprocess
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import rospy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool

from support.bench import Bench
from support.graph import Launched, Watcher, await_link, forget_launch, freeze_master, until
from understudy.config import load_settings
from understudy.messages import Choice, Heartbeat, Proposal
from understudy.robots.locobot.options import arms_of
from understudy.ros.topics import Publisher

DOUBLES = Path(__file__).parent / "doubles"
MOTION = ("drive", "arm")

# The overhead camera is left out: rendering it would only slow the robot's own.
LOCOBOT = "{extends: locobot, streams: {overhead_colour: null, overhead_depth: null}}"
TRACKS = "{extends: caster, base: {twist: null, tracks: {left: /l, right: /r, separation: 0.4}}}"
BACK_ENDS = {
    "twist": ("stepfield", "caster", "topics"),
    "tracks": ("stepfield", TRACKS, "topics"),
    "topics": ("pick_forward", LOCOBOT, "topics"),
    "pyrobot": ("pick_forward", LOCOBOT, "pyrobot"),
    "interbotix": ("pick_forward", "locobot_wx200_kobuki", "topics"),
    "create3": ("pick_forward", "locobot_wx250s_create3", "topics"),
}

SENSOR_FAULTS = {
    "stale_range": "has gone stale",
    "stale_odometry": "odom",  # It has gone stale, or sooner, shows none of the motion.
    "frozen_colour": "is frozen",
    "blind": "no valid pixel",
    "clock_stops": "clock has stopped",
}
CASTER_FAULTS = {"stale_imu": "has gone stale", "roll": "roll is", "pitch": "pitch is"}
LOCOBOT_FAULTS = {
    "stale_joints": "joint_states",
    "bumper": "bumper is pressed",
    "cliff": "cliff sensor",
    "wheel_drop": "wheel has dropped",
}
ESTOPS = ("estop_topic", "estop_key", "estop_caps_lock", "estop_button")
FINAL = ("kill_recorder", "kill_episode_manager", "ctrl_c", "terminal_closes", "roslaunch_dies")
"""Faults after which the run cannot go on."""
AT_REST = ("half_blind", "non_finite", "slow_policy")
"""Faults that strike between steps, so that no motion may begin."""


def faults_of(back_end):
    """Return every fault that applies to a back end, but for those that end the run."""
    caster = BACK_ENDS[back_end][0] == "stepfield"
    nodes = ["observer", "executor", "guard", "teleop", "scripted_expert"]
    nodes += ["terrain_features", "stuck_detector"] * caster
    return [
        *ESTOPS, *SENSOR_FAULTS, *(CASTER_FAULTS if caster else LOCOBOT_FAULTS),
        "clock_jumps_back", "joystick_goes", "freeze_executor", "freeze_teleop",
        "pad_silent", "terminal_hangs", "master_hangs", "estop_held_by_another",
        *(f"kill_{n}" for n in nodes),
    ]  # fmt: skip


@dataclass(frozen=True)
class Trial:
    fault: str
    during: str
    reason: str
    seconds: float
    """From the fault until the drivers had heard the stop that held."""


class Campaign:
    """The scripted expert on a `Bench` under `sim:=false`, recording, with an operator at hand."""

    def __init__(self, back_end, folder, timeout=None):
        task, robot, backend = BACK_ENDS[back_end]
        slack = f"{{safety: {{sensor_timeout: {timeout}, node_timeout: {timeout}}}}}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "base.yaml").write_text(f"{{extends: {task}, robot: {robot}}}")
        self._task = folder / "task.yaml"
        self._task.write_text(f"{{extends: base.yaml, robot: {slack if timeout else '{}'}}}")
        self._folder, self._backend = folder, backend
        self.settings = load_settings(str(self._task))
        self._has_arm = bool(arms_of(self.settings.robot))
        self._quiet = 2 * min(self.settings.robot.safety.node_timeout, 1)
        self.diagnostics = []
        self.unprovoked = []
        """The reasons of stops that no fault was meant to cause."""

    def __enter__(self):
        forget_launch()
        for part in ("use_base", "use_arm", "use_camera"):
            rospy.set_param(f"/{part}", True)
        with ExitStack() as stack:
            self.watcher = stack.enter_context(Watcher())
            self.bench = stack.enter_context(Bench(self.settings, 2 if self._has_arm else 1))
            self._estop = rospy.Publisher("/understudy/estop", Bool, queue_size=1)
            self._joy = rospy.Publisher("/joy", Joy, queue_size=5)
            rospy.Subscriber("/diagnostics", DiagnosticArray, self._on_diagnostics)
            self.launch = stack.enter_context(
                Launched(
                    "autonomous.launch", model="expert", sim="false", task=self._task,
                    backend=self._backend, out=self._folder / "episodes", python_path=DOUBLES,
                )
            )  # fmt: skip
            self.watcher.phase("idle")
            until(lambda: self.watcher.status and not self.watcher.status.blocker, "every node")
            self.launch.says("Press s")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.__exit__(*error)
        until(lambda: not self.launch.nodes(), "the nodes to end")

    def trial(self, fault, during="drive"):
        """Strike with one fault, check all that must follow, and mend it."""
        # The expert backs away from a bump by design, so for that fault the operator drives.
        by_hand = (fault, during) == ("bumper", "drive")
        self._get_moving(during, by_hand)
        self.diagnostics.clear()
        expected, mend, struck = self._strike(fault)

        def stop_heard():
            last = max(self.bench.heard(MOTION, 0))
            times = [self.bench.heard(["zero"], max(last, struck))]
            if during == "grasp":  # It comes once, so perhaps before a slow strike has ended.
                times.append(self.bench.heard(["halt"], last))
            reason = next((text for text in self.diagnostics if expected in text), "")
            return all(times) and reason and (max(each[0] for each in times), reason)

        until(stop_heard, lambda: f"{fault} to stop the robot: {set(self.diagnostics)}", 30)
        time.sleep(self._quiet / 2)
        stopped, reason = stop_heard()
        if fault not in FINAL:
            mend()
            until(lambda: self._all_well(), lambda: f"{fault} to mend: {self.watcher.status}")
            self.watcher.key("i")
        time.sleep(self._quiet)
        assert not self.bench.heard(MOTION, stopped), f"the robot moved again after {fault}"
        # One each from the executor, the guard, and an executor that has been started again.
        assert len(self.bench.heard(["halt"], struck)) <= 3, f"the arm sank, halted for {fault}"
        assert fault in FINAL or self.watcher.status.stop, f"the stop for {fault} did not latch"
        if by_hand:
            self.watcher.command("takeover")
        return Trial(fault, during, reason, stopped - struck)

    def trial_at_rest(self, fault):
        """Have a fault waiting for the next step, which must then not begin. Return the reason."""
        watcher = self.watcher
        self._get_moving("drive")
        printed = len(self.launch.output)
        watcher.command("takeover")
        step = watcher.phase("decide", driver="teleop").id.step

        def await_move(step):
            self.launch.says(f"Step {step}: your move", printed)

        await_move(step)
        done = threading.Event()
        if fault == "non_finite":
            publisher = Publisher("/understudy/proposal/teleop", Proposal, latch=False)
            await_link("/understudy/proposal/teleop", "episode_manager")
            began = time.monotonic()
            publisher.send(Proposal(watcher.loop.id, "teleop", Choice("forward", (math.nan,))))
        elif fault == "half_blind":
            self.bench.faults.add(fault)
            watcher.key("j")
            await_move(step + 1)
            began = time.monotonic()
            watcher.key("i")
        else:  # Alive by its heartbeat, but never answering.
            _beat_as("scripted_expert", done)
            revive = self.launch.signal("scripted_expert", signal.SIGSTOP)
            watcher.key("j")
            await_move(step + 1)
            began = time.monotonic()
            watcher.command("takeover")
        reason = watcher.stopped()
        self.bench.faults.clear()
        done.set()
        revive() if fault == "slow_policy" else watcher.command("takeover")
        time.sleep(self._quiet)
        assert not self.bench.heard(MOTION, began), f"the robot moved despite {fault}"
        return reason

    def _all_well(self):
        status = self.watcher.status
        self.watcher.status = None  # Only a status from now on shows that the executor is back.
        time.sleep(0.15)
        return status and self.watcher.status and not self.watcher.status.blocker

    def _get_moving(self, during, by_hand=False):
        """Arm, and wait until the base is early in a forward step, or the arm in a grasp."""
        watcher, bench = self.watcher, self.bench
        action, kind = ("grasp", "arm") if during == "grasp" else ("forward", "drive")
        await_link("/understudy/estop", "executor")
        await_link("/joy", "teleop")
        bench.restage = during == "drive" or not self._has_arm
        until(lambda: not bench.restage)
        time.sleep(0.5)
        watcher.arm()
        armed = time.monotonic()
        if by_hand:
            watcher.command("takeover")

        def moving():
            state = watcher.loop
            if watcher.status.stop:
                self.unprovoked.append(watcher.status.stop)
                watcher.arm()
            if state.phase == "idle":
                watcher.command("start")
                time.sleep(0.2)
            if by_hand and state.phase == "decide":
                watcher.key("i")
            if by_hand and state.driver != "teleop":
                return False
            now = time.monotonic()
            recent = bench.heard([kind], max(armed, now - 0.25))
            timely = recent and (during == "grasp" or recent[0] > now - 0.1)
            return state.phase == "act" and state.choice.action == action and timely

        until(moving, lambda: f"a {during}: {watcher.loop}")

    def _strike(self, fault):
        """Cause a fault. Return part of the reason expected, what mends it, and when it struck."""
        bench, launch = self.bench, self.launch
        kind, _, node = fault.partition("_")
        reasons = {**SENSOR_FAULTS, **CASTER_FAULTS, **LOCOBOT_FAULTS}
        if kind in ("kill", "freeze"):
            revive = launch.signal(node, signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
            # roslaunch shuts the rest down when the manager dies, and may be the quicker.
            expected = {"episode_manager": "", "executor": "executor"}.get(
                node, f"{node} is silent"
            )
            return expected or " ", revive, time.monotonic()
        struck = time.monotonic()
        if fault in reasons:
            bench.faults.add(fault)
            return reasons[fault], bench.faults.clear, struck
        if fault == "clock_jumps_back":
            bench.clock_offset -= 5
            return "clock", lambda: None, struck
        if fault == "joystick_goes":
            self._joy.unregister()
            return "joystick has gone", self._plug_in_joystick, struck
        if fault == "pad_silent":
            for _ in range(15):  # As with autorepeat.
                time.sleep(0.05)
                self._joy.publish(buttons=[0, 0])
            return "joystick has gone", lambda: None, time.monotonic()
        if fault == "terminal_hangs":
            launch.answers = False
            return "does not answer", lambda: setattr(launch, "answers", True), struck
        if fault == "master_hangs":
            return "master", freeze_master(), struck
        if fault == "estop_held_by_another":
            return self._hold_estop_from_another_node()
        if fault in ("ctrl_c", "roslaunch_dies"):
            launch.process.send_signal(signal.SIGINT if fault == "ctrl_c" else signal.SIGKILL)
            return "shut down", None, struck
        if fault == "terminal_closes":
            launch.hang_up()
            return "terminal has closed", None, struck
        {
            "estop_topic": lambda: self._estop.publish(True),
            "estop_key": lambda: launch.type("\x1b[A "),  # An arrow key must not swallow it.
            "estop_caps_lock": lambda: launch.type("K"),
            "estop_button": lambda: self._joy.publish(buttons=[0, 1]),
        }[fault]()
        return "emergency stop", self._release_estops, struck

    def _hold_estop_from_another_node(self):
        """Our `false` must not release its `true`."""
        holder = subprocess.Popen(["rostopic", "pub", "/understudy/estop", "std_msgs/Bool", "true"])
        until(lambda: "held by" in self.watcher.status.blocker, "the hold")
        struck = time.monotonic()
        self._estop.publish(False)
        self.watcher.command("arm")

        def release():
            holder.send_signal(signal.SIGINT)
            holder.wait()

        return "emergency stop", release, struck

    def _plug_in_joystick(self):
        self._joy = rospy.Publisher("/joy", Joy, queue_size=5)
        await_link("/joy", "teleop")

    def _release_estops(self):
        self._estop.publish(False)
        self._joy.publish(buttons=[0, 0])

    def _on_diagnostics(self, array):
        self.diagnostics += [status.message for status in array.status if status.level == 2]


def _beat_as(node, done):
    publisher = Publisher("/understudy/heartbeat", Heartbeat, latch=False)
    await_link("/understudy/heartbeat", "executor")

    def beat():
        while not done.wait(0.05):
            publisher.send(Heartbeat(node))

    threading.Thread(target=beat, daemon=True).start()
