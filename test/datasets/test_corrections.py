"""A correction is training data, however the run turned out."""

from dataclasses import replace

import pytest

from support.episodes import SETTINGS, make_snapshot, make_step, write_episode
from understudy.config.loading import revise
from understudy.datasets.folder import find_episodes, training_episodes, why_left_out
from understudy.datasets.summary import summarise
from understudy.messages import Choice, Proposal

STRICT = revise(SETTINGS, changes={"task": {"train_on": "successes"}})


def write(folder, drivers, outcome="failure", coached=False):
    steps = [make_step(make_snapshot("run", n), "forward", each) for n, each in enumerate(drivers)]
    if coached:
        steps = [
            replace(
                s, proposals=(*s.proposals, Proposal(s.snapshot.id, "expert", Choice("reverse")))
            )
            for s in steps
        ]
    write_episode(folder, steps=steps, outcome=outcome, settings=STRICT, driver=drivers[0])


def labels(folder):
    (episode,), _ = training_episodes([folder])
    found = [step.label for step in episode.steps()]
    assert found == [step.label for step in episode.outline()]
    return found


@pytest.mark.parametrize("usual", ["policy", "expert"])
def test_of_a_failed_run_only_the_takeover_is_learnt(usual, tmp_path):
    write(tmp_path, [usual, "teleop", usual])
    assert labels(tmp_path) == ["", "forward", ""]
    assert summarise(*find_episodes([tmp_path])).labels["forward"] == 1


def test_the_experts_labels_on_a_looping_clone_are_learnt(tmp_path):
    write(tmp_path, ["policy"] * 2, "step_limit", coached=True)
    assert labels(tmp_path) == ["reverse"] * 2


@pytest.mark.parametrize(("driver", "coached"), [("policy", False), ("teleop", True)])
def test_a_failed_run_that_nobody_corrected_is_left_out(driver, coached, tmp_path):
    write(tmp_path, [driver] * 2, coached=coached)
    assert "trains on successes" in why_left_out(*find_episodes([tmp_path]))
