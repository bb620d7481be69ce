"""The LoCoBot's back ends on live nodes."""

import subprocess

from support.graph import Launched
from understudy.datasets.folder import find_episodes

ROBOT = "{extends: locobot, streams: {overhead_colour: null, overhead_depth: null}}"


def test_three_episodes_are_collected_unattended_and_their_clone_runs_without_torch(tmp_path):
    (tmp_path / "robot.yaml").write_text(ROBOT)
    common = {"cwd": tmp_path, "speed": 4, "patience": 20, "backend": "topics"}
    with Launched(
        "record.launch", task="pick_forward", robot="robot.yaml", demonstrator="expert",
        episodes=3, out="episodes", **common,
    ) as launch:  # fmt: skip
        launch.finish(timeout=600)
    episodes = find_episodes([tmp_path / "episodes"])
    assert len(episodes) == 3
    assert sum(episode.result.success for episode in episodes) >= 2
    for episode in episodes:
        assert [step.action for step in episode.outline()][-2:] == ["grasp", ""]

    train = "understudy train episodes --model resnet18 --size 32x32 --epochs 1 --out clone.onnx"
    subprocess.run(train.split(), cwd=tmp_path, check=True)
    (tmp_path / "torch.py").write_text("raise SystemExit('a node imported torch')")
    with Launched(
        "autonomous.launch", model="clone.onnx", episodes=1, step_limit=1, out="driven",
        python_path=tmp_path, **common,
    ) as launch:  # fmt: skip
        launch.finish()
    (driven,) = find_episodes([tmp_path / "driven"])
    first = next(driven.outline())
    assert (first.driver, len(first.proposals[0].choice.scores)) == ("policy", 5)


def test_a_missing_pyrobot_is_explained(tmp_path):
    arguments = {"task": "pick", "backend": "pyrobot", "sim": "false", "out": tmp_path}
    with Launched("record.launch", **arguments) as launch:
        assert "github.com/facebookresearch/pyrobot" in launch.refusal()
