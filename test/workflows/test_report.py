"""`understudy report`, from the command to the page in real Chromium."""

import dataclasses
import json
from urllib.parse import unquote

import numpy as np
import pytest

from support.data_commands import understudy
from support.episodes import make_snapshot, make_step, make_steps, write_episode
from support.models import write_network, write_tree
from support.networks import write_spotter
from understudy.config import load_settings
from understudy.config.loading import revise
from understudy.datasets.reader import open_episode
from understudy.datasets.review import revise_review
from understudy.evaluation.driving import Trial, driving_figures
from understudy.messages import Choice, Proposal, Reading
from understudy.policies.card import Epoch, Training
from understudy.sim import sensors
from understudy.sim.measures import Measures
from understudy.workflows.report import growth, sampling
from understudy.workflows.report.data import describe_data

MARKUP = """</script><img src=x onerror="hit=1"><script>hit=1</script>{{ 7*7 }}[red]'é"""
SIZE = (30, 40)


def grid(shown):
    return unquote(shown.run("document.querySelector('#drawings img').src"))


def evaluation(policy, successes, failures=0, **changes):
    runs = [{"outcome": "success", "steps": 10, "interventions": 0}] * successes
    runs += [{"outcome": "success", "steps": 20, "interventions": 2}] * failures
    fixed = {"task": "stepfield", "course": "hard", "difficult": False, "seed": 0}
    return {"policy": policy, **fixed, "p_against_first": None, "runs": runs, **changes}


def tables(folder, *options):
    ran = understudy("report", folder, "--out", folder / "r.html", "--json", *options)
    assert ran.code == 0, ran.err
    return json.loads(ran.out)["tables"]


def test_the_viewer_steps_through_both_choices_and_the_rule(page, tmp_path):
    write_episode(tmp_path, "a", make_steps("a", size=SIZE))
    write_episode(tmp_path, "b", make_steps("b", ["reverse"], SIZE, "teleop"), driver="teleop")
    shown = page("--model", write_tree(tmp_path / "tree.json"))

    assert shown.text("#choices") == "Scripted expert forward Clone forwardagrees"
    assert "near_centre_height <= 0.1 How far the near centre cell's" in shown.text("#reason")
    assert shown.text("#reason").endswith(" m")
    assert "agrees on 2 of 4" in shown.text("#about")
    assert (grid(shown).count("<g "), grid(shown).count("'tested'")) == (9, 1)
    assert "Outlined cells" in shown.text("#drawings")
    images = "[...pictures.querySelectorAll('img')]"
    widths = f"Promise.all({images}.map(i => i.decode().then(() => i.naturalWidth)))"
    assert shown.run(widths) == [40, 40]
    first_frame = shown.run("document.images[0].src")

    shown.click("#next")
    assert shown.text("#choices") == "Scripted expert spin_left Clone forwarddisagrees"
    assert shown.run("document.images[0].src") != first_frame
    shown.click("#disagreement")
    assert shown.text("#place") == "Step 3 of 4"
    for key, place in (("ArrowRight", 4), ("ArrowRight", 4), ("ArrowLeft", 3)):
        shown.press(key)
        assert shown.text("#place") == f"Step {place} of 4"
    shown.choose("#episode", 1)
    assert shown.text("#choices").startswith("Operator reverse")
    assert shown.count("#tree circle") == 3


def test_tags_notes_names_and_reasons_stay_text(page, tmp_path):
    settings = load_settings("stepfield")
    changes = {"task": {"name": MARKUP, "actions": {MARKUP: {}}}, "robot": {"name": MARKUP}}
    settings = revise(settings, changes=changes)
    step = make_step(make_snapshot("a", 0, size=SIZE), MARKUP)
    clone = Proposal(step.snapshot.id, "policy", Choice(MARKUP, reason=MARKUP))
    step = dataclasses.replace(step, proposals=(*step.proposals, clone), intervention=MARKUP)
    fields = {"driver": "policy", "policy": MARKUP, "tags": (MARKUP,), "settings": settings}
    revise_review(write_episode(tmp_path, "a", [step], **fields), note=MARKUP, excluded=True)
    results = tmp_path / "results.json"
    results.write_text(json.dumps(evaluation(MARKUP, 1, course=MARKUP)))
    model = write_tree(tmp_path / "<img src=x onerror=hit=1>.json", settings)

    for options, places in (
        (("--results", results), ("h1", "#results", "#about", "#events", "#reason", "#data")),
        (("--overwrite",), ("#episode-table",)),
        (("--model", model, "--overwrite"), ("#scores", "#choices")),
    ):
        shown = page(*options)
        assert [place for place in places if MARKUP not in shown.text(place)] == []
        assert (shown.count("script"), shown.count("[onerror]")) == (2, 0)
        assert shown.run("typeof hit") == "undefined"
    assert model.name in shown.text("#clone")
    printed = understudy("report", tmp_path, "--out", tmp_path / "again.html").out
    assert MARKUP in printed


