"""`understudy evaluate --video`."""

import json

import cv2
import numpy as np
import pytest

from support.data_commands import understudy
from support.episodes import write_episode
from understudy.config import load_settings
from understudy.episode import EpisodeResult
from understudy.evaluation import video as videos
from understudy.sim.simulation import Setup, Simulation


def frames(path):
    video = cv2.VideoCapture(str(path))
    while (read := video.read())[0]:
        yield read[1].astype(int)


def test_a_video_changes_no_score_and_the_report_reads_them(tmp_path, monkeypatch):
    monkeypatch.setattr("understudy.cli.evaluate.VIDEO_RUNS", 1)
    monkeypatch.setattr(videos, "TICKS_PER_FRAME", 40)
    task, video = tmp_path / "short.yaml", tmp_path / "the runs é.mp4"
    task.write_text("extends: stepfield\nstep_limit: 2\n")
    command = ("evaluate", "forward", "--task", task, "--episodes", 2, "--jobs", 1, "--json")
    plain, filmed = understudy(*command), understudy(*command, "--video", video)
    assert (filmed.code, filmed.out) == (0, plain.out)
    assert "the first 1 of each policy's 2 runs" in filmed.err

    pictures = list(frames(video))
    assert len(pictures) == 3 + 2 * videos.FPS  # 2.6 s of driving, then the outcome
    change = np.abs(pictures[0] - pictures[-1]).max(axis=-1) > 60
    assert change[: videos.HEIGHT].sum() > 500, "the robot has moved"
    assert change[videos.HEIGHT :].sum() > 500, "the caption has changed"

    (tmp_path / "e.json").write_text(filmed.out)
    options = ("--results", tmp_path / "e.json", "--out", tmp_path / "r.html", "--json")
    table = json.loads(understudy("report", write_episode(tmp_path), *options).out)["tables"][0]
    assert table["rows"][0]["score"].items() <= json.loads(plain.out).items()


@pytest.mark.parametrize("task", ["stepfield", "pick_forward"])
def test_taking_pictures_leaves_a_run_as_it_was(task):
    def last_frames(filming):
        setup = Setup(load_settings(task, changes={"task": {"step_limit": 1}}), "expert")
        ticks, steps = iter(range(10**6)), []
        simulation = Simulation(
            setup, lambda: filming and next(ticks) % 30 == 0 and simulation.world.picture(64, 48)
        )
        simulation.reset(0)
        simulation.run("run", steps.append)
        simulation.world.close()
        readings = steps[-1].snapshot.readings.values()
        return [each.message.data.tobytes() for each in readings if hasattr(each.message, "data")]

    assert last_frames(filming=True) == last_frames(filming=False)


def test_a_run_that_needed_help_is_not_captioned_a_success():
    assert videos.result_caption(EpisodeResult("success", 30, 0)).startswith("success")
    assert "success" not in videos.result_caption(EpisodeResult("success", 30, 1))


@pytest.mark.parametrize(("name", "cause"), [("old.mp4", "--overwrite"), ("old.gif", ".mp4")])
def test_a_bad_video_name_is_refused_before_any_run(tmp_path, name, cause):
    (tmp_path / name).write_text("mine")
    ran = understudy("evaluate", "forward", "--video", tmp_path / name)
    assert (ran.code, ran.out, (tmp_path / name).read_text()) == (1, "", "mine")
    assert cause in ran.err
