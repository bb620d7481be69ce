"""The loop's order of events, on a environment that follows a script."""

import time

import pytest

from understudy.config import load_settings
from understudy.control.loop import Decision, run_episode, run_reset
from understudy.control.task import Task
from understudy.episode import EpisodeResult, Step, new_episode_name
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Choice, Proposal, Snapshot, StepId, Termination
from understudy.policies.policy import ask_for_help

TASK = Task(load_settings("stepfield", changes={"task": {"step_limit": 4}}))


class Environment:
    driver = usual_driver = "policy"

    def __init__(self, terminations=None, stops=None, repositioned="", battery_low=False):
        self.terminations, self.stops = terminations or {}, stops or {}
        self.repositioned, self.battery_low = repositioned, battery_low
        self.events, self.steps = [], []

    def observe(self, step, previous_action):
        self.step = step.step
        self.events.append("observe")
        return Snapshot(step, 0.0, {}, previous_action)

    def judge(self):
        return self.terminations.get(self.step, Termination())

    def decide(self, snapshot):
        choices = {"expert": "reverse", "policy": "forward"}
        proposals = [Proposal(snapshot.id, who, Choice(what)) for who, what in choices.items()]
        return Decision(self.driver, tuple(proposals))

    def act(self, snapshot, driver, choice):
        self.events.append("act")
        stop = self.stops.get(self.step, "")
        return ActionResult(
            snapshot.id, choice.action, not stop, stop=stop, battery_low=self.battery_low
        )

    def intervene(self, reason):
        self.events.append("intervene")

    def recover(self, stop):
        self.events.append("recover")
        return self.repositioned

    def commit(self, step):
        self.events.append("commit")
        self.steps.append(step)

    def run(self):
        return run_episode(self, TASK, "e", self.commit)


def test_each_step_is_committed_before_the_next_observation():
    environment = Environment({2: Termination("success")})
    assert environment.run() == EpisodeResult("success", 2, 0)
    assert environment.events == ["observe", "act", "commit"] * 2 + ["observe", "commit"]


def test_only_the_driver_acts_and_the_label_is_the_demonstrators():
    environment = Environment()
    assert environment.run() == EpisodeResult("step_limit", 4, 0)
    assert (environment.steps[0].action, environment.steps[0].label) == ("forward", "reverse")


def test_a_run_with_an_intervention_is_no_success():
    environment = Environment({1: Termination(intervention="stuck"), 3: Termination("success")})
    result = environment.run()
    assert (result, result.success) == (EpisodeResult("success", 2, 1), False)
    assert [step.snapshot.previous_action for step in environment.steps] == [
        "",
        "forward",
        "",
        "forward",
    ]


@pytest.mark.parametrize("repositioned", ["", "tilted"])
def test_a_stopped_step_is_on_record_before_the_stop_is_waited_out(repositioned):
    environment = Environment(stops={0: "roll"}, repositioned=repositioned)
    assert environment.run().interventions == bool(repositioned)
    assert environment.events[:4] == ["observe", "act", "commit", "recover"]
    assert "intervene" not in environment.events
    assert environment.steps[1].snapshot.previous_action == ""


def test_a_low_battery_ends_the_run_between_episodes():
    class Resetting(Task):
        def reset(self, snapshot, seed, first):
            yield from (Choice("forward"), Choice("forward"))

    environment = Environment(battery_low=True)
    with pytest.raises(UnderstudyError, match="battery is low"):
        run_reset(environment, Resetting(TASK.settings), "e", 0, first=True)
    assert environment.events.count("act") == 1


def test_each_takeover_is_one_intervention():
    class Shared(Environment):
        def decide(self, snapshot):
            driver = "teleop" if self.step in (0, 1, 3) else "policy"
            return Decision(driver, (Proposal(snapshot.id, driver, Choice("forward")),))

    environment = Shared({4: Termination("success")})
    assert environment.run() == EpisodeResult("success", 4, 2)
    assert "intervene" not in environment.events


def test_a_takeover_that_answers_a_request_for_help_is_no_second_intervention():
    class LateNews(Environment):
        """Its `driver` is still the policy when the stop has been waited out."""

        def decide(self, snapshot):
            driver = "teleop" if self.step else "policy"
            choice = Choice("forward") if self.step else ask_for_help("novel")
            return Decision(driver, (Proposal(snapshot.id, driver, choice),))

    assert LateNews(stops={0: "help"}).run().interventions == 1


def test_the_skill_judges_an_action_that_an_intervention_cut_short():
    class Grasping(Task):
        def judge(self, snapshot, previous):
            return Termination("failure" if previous else "")

    environment = Environment(stops={0: "intervention"}, repositioned="marked")
    assert run_episode(
        environment, Grasping(TASK.settings), "e", environment.commit
    ) == EpisodeResult("failure", 1, 1)


def test_an_action_that_the_executor_refused_is_no_label():
    snapshot = Snapshot(StepId(), 0.0, {})
    proposals = (Proposal(snapshot.id, "teleop", Choice("forward")),)
    refused = ActionResult(snapshot.id, "", completed=False, stop="cannot see the ground ahead")
    assert Step(snapshot, "teleop", proposals, refused).label == ""


def test_episodes_begun_within_one_second_sort_in_order():
    names = [time.sleep(0.002) or new_episode_name() for _ in range(20)]
    assert names == sorted(names)


@pytest.mark.parametrize("answer", ["policy", "teleop"])
def test_a_request_for_help_is_one_intervention_however_answered_and_keeps_its_label(answer):
    plea = ask_for_help("lost")

    class Asking(Environment):
        def decide(self, snapshot):
            own = Proposal(snapshot.id, self.driver, Choice("forward") if self.step else plea)
            return Decision(self.driver, (own, Proposal(snapshot.id, "expert", Choice("reverse"))))

        def recover(self, stop):
            self.driver = answer
            return ""

    environment = Asking({3: Termination("success")}, stops={0: plea.reason})
    assert environment.run() == EpisodeResult("success", 1, 1)
    assert (environment.steps[0].label, environment.steps[1].intervention) == (
        "reverse",
        plea.reason,
    )
