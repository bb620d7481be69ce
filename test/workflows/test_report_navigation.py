"""Finding one's way about the report, in real Chromium."""

import json

import pytest

from support.episodes import make_steps, write_episode
from support.models import write_tree, write_vector_network
from understudy.config import load_settings
from understudy.workflows.report import diagram


@pytest.fixture
def shown(page, tmp_path):
    for name in "ab":
        write_episode(tmp_path, name, make_steps(name, size=(30, 40)))
    return page("--model", write_tree(tmp_path / "tree.json"))


def where(shown):
    listed = shown.run("$('episode').value")[0]
    assert listed == shown.run("episode.name")
    return listed, int(shown.text("#place").split()[1])


def test_a_step_survives_a_reload_and_back_returns_to_the_last_episode(shown):
    shown.click("#next")
    shown.choose("#episode", 1)
    shown.click("#next")
    shown.click("#next")
    shown.click("nav a[href='#data']")
    assert shown.run("location.hash") == "#episode=b&step=2"
    shown.reload()
    assert where(shown) == ("b", 2)
    shown.back()
    assert where(shown) == ("a", 1)


def test_arrow_keys_change_the_step_while_the_list_has_the_focus(shown):
    shown.run("$('episode').focus()")
    shown.press("ArrowRight")
    assert where(shown) == ("a", 1)


def test_the_next_disagreement_pauses_playing(shown):
    shown.click("#play")
    assert shown.text("#play") == "Pause"
    shown.click("#disagreement")
    assert (shown.text("#play"), shown.run("timer")) == ("Play", False)
    assert "disagrees" in shown.text("#choices")


@pytest.mark.parametrize("width", [390, 1024])
def test_results_fit_the_screen_with_no_word_broken(page, browser, tmp_path, width):
    write_episode(tmp_path)
    runs = [{"outcome": "success", "steps": 100, "interventions": 0}] * 100
    result = {"task": "stepfield", "course": "hard", "difficult": False, "seed": 0, "runs": runs}
    results = [
        {**result, "policy": name, "p_against_first": 1e-9} for name in ("m.json", "forward")
    ]
    (tmp_path / "e.json").write_text(json.dumps(results))
    browser.resize(width)
    shown = page("--results", tmp_path / "e.json")
    assert shown.run("document.documentElement.scrollWidth") == width
    cells = "[...document.querySelectorAll('.results th, .results td')]"
    assert shown.run(f"{cells}.every(c => c.scrollWidth <= c.clientWidth)")
    assert shown.run(f"Math.max(...{cells}.map(c => c.getBoundingClientRect().right))") < width
    assert shown.run("document.querySelector('.results tr').offsetHeight") < 60


def test_a_folded_branch_opens(page, tmp_path, monkeypatch):
    monkeypatch.setattr(diagram, "MAX_DEPTH", 1)
    write_episode(tmp_path)
    shown = page("--model", write_tree(tmp_path / "tree.json"))
    assert "spin_right (4 of 4)" not in shown.text("#clone")
    shown.click("#tree .subtree")
    assert "roll > 0: spin_right (4 of 4)" in shown.text("#clone")


def test_a_model_with_no_reason_says_why(page, tmp_path):
    write_episode(tmp_path, steps=make_steps(size=(30, 40)))
    model = write_vector_network(tmp_path / "linear.onnx", load_settings("stepfield"))
    assert "This linear model gives no reason" in page("--model", model).text("#reason")