def test_a_network_shows_its_curves_and_where_it_looked(page, tmp_path):
    step = make_step(make_snapshot("a", 0), "forward")
    rgb = np.zeros((32, 32, 3), np.uint8)
    rgb[:8, 24:, 0] = 255
    colour = Reading(sensors.colour_image(step.snapshot["colour"].message.header, rgb))
    snapshot = dataclasses.replace(step.snapshot, readings={"colour": colour})
    steps = [dataclasses.replace(step, snapshot=snapshot)]
    write_episode(tmp_path, "a", steps, settings=load_settings("pick"))
    curves = [Epoch(training_loss=1, training_accuracy=0.5)]
    model = write_spotter(tmp_path / "net.onnx", Training(curves=curves, best_epoch=1))
    shown = page("--model", model)

    glow = shown.run(
        "[...document.querySelector('canvas').getContext('2d').getImageData(0,0,4,4).data]"
    )
    assert np.argwhere(np.reshape(glow, (4, 4, 4))[..., 3]).tolist() == [[0, 3]]
    assert "Grad-CAM" in shown.text("#pictures")
    assert shown.run("document.querySelector('#curves').naturalWidth") > 0


def test_a_trained_tree_has_its_confusion_matrix_and_learning_curve(page, tmp_path, monkeypatch):
    for name in "abcdef":
        write_episode(tmp_path, name, make_steps(name, size=SIZE))
    understudy("train", tmp_path, "--model", "tree", "--out", tmp_path / "tree.json")
    monkeypatch.setattr(growth, "MAX_STEPS", 25)
    shown = page("--model", tmp_path / "tree.json")

    cells = "[...document.querySelectorAll('.right, .wrong')].map(cell => +cell.innerText)"
    assert np.reshape(shown.run(cells), (8, 8)).sum(axis=1).tolist() == [2, 0, 0, 1, 0, 1, 0, 0]
    assert shown.count("#growth polyline") == 2
    assert "It uses 5 of the clone's 6 episodes" in shown.text("#clone")
    assert "trained on this" in shown.text("#about")
    assert "24 scripted, 0 by an operator" in shown.text("#data")


def test_pictures_are_capped_favour_the_rare_failure_and_say_so(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "FEATURED", sampling.Room(7, 0))
    monkeypatch.setattr(sampling, "MAX_EPISODE_FRAMES", 3)
    for name in "abcd":
        write_episode(tmp_path, name, outcome="failure" if name == "d" else "success")
    shown = page()
    assert shown.run("episodes.filter(e => !e.crowded).map(e => e.name)") == ["a", "d"]
    assert "Outlined" not in shown.text("#drawings")  # There is no rule to outline.
    assert "16 executed steps in 4 episodes" in shown.text("#data")
    shown.choose("#episode", 1)
    assert "Of its 5 steps, 3 have pictures" in shown.text("#about")
    assert f"understudy report {tmp_path}/b.bag --out ./b.html" in shown.text("#more")
    shown.click("#next")
    assert shown.text("#choices") == "Scripted expert spin_left"
    assert shown.text("#pictures").startswith("From step 0.")


def test_a_step_that_cannot_be_read_says_why(page, tmp_path):
    steps = make_steps(size=SIZE)
    steps[0].snapshot["range"].message.data[:] = 0
    write_episode(tmp_path, steps=steps)
    shown = page("--model", write_tree(tmp_path / "tree.json"))
    assert "no valid pixel" in shown.text("#reason")
    assert "no action" in shown.text("#choices")
    shown.click("#next")
    assert grid(shown).count("<g ") == 9


def test_no_empty_table_is_printed_for_runs_that_have_no_outcome(tmp_path):
    write_episode(tmp_path, "cut", make_steps("cut"), "interrupted")
    printed = understudy("report", tmp_path, "--out", tmp_path / "report.html").out
    assert "With no outcome, and not counted: 1 of" in printed
    assert "95% interval" not in printed


def test_runs_are_scored_by_driver_with_real_and_simulated_apart(tmp_path):
    def run(name, outcome, helped=False, **fields):
        steps = make_steps(name, driver="policy")
        steps[1] = dataclasses.replace(steps[1], intervention="stuck" * helped)
        real = {"driver": "policy", "policy": "m.json", "model_hash": "a" * 64, "simulated": False}
        return write_episode(tmp_path, name, steps, outcome, **{**real, **fields})

    run("won", "success")
    run("helped", "success", helped=True)
    revise_review(run("relabelled", "success"), outcome="failure")
    revise_review(run("excluded", "failure"), excluded=True)
    run("cut", "interrupted")
    run("retrained", "interrupted", model_hash="b" * 64)
    run("baseline", "failure", policy="forward", model_hash="")
    run("simulated", "success", simulated=True)

    real, simulated = tables(tmp_path)
    assert (real["simulated"], real["conditions"]) == (False, "stepfield")
    baseline, clone, retrained = real["rows"]
    assert (baseline["driver"], clone["driver"]) == ("forward (baseline)", "m.json (aaaaaaaa)")
    assert (retrained["score"], retrained["interrupted"], clone["interrupted"]) == (None, 1, 1)
    assert [row["score"]["episodes"] for row in simulated["rows"]] == [1]

    printed = understudy("report", tmp_path, "--out", tmp_path / "again.html").out
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert lines[0] == "Real robot: stepfield (recorded episodes)"
    assert "m.json (aaaaaaaa) 4 4.0 0.25 1 (25%) 5%–70%" in lines
    assert "With no outcome, and not counted: 1 of m.json (aaaaaaaa)" in lines
    assert "Simulated: stepfield, paper course (recorded episodes)" in lines


