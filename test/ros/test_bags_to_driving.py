"""docs/your-robot.md: from a plain bag to continuous driving, with no YAML written by hand."""

import json
import subprocess

import pytest

from support.graph import Launched, until
from support.manual import DOCS, commands
from support.rover import PATIENT, Rover, running, write_demonstration
from understudy.datasets.folder import find_episodes
from understudy.messages import Proposal
from understudy.ros.topics import listen

IMPORT, TRAIN, IMPORT_ANOTHER, EVALUATE, REPORT, _, FINE_TUNE = commands(
    DOCS / "your-robot.md", "understudy "
)


def execute(words, folder, options=""):
    command = [*words, *options.split()]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    write_demonstration(folder / "drive.bag")
    execute(IMPORT, folder)
    execute(TRAIN, folder, "--size 32x32 --epochs 6 --from-scratch")
    return folder


def test_the_clone_is_scored_on_another_drive_and_fine_tuned(folder):
    write_demonstration(folder / "tuesday.bag", seconds=5, size=(128, 96))
    execute(IMPORT_ANOTHER, folder)
    score = json.loads(execute(EVALUATE, folder, "--json"))
    assert score["r2"]["angular"] > 0.5
    execute(REPORT, folder)
    assert "clone.onnx" in (folder / "report.html").read_text("utf-8")
    execute(FINE_TUNE, folder, "--epochs 1")
    assert (folder / "better.onnx").exists()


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
    execute(
        ["understudy", "evaluate", "clone.onnx", "--on", episode.path],
        folder,
        "--outputs offline.jsonl",
    )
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
