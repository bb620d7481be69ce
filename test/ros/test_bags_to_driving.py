"""From a plain bag to continuous driving in three commands, with no YAML written by hand."""

import json
import subprocess

import pytest

from support.graph import Launched, until
from support.rover import PATIENT, Rover, running, write_demonstration
from understudy.datasets.folder import find_episodes
from understudy.messages import Proposal
from understudy.ros.topics import listen


def understudy(command, folder):
    subprocess.run(["understudy", *command.split()], cwd=folder, check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    write_demonstration(folder / "drive.bag")
    understudy("import drive.bag --out episodes", folder)
    options = "--size 32x32 --epochs 6 --from-scratch"
    understudy(f"train episodes --model resnet18 {options} --out clone.onnx", folder)
    return folder


def test_the_clone_follows_the_corridor_without_braking(folder):
    patient = {"action_space": {"timeout": 1}, "robot": {"safety": PATIENT, "name": "other"}}
    (folder / "task.yaml").write_text(json.dumps({"extends": "episodes/task.yaml", **patient}))
    rover = Rover()
    rover.corridor.place(aside=0.2, askew=-0.3, way=1)  # Straight on, it would soon hit.
    with running("autonomous.launch", "task.yaml", rover, model="clone.onnx", cwd=folder) as run:
        assert "clone.onnx learnt on another robot" in run.launch.output
        run.start()

        def over():
            assert not run.watcher.status.stop
            return rover.corridor.crashed or rover.corridor.progress > 2.5

        until(over, "2.5 m")
        speeds = [linear for linear, _ in rover.since(0)]
    assert not rover.corridor.crashed
    assert all(speeds[next(at for at, speed in enumerate(speeds) if speed) :])


def test_a_replay_through_the_live_nodes_gives_the_offline_outputs(folder):
    episode, live = find_episodes([folder / "episodes"])[0], []
    understudy(f"evaluate clone.onnx --on {episode.path} --outputs offline.jsonl", folder)
    lines = map(json.loads, (folder / "offline.jsonl").read_text().splitlines())
    offline = {line["step"]: line["scores"] for line in lines}
    tap = listen("/understudy_replay/proposal/policy", Proposal, live.append)
    arguments = {"bag": episode.path, "model": "clone.onnx", "period": 0, "cwd": folder}
    with Launched("replay.launch", **arguments) as launch:
        assert launch.finish().count("live: ") == episode.length
    tap.unregister()
    compared = [each for each in live if each.id.step in offline]
    assert len(compared) > 0.9 * len(offline)  # The tap may connect after the first few.
    assert all(list(each.choice.scores) == offline[each.id.step] for each in compared)
