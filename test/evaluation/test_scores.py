import pytest
from scipy.stats import binomtest

from understudy.episode import EpisodeResult
from understudy.evaluation.scores import Score, paired_p_value, percent
from understudy.sim.seeds import evaluation_seeds, training_seeds

WON, HELPED = EpisodeResult("success", 48, 0), EpisodeResult("success", 90, 1)


def test_the_papers_two_runs_in_five_give_its_wide_interval():
    score = Score.of([WON] * 2 + [HELPED] * 3)
    assert (score.successes, score.success_rate, score.interventions_per_run) == (2, 0.4, 0.6)
    assert score.interval == pytest.approx((0.1176, 0.7693), abs=1e-4)


def test_the_paired_test_counts_only_the_seeds_that_differ():
    first, second = [WON] * 6 + [HELPED] * 4, [HELPED] * 5 + [WON] + [HELPED] * 4
    assert paired_p_value(first, second) == pytest.approx(2 * 0.5**5)
    assert paired_p_value(first, first) == 1


def test_no_recording_can_have_an_evaluation_seed():
    assert max(training_seeds(2**32 - 1, 1)) < min(evaluation_seeds(0, 1))


def test_nearly_all_is_never_shown_as_all():
    assert [percent(n / 200) for n in (0, 1, 60, 199, 200)] == [
        "0%",
        "0.5%",
        "30%",
        "99.5%",
        "100%",
    ]


@pytest.mark.parametrize("wins, count", [(0, 1), (1, 1), (3, 6), (2, 7), (200, 200), (431, 1000)])
def test_the_interval_and_the_p_value_are_scipys(wins, count):
    won, lost = EpisodeResult("success", 1, 0), EpisodeResult("failure", 1, 0)
    ours, theirs = [won] * wins + [lost] * (count - wins), [lost] * wins + [won] * (count - wins)
    expected = binomtest(wins, count)
    assert Score.of(ours).interval == pytest.approx(tuple(expected.proportion_ci(method="wilson")))
    assert paired_p_value(ours, theirs) == pytest.approx(expected.pvalue)