def test_imported_driving_is_not_scored_with_the_operators_marked_runs(tmp_path):
    write_episode(tmp_path, "a", make_steps("a", driver="teleop"), driver="teleop")
    write_episode(
        tmp_path, "b", make_steps("b", driver="teleop"), driver="teleop", tags=("imported",)
    )
    rows = tables(tmp_path)[0]["rows"]
    assert [row["driver"] for row in rows] == ["operator", "operator (imported)"]


def test_results_are_drawn_beside_baselines_and_labelled_simulated(page, tmp_path):
    write_episode(tmp_path, simulated=False)
    results = [
        evaluation("m.json", 8, 2, kind="tree", seed=30),
        evaluation("forward", 5, 5, p_against_first=0.25, seed=30),
    ]
    (tmp_path / "e.json").write_text(json.dumps(results, indent=2), "utf-8-sig", newline="\r\n")
    text = page("--results", tmp_path / "e.json").text("#results")
    assert "Simulated stepfield, hard course" in text
    assert "m.json Clone A tree model. 80% (8) 49%–94% 10 12.0 0.40" in text
    assert "forward (baseline) Always drives forward" in text
    assert "50% (5) 24%–76% 10 15.0 1.00 0.25" in text
    assert "2 failed runs of m.json, by seed Finished with help: 38, 39" in text


def test_an_evaluation_of_driving_has_its_other_figures_on_a_phone_too(page, browser, tmp_path):
    write_episode(tmp_path)
    measures = [Measures(seconds, 5.0, 0.5, contacts=1, score=0.25) for seconds in (11.9, 12.1)]
    runs = [Trial("success", 10, 0, each) for each in measures]
    (tmp_path / "e.json").write_text(json.dumps(evaluation("m.onnx", 2, **driving_figures(runs))))
    browser.resize(390)
    shown = page("--results", tmp_path / "e.json")
    assert "m.onnx 0.250 12.0 (11.9–12.1) 0.50" in shown.text(".driving")
    assert shown.run("document.documentElement.scrollWidth") == 390


def test_a_long_path_wraps_only_at_its_slashes(page, tmp_path):
    write_episode(tmp_path)
    policy = "/home/robotics/experiments/stepfield/september/rounds/pruned_tree.json"
    (tmp_path / "e.json").write_text(json.dumps(evaluation(policy, 1)))
    shown = page("--results", tmp_path / "e.json")
    lines = shown.run(
        "[...document.querySelector('.clone .driver').childNodes].filter(n => n.data).map(n => {"
        "const r = new Range(); r.selectNode(n); return [...r.getClientRects()].map(b => b.y)})"
    )
    assert shown.text(".clone .driver") == policy
    assert {len(set(each)) for each in lines} == {1} and lines[0] != lines[-1]


def test_of_a_failed_run_only_the_corrections_count_as_demonstrated(tmp_path):
    strict = load_settings("stepfield", changes={"task": {"train_on": "successes"}})
    steps = make_steps("a")
    steps[1] = make_steps("a", driver="teleop")[1]
    path = write_episode(tmp_path, "a", steps, "failure", settings=strict)
    data = describe_data([open_episode(path)])
    assert (sum(data.labels.values()), data.labels["spin_left"], data.scripted) == (1, 1, 0)


NO_RESULTS = {
    "empty": "",
    "no results": "[]",
    "cut short": "{",
    "other JSON": '{"policy": "x"}',
    "no runs": json.dumps(evaluation("x", 0)),
    "endless run": json.dumps(evaluation("x", 1)).replace("10", "9" * 400),
    "deep": "[" * 9999,
}


@pytest.mark.parametrize("content", NO_RESULTS.values(), ids=NO_RESULTS)
def test_a_file_that_is_no_results_is_refused_by_name(tmp_path, content):
    write_episode(tmp_path)
    (tmp_path / "e.json").write_text(content)
    ran = understudy("report", tmp_path, "--results", tmp_path / "e.json", "--out", tmp_path / "r")
    assert (ran.code, ran.err.count("\n")) == (1, 1)
    assert "e.json" in ran.err
    assert not (tmp_path / "r").exists()


def test_another_tasks_model_and_an_existing_page_are_refused(tmp_path):
    write_episode(tmp_path)
    out = tmp_path / "report.html"
    out.write_text("mine")
    assert "--overwrite" in understudy("report", tmp_path, "--out", out).err
    model = write_network(tmp_path / "net.onnx")
    ran = understudy("report", tmp_path, "--out", out, "--overwrite", "--model", model)
    assert "trained for task pick, not stepfield" in ran.err
    assert out.read_text() == "mine"
