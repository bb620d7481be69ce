"""`collect` and `evaluate`, as a user runs them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from understudy.datasets.folder import find_episodes

COMMAND = Path(sys.executable).with_name("understudy")


def understudy(*arguments, cwd):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def result(*arguments, cwd):
    done = understudy(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def short(tmp_path):
    (tmp_path / "short.yaml").write_text("{extends: stepfield, step_limit: 5}")
    return ("--task", "short.yaml")


def test_collecting_again_adds_only_what_is_missing(short, tmp_path):
    collect = ("collect", *short, "--out", "episodes", "--seed", 4, "--jobs", 1, "--tag", "[b]x")
    assert result(*collect, "--episodes", 1, cwd=tmp_path)["episodes"] == 1
    again = result(*collect, "--episodes", 3, cwd=tmp_path)
    assert (again["episodes"], again["already_recorded"]) == (2, 1)
    headers = [episode.header for episode in find_episodes([tmp_path / "episodes"])]
    assert sorted((h.seed, h.tags) for h in headers) == [(seed, ("[b]x",)) for seed in (4, 5, 6)]
    assert result(*collect, "--episodes", 1, "--difficult", cwd=tmp_path)["episodes"] == 1


def test_the_teacher_gives_labels_too_and_the_robot_varies_unless_told_not_to(short, tmp_path):
    def record(folder, *options):
        arguments = ("collect", *short, "--out", folder, "--episodes", 1, "--jobs", 1, *options)
        assert result(*arguments, cwd=tmp_path)["episodes"] == 1
        episode = max(find_episodes([tmp_path / folder]), key=lambda each: each.header.name)
        step = next(episode.steps())
        return episode.header.policy, step.label, step.snapshot["range"].message.data.tobytes()

    expert, teacher = record("a"), record("a", "--policy", "teacher")
    assert teacher[0] == "teacher" and teacher[1]
    assert expert[2] == teacher[2] != record("a", "--no-vary")[2]


def test_scores_do_not_depend_on_the_number_of_workers(tmp_path):
    one, two = (
        result("evaluate", "straight", "--episodes", 3, "--jobs", jobs, cwd=tmp_path)
        for jobs in (1, 2)
    )
    assert one == two
    assert one["successes"] == sum(run["interventions"] == 0 for run in one["runs"])
    assert one["interval"][0] <= one["success_rate"] <= one["interval"][1]


def test_the_expert_crosses_the_users_own_short_field(tmp_path):
    (tmp_path / "my field.csv").write_text("\n".join([",".join(["4.5"] * 11)] * 11))
    arguments = ("expert", "--field", "my field.csv", "--episodes", 1, "--jobs", 1)
    score = result("evaluate", *arguments, cwd=tmp_path)
    assert score["successes"] == 1 and score["mean_steps"] < 28  # Two fields take over 30.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate froward", "Did you mean 'forward'?"),
        ("evaluate gone.json", "gone.json"),
        ("evaluate expert --task stairs", "the choices are follow, navigate, pick,"),
        ("evaluate expert --difficulty brutal", "'easy', 'standard' or 'hard'"),
        ("evaluate expert --episodes 0", "1 to 100000"),
        ("evaluate expert --field gone.csv --jobs 1", "gone.csv"),
        ("evaluate expert --out /dev/null/scores.json", "not a writable folder"),
        ("collect --out x --task pick --continuous --difficult", "none is --difficult"),
        ("collect --out x --seed -1", "seed"),
        ("collect --out x --continuous", "cannot reset"),
    ],
)
def test_bad_input_gets_one_line_naming_the_cause(arguments, cause, tmp_path):
    done = understudy(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1), done.stderr
    assert cause in done.stderr
