"""DAgger's rounds, with the real simulator, expert and tree."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from support.data_commands import understudy
from support.parking import PARKING
from understudy.cli.dagger import dagger
from understudy.cli.model_flags import ModelFlags
from understudy.cli.train import train_model
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.datasets.review import revise_review
from understudy.errors import UnderstudyError
from understudy.files import SCRATCH
from understudy.policies.model import load_model
from understudy.sim.seeds import EVALUATION
from understudy.sim.simulation import Setup
from understudy.sim.workers import Workers
from understudy.workflows.collect import collect
from understudy.workflows.dagger import Dagger, claim

STEPS = 3
SETTINGS = load_settings("stepfield", changes={"task": {"step_limit": STEPS}})
TAKEN = (0, 2)


def run_command(*arguments):
    app = typer.Typer()
    app.command()(dagger)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def seeds(folder):
    return sorted(episode.header.seed for episode in find_episodes([folder]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two finished rounds of two episodes."""
    root = tmp_path_factory.mktemp("dagger")
    list(collect(Setup(SETTINGS, "expert"), TAKEN, root / "demos", (), Workers(1)))
    run = Dagger(
        [root / "demos"],
        root / "rounds",
        ".json",
        Setup(SETTINGS, ""),
        episodes=2,
        seed=0,
        workers=Workers(1),
        train=lambda folders, out: train_model(folders, out, ModelFlags("tree")),
        track=lambda results, *_: results,
    )
    with claim(run.folder, {}, {}):
        assert [each.steps for each in run.rounds(2, TAKEN)] == [2 * STEPS] * 2
    return run


def test_each_round_is_driven_by_the_last_clone_on_new_seeds_and_labelled_by_the_expert(run):
    assert [seeds(run.folder / f"round-{number}") for number in (1, 2)] == [[1, 3], [4, 5]]
    for number in (1, 2):
        for episode in find_episodes([run.folder / f"round-{number}"]):
            assert episode.header.model_hash == load_model(run.model_path(number - 1)).hash
            for step in list(episode.outline())[:STEPS]:
                chosen = {each.source: each.choice.action for each in step.proposals}
                assert step.label == chosen["expert"]
                assert step.action == (chosen["policy"] or chosen["expert"])
    assert len(load_model(run.model_path(2)).card.training.episodes) == 6


def test_a_run_killed_in_mid_episode_resumes_to_the_same_tree(run, tmp_path):
    resumed = replace(run, folder=shutil.copytree(run.folder, tmp_path / "rounds"))
    resumed.model_path(2).unlink()
    first, second = sorted((resumed.folder / "round-2").glob("*.bag"))
    second.rename(f"{second}.active").write_bytes(first.read_bytes()[:5000])
    (left := resumed.folder / "round-2" / SCRATCH.format("0" * 32)).mkdir()
    list(resumed.rounds(2, TAKEN))
    assert first.exists() and not left.exists() and seeds(resumed.folder) == [1, 3, 4, 5]
    trees = [json.loads(each.model_path(2).read_text())["tree"] for each in (run, resumed)]
    assert trees[0] == trees[1]


def test_skipping_used_seeds_never_reaches_those_of_evaluation(run, tmp_path):
    late = replace(run, folder=tmp_path, setup=Setup(SETTINGS, "forward"), seed=EVALUATION - 2)
    with pytest.raises(UnderstudyError, match="the seed must be"):
        list(late.rounds(1, [EVALUATION - 1]))


def test_a_folder_serves_one_run_and_only_in_the_way_it_began(tmp_path):
    first, second = claim(tmp_path, {"--seed": 0}, {"--model": "tre"}), claim(tmp_path, {}, {})
    with first, pytest.raises(UnderstudyError, match="another"), second:
        pass
    with claim(tmp_path, {"--seed": 1}, {"--model": "tree"}):  # Nothing was made, so it may differ.
        (tmp_path / "round-0.json").touch()
    for seed, model, name in ((0, "tree", "--seed"), (1, "svm", "--model")):
        differing = claim(tmp_path, {"--seed": seed}, {"--model": model})
        with pytest.raises(UnderstudyError, match=f"differ in {name}"), differing:
            pass


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--by-cost", "--by-cost is for --model tree"),
        ("--task pick", "--task pick cannot be mixed with"),
        ("--expert forward", "the choices are expert, teacher"),
        ("--start forward", "neither a model file nor pretrained"),
    ],
)
def test_a_bad_option_is_refused_before_any_driving(run, tmp_path, options, cause):
    command = *run.demonstrations, "--start", "pretrained", "--into", tmp_path / "rounds"
    with pytest.raises(UnderstudyError, match=cause):
        run_command(*command, "--out", tmp_path / "m.onnx", "--model", "map", *options.split())
    assert not (tmp_path / "rounds").exists()


def test_the_command_passes_on_trains_options_and_replaces_nothing_unasked(run, tmp_path):
    out = tmp_path / "clone.json"
    command = (
        *run.demonstrations, "--start", run.model_path(0), "--into", tmp_path / "rounds",
        "--out", out, "--rounds", 1, "--episodes", 1, "--model", "tree", "--no-mirror", "--json",
    )  # fmt: skip
    (only,) = json.loads(run_command(*command))["rounds"]
    assert (only["episodes"], only["steps"]) == (1, STEPS)
    assert out.read_bytes() == Path(only["model"]).read_bytes()
    assert load_model(out).card.settings.task.mirror == ()
    revise_review(find_episodes(run.demonstrations)[0].path, excluded=True)
    with pytest.raises(UnderstudyError, match="differ in the demonstrations' content"):
        run_command(*command)
    out.write_text("mine")
    with pytest.raises(UnderstudyError, match="already exists"):
        run_command(*command)
    assert out.read_text() == "mine"


def test_a_continuous_task_is_corrected_by_its_expert_with_a_users_own_learner(tmp_path):
    (task := tmp_path / "parking.yaml").write_text(PARKING)
    common = "--task", task, "--episodes", 2, "--jobs", 1
    assert understudy("collect", *common, "--out", tmp_path / "demos").code == 0
    for gain, corrected in [(1, False), (0.3, True)]:
        ran = understudy(
            "dagger", tmp_path / "demos", *common, "--rounds", 1, "--json",
            "--into", tmp_path / f"{gain}", "--out", tmp_path / f"{gain}.onnx",
            "--model", "support.parking:Linear", "--option", f"gain={gain}", "--input", "odometry",
        )  # fmt: skip
        assert ran.code == 0, ran.err
        (only,) = json.loads(ran.out)["rounds"]
        assert only["steps"] == 80 and (only["corrections"] > 40) == corrected
    for step in find_episodes([tmp_path / "0.3" / "round-1"])[0].outline():
        chosen = {each.source: each.choice.values for each in step.proposals}
        assert step.label == chosen.get("expert", "")
