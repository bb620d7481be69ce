"""Finding episodes and bad labels in the report, and mending them, in real Chromium."""

import shlex
from dataclasses import replace

import pytest

from support.data_commands import understudy
from support.episodes import (
    driving_settings,
    driving_steps,
    make_steps,
    write_driving,
    write_episode,
)
from support.models import write_tree
from understudy.datasets.reader import open_episode
from understudy.datasets.review import revise_review
from understudy.messages import Proposal
from understudy.workflows.report import sampling

SIZE = (30, 40)


def listed(shown):
    return shown.run(
        "[...document.querySelectorAll('#episode-table tbody tr:not([hidden]) td:first-child')]"
        ".map(cell => cell.firstChild.textContent)"
    )


def enter(shown, selector, value):
    shown.run(
        f"(field => {{ field.value = {value!r}; for (const kind of ['input', 'change'])"
        f" field.dispatchEvent(new Event(kind, {{bubbles: true}})) }})"
        f"(document.querySelector({selector!r}))"
    )


def follow(shown, selector):
    shown.run(
        "new Promise(done => { addEventListener('hashchange', done); "
        f"document.querySelector({selector!r}).click() }})"
    )


def run_copied(shown, selector):
    """Press Copy, and run what that selects as a shell would split it."""
    shown.click(f"{selector} button")
    program, *arguments = shlex.split(shown.run("getSelection().toString()"))
    assert (program, understudy(*arguments).code) == ("understudy", 0)


def test_every_episode_is_listed_and_can_be_sorted_filtered_and_opened(page, tmp_path):
    write_episode(tmp_path, "a", seed=10, tags=("wet",))
    write_episode(tmp_path, "b", seed=9, outcome="failure").rename(tmp_path / "stairs.bag")
    revise_review(write_episode(tmp_path, "c"), excluded=True, note="lens cap", tags=["wet"])
    write_episode(tmp_path, "empty", [], "interrupted")
    shown = page()
    assert "c scripted expert success 4 0 wet excluded lens cap" in shown.text("#episode-table")
    for order in (["b", "a", "c", "empty"], ["a", "b", "c", "empty"]):
        shown.click("#episode-table th:nth-child(6) button")
        assert listed(shown) == order
    filters = [
        ("#filter", "9", ["b"]),
        ("#filter", "STAIRS fail", ["b"]),
        ("#tag-filter", "wet", ["a", "c"]),
        ("#outcome-filter", "failure", ["b"]),
        ("#training-filter", "excluded", ["c"]),
    ]
    for selector, value, names in filters:
        enter(shown, selector, value)
        assert listed(shown) == names
        enter(shown, selector, "")
    follow(shown, "#episode-table tr:nth-child(3) a")
    assert "Note: lens cap" in shown.text("#about")


def test_a_bad_label_is_listed_first_and_the_copied_command_mends_it(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_FEATURED", 0)
    monkeypatch.setattr(sampling, "OTHERS", sampling.Room(0, 0))
    folder = tmp_path / "it's  $(here); `now`"
    path = write_episode(
        folder, "a", make_steps("a", ["forward", "reverse", "forward", "forward"], SIZE)
    )
    options = ("--model", write_tree(tmp_path / "tree.json"), "--overwrite")
    shown = page(*options)
    assert shown.text("#disagreements").startswith("a, step 1 Label reverse 10% Clone forward 90%")
    follow(shown, "#disagreements a")
    assert (shown.text("#place"), shown.count("#pictures.earlier")) == ("Step 1 of 4", 0)
    run_copied(shown, "#disagreements .copyable")
    assert [step.label for step in open_episode(path).outline()] == ["forward"] * 4 + [""]

    shown = page(*options)
    shown.click("#next")
    assert shown.text("#choices").startswith("Relabelled forward")
    assert (shown.count("#labels"), shown.count("#timeline .edited")) == (0, 1)


def test_a_stretch_of_bad_driving_is_one_entry_and_can_be_dropped_or_relabelled(page, tmp_path):
    steps = []
    for number, step in enumerate(driving_steps("a", 12)):
        speed, turn = step.label
        choice = replace(step.demonstration, values=(speed, turn + 0.4 * (3 <= number <= 5)))
        clone = Proposal(step.snapshot.id, "policy", choice)
        steps.append(replace(step, proposals=(*step.proposals, clone)))
    path = write_episode(tmp_path, "a", steps, settings=driving_settings())
    shown = page()
    assert shown.count("#disagreements li") == 1
    assert "steps 3 to 5" in shown.text("#labels") and "40% of the range" in shown.text("#labels")
    run_copied(shown, "#disagreements .copyable")
    shown.click("#edit summary")
    enter(shown, "#edit-last", "1")
    enter(shown, "#edit-label label:first-child input", "0.25")
    enter(shown, "#edit-label label:last-child input", "-7")
    run_copied(shown, "#edit-commands .copyable")
    edits = list(map(str, open_episode(path).review.edits))
    assert edits == ["steps 0 to 1 relabelled 0.25,-0.5", "steps 3 to 5 dropped"]
    shown = page("--overwrite")
    assert (shown.count("#charts path.relabelled"), shown.count("#charts path.dropped")) == (2, 2)


def test_a_marked_moment_has_its_picture_however_thinly_driving_is_sampled(
    page, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "MAX_EPISODE_POINTS", 2)
    understudy("edit", write_driving(tmp_path, count=9), "--steps", "5", "--mark")
    shown = page()
    shown.click("#next")
    assert shown.text("#place").startswith("Step 5 of 8")
    assert shown.text("#events") == "Marked: a difficult moment"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The steps of scripts/demo on short runs, with the shipped network in place of a new one."""
    folder = tmp_path_factory.mktemp("demo")
    task, episodes, results = folder / "task.yaml", folder / "episodes", folder / "results.json"
    task.write_text("extends: stepfield\nstep_limit: 6\n")
    simulated = ("--task", task, "--episodes", 2, "--jobs", 1)
    for command in (
        ("collect", *simulated, "--out", episodes),
        ("train", episodes, "--model", "tree", "--out", folder / "model.json"),
        ("evaluate", "pretrained", folder / "model.json", "forward", *simulated, "--out", results),
        (
            "report",
            episodes,
            "--model",
            "pretrained",
            "--results",
            results,
            "--out",
            folder / "r.html",
        ),
    ):
        ran = understudy(*command)
        assert ran.code == 0, ran.err
    return folder / "r.html"


@pytest.mark.parametrize("width", [390, 1440])
def test_the_demos_report_works_and_fits_a_phone_and_a_desktop(browser, demo, width):
    browser.resize(width)
    browser.open(demo)
    assert "2 failed runs of pretrained, by seed Step limit: 0, 1" in browser.text("#results")
    assert browser.count("#results .clone") == 2
    follow(browser, "#episode-table tr:nth-child(2) a")
    browser.press("ArrowRight")
    assert (browser.run("episode.seed"), browser.text("#place")) == ("1", "Step 1 of 6")
    assert browser.run(
        "Promise.all([...document.images].map(image => image.decode())).then(Boolean)"
    )
    browser.click("#edit summary")
    assert "--steps 1 --drop" in browser.text("#edit")
    parts = "[...document.querySelectorAll('td, th, button, select, input, code, #viewer img')]"
    unscrolled = f"{parts}.filter(part => !part.closest('.scroll'))"
    assert (
        browser.run(f"Math.max(...{unscrolled}.map(p => p.getBoundingClientRect().right))") < width
    )
    assert (browser.run("document.documentElement.scrollWidth"), browser.errors) == (width, [])
