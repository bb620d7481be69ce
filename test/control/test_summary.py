"""What a launch says of its episodes."""

from understudy.control.summary import describe_episode, describe_run
from understudy.episode import EpisodeResult


def test_an_episode_that_needed_help_is_a_success_in_neither_line():
    helped = EpisodeResult("success", 53, 1)
    assert describe_episode(helped) == "finished with help, after 53 steps and 1 intervention"
    assert describe_run([helped]) == (
        "0 of 1 episode succeeded, and 1 finished with help; 1 intervention in all"
    )


def test_help_makes_no_success_of_another_outcome():
    results = [EpisodeResult("success", 1, 0), EpisodeResult("step_limit", 1200, 2)]
    assert list(map(describe_episode, results)) == [
        "success, after 1 step and 0 interventions",
        "step limit, after 1,200 steps and 2 interventions",
    ]
    assert describe_run(results) == "1 of 2 episodes succeeded; 2 interventions in all"
