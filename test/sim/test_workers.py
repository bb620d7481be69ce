"""Workers with a user's own code and files, and what is left when their command is killed."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.sim import workers
from understudy.sim.simulation import Setup

COMMAND = Path(sys.executable).with_name("understudy")
PLUGIN = """
import os
from pathlib import Path

import understudy
from understudy.messages import header
from understudy.sim.sensors import odometry
from understudy.state import Pose2D, RobotState

class Rail:
    def __init__(self, length):
        self.length, self.time, self.x = length, 1.0, 0.0
    def reset(self, seed, difficult=False): self.x = 0.0
    def rewind(self): self.time = 1.0
    def advance(self, command, seconds):
        self.x, self.time = self.x + command.linear * seconds, self.time + seconds
    def halt(self): pass
    def close(self): pass
    def state(self): return RobotState(self.time, Pose2D(self.x, 0, 0))
    def read(self, stream):
        return understudy.Reading(odometry(header(self.time, "odom"), "base", self.state().pose))
    def judge(self): return understudy.Termination("success" if self.x >= self.length else "")

class RailSection(understudy.TaskSection):
    name, paths = "rail", ("length",)
    length: str
    def world(self, settings, perturbed): return Rail(float(Path(self.length).read_text()))

class Ahead(understudy.Policy):
    name, before = "ahead", None
    def act(self, observation):
        assert not self.before or self.before["odometry"] is not None
        self.before = observation
        return 1, 0

class Stalled(understudy.Policy):
    def act(self, observation):
        Path(f"{os.getpid()}.pid").touch()
        __import__("time").sleep(60)
"""
TASK = """
plugins: [rail:RailSection, rail:Ahead]
name: rail
rail: {length: length.txt}
action_space: {type: twist, rate: 10, axes: {linear: {min: 0, max: 1}, angular: {min: -1, max: 1}}}
robot: {name: cart, streams: {odometry: {kind: odometry, topic: /odom}}, base: {twist: /cmd_vel}}
"""


@pytest.fixture
def rail(tmp_path):
    """A folder with a simulator of the user's own, in which MuJoCo cannot be imported."""
    files = {"rail.py": PLUGIN, "task.yaml": TASK, "length.txt": "2", "mujoco.py": "1 / 0"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    return {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": path}}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_workers_run_the_users_simulator_and_policies_without_mujoco(rail):
    line = "evaluate ahead rail:Ahead --task task.yaml --episodes 2 --jobs 2 --json"
    done = subprocess.run([COMMAND, *line.split()], capture_output=True, text=True, **rail)
    assert done.returncode == 0, done.stderr
    runs = [run for result in json.loads(done.stdout) for run in result["runs"]]
    results = [(run["outcome"], run["steps"], run["interventions"]) for run in runs]
    assert results == [("success", 23, 0)] * 4


def test_workers_end_when_their_command_is_killed(rail):
    line = "collect --policy rail:Stalled --task task.yaml --episodes 2 --jobs 2 --out runs"
    with subprocess.Popen([COMMAND, *line.split()], stderr=subprocess.DEVNULL, **rail) as command:
        try:
            wait_for(lambda: len(list(rail["cwd"].glob("*.pid"))) == 2)
        finally:
            command.kill()
    wait_for(lambda: not any(is_running(path.stem) for path in rail["cwd"].glob("*.pid")))
    assert not list((rail["cwd"] / "runs").glob(".*"))


def test_a_worker_with_no_shared_disk_gets_the_files_that_a_section_names(tmp_path, monkeypatch):
    field = tmp_path / "my field.csv"
    settings = load_settings("stepfield", changes={"task": {"course": {"field": str(field)}}})

    def elsewhere(address, jobs, calls):
        field.unlink()
        return [function(*arguments) for function, arguments, _ in calls]

    def seen(simulation, seed):
        return simulation.world.chassis.length, simulation.header("run", seed).settings

    def run(text):
        field.write_text(text)
        return workers.Workers(ray="cluster").run(seen, [Setup(settings, "forward")], [0])

    monkeypatch.setattr(workers, "run_on_ray", elsewhere)
    ((length, recorded),) = run("\n".join([",".join(["4.5"] * 11)] * 11))
    assert length < 1.2 and recorded == settings
    with pytest.raises(UnderstudyError, match=f"^{field}"):
        run("a,b\nc,d\n")
