"""Compare Understudy with Donkeycar 5.3's default linear model, on real driving.

    scripts/run python benchmarks/donkeycar.py TUBS PYTHON --work DIR

TUBS holds the tubs first_day, next_day and reversed. PYTHON is that of a virtual environment which
has `donkeycar[pc]==5.3.0`. Both tools learn the same frames of first_day, choose their epoch by
the same held-out stretches of it, and are scored on the other tubs. Understudy also mirrors.

Times are on the wall clock from the start of each command, with nothing cached but the ImageNet
weights, so run it on an idle machine. Each stage's result is kept in DIR, and a rerun goes on from
there; delete a stage's .json file to measure it again.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np

from understudy.datasets.folder import find_episodes
from understudy.files import atomic
from understudy.policies.model import load_model

PEER = Path(__file__).with_name("peers") / "donkeycar_linear.py"
UNDERSTUDY = (sys.executable, "-c", "from understudy.cli.main import main; main()")
PERIOD, HELD, GAP = 640, 128, 20
"""Records. A fifth is held out, as in Donkeycar, and a second to each side of it is unused."""
AXES = {"steering": "user/angle", "speed": "user/throttle"}
DECISIONS = 1000


def read_tub(tub):
    """Return the records that a person drove, without those left from an earlier recording."""
    catalogs = json.loads((tub / "manifest.json").read_text().splitlines()[4])
    lines = (line for name in catalogs["paths"] for line in (tub / name).read_text().splitlines())
    latest = {record["_index"]: record for record in map(json.loads, lines)}
    wanted = set(range(catalogs["current_index"])) - set(catalogs["deleted_indexes"])
    return [latest[i] for i in sorted(wanted & latest.keys()) if latest[i]["user/mode"] == "user"]


def write_tub(tub, source, records):
    """Write some of a tub's records as a tub that shares its pictures."""
    shutil.rmtree(tub, ignore_errors=True)
    tub.mkdir(parents=True)
    (tub / "images").symlink_to((source / "images").resolve())
    lines = [json.dumps({**record, "_index": index}) + "\n" for index, record in enumerate(records)]
    name, count = "catalog_0.catalog", len(lines)
    (tub / name).write_text("".join(lines))
    index = {"path": f"{name}_manifest", "start_index": 0, "line_lengths": list(map(len, lines))}
    (tub / index["path"]).write_text(json.dumps({**index, "created_at": 0}) + "\n")
    catalogs = {"paths": [name], "current_index": count, "max_len": count, "deleted_indexes": []}
    head = (source / "manifest.json").read_text().splitlines()[:4]
    (tub / "manifest.json").write_text("\n".join([*head, json.dumps(catalogs), ""]))


def understudy(*arguments):
    command = [*UNDERSTUDY, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def prepare(work, training, tests):
    """Import each part, and leave in its tub exactly the frames that the import labelled."""
    records = read_tub(training)
    places = np.arange(len(records)) % PERIOD - (PERIOD - HELD) // 2
    masks = {
        "held": (places >= 0) & (places < HELD),
        "train": (places < -GAP) | (places >= HELD + GAP),
    }
    parts = {
        name: (training, [records[row] for row in np.flatnonzero(mask)])
        for name, mask in masks.items()
    }
    parts.update({tub.name: (tub, read_tub(tub)) for tub in tests})
    facts = {}
    for name, (source, own) in parts.items():
        tub, episodes = work / "tubs" / name, work / "episodes" / name
        write_tub(tub, source, own)
        shutil.rmtree(episodes, ignore_errors=True)
        understudy("import", tub, "--out", episodes)
        steps = [s for e in find_episodes([episodes]) for s in e.outline() if s.label]
        stamps = {round(1000 * step.snapshot.stamp) for step in steps}
        own = [record for record in own if record["_timestamp_ms"] in stamps]
        assert len(own) == len(steps), f"the two tools would see different frames of {name}"
        write_tub(tub, source, own)
        variances = {axis: np.var([record[key] for record in own]) for axis, key in AXES.items()}
        facts[name] = {"frames": len(own), "variances": variances}
    return facts


def train_ours(work, epochs):
    """Return the command's seconds, and each epoch's seconds and held-out R²."""
    model, episodes, ends = work / "model.onnx", work / "episodes", []
    shutil.rmtree(work / "cache", ignore_errors=True)
    Path(f"{model}.checkpoint").unlink(missing_ok=True)
    command = [
        *UNDERSTUDY, "train", episodes / "train", "--validate", episodes / "held", "--mirror",
        "--model", "resnet18", "--out", model, "--overwrite",
        *(["--epochs", epochs] if epochs else []),
    ]  # fmt: skip
    environment, began = {**os.environ, "UNDERSTUDY_CACHE": str(work / "cache")}, time.monotonic()
    with subprocess.Popen(
        list(map(str, command)), env=environment, stderr=subprocess.PIPE, text=True
    ) as process:
        for line in process.stderr:
            sys.stderr.write(line)
            if re.match(r"Epoch \d+ of \d+: loss", line):
                ends.append(time.monotonic() - began)
    seconds = time.monotonic() - began
    if process.returncode:
        raise SystemExit("`understudy train` failed")
    curves = load_model(model).card.training.curves
    epochs = [{"seconds": end, "r2": each.validation_r2} for end, each in zip(ends, curves)]
    return {"seconds": seconds, "epochs": epochs}


def score_ours(work, names):
    """Return R² by part and axis, the novelty pauses, and the median milliseconds of a decision."""
    path, episodes = work / "model.onnx", work / "episodes"
    r2 = {name: understudy("evaluate", path, "--on", episodes / name)["r2"] for name in names}
    policy, pauses, seconds = load_model(path).policy(), dict.fromkeys(names, 0), []
    for name in names:
        steps = (step for each in find_episodes([episodes / name]) for step in each.steps())
        asking = False
        for step in steps:
            asked, asking = asking, policy.choose(step.snapshot).needs_help
            pauses[name] += asking and not asked
    steps = (step for each in find_episodes([episodes / "held"]) for step in each.steps())
    for step in list(islice(steps, DECISIONS)):
        began = time.perf_counter()
        policy.choose(step.snapshot)
        seconds.append(time.perf_counter() - began)
    return {"r2": r2, "pauses": pauses, "decision_ms": 1e3 * statistics.median(seconds)}


def peer(python, work, *arguments):
    """Run the Donkeycar side, and return what it measured."""
    own = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    command = [python, PEER, work.resolve(), time.time(), *arguments]
    subprocess.run(list(map(str, command)), env=own, stdout=sys.stderr, check=True)
    return json.loads((work / "donkeycar" / "result.json").read_text())


def show(parts, ours, theirs, tests):
    def error(r2):
        """Donkeycar's loss: the sum of the axes' mean squared errors."""
        return sum((1 - (r2[a] or 0)) * each for a, each in parts["held"]["variances"].items())

    def row(name, own, other, digits):
        cells = ("never" if each is None else f"{each:.{digits}f}" for each in (own, other))
        print(f"| {name} | {' | '.join(cells)} |")

    best = min(theirs["epochs"], key=lambda epoch: epoch["loss"])
    target = error(theirs["r2"]["held"])
    passed = next((e["seconds"] for e in ours["epochs"] if error(e["r2"]) <= target), None)
    print("Frames:", ", ".join(f"{name} {part['frames']:,}" for name, part in parts.items()))
    print("\n| | Understudy | Donkeycar |\n|---|---|---|")
    for name in (*tests, "held"):
        row(f"Steering R², {name}", *(each["r2"][name]["steering"] for each in (ours, theirs)), 3)
    row("Held-out error", error(ours["r2"]["held"]), target, 4)
    row("Seconds to reach Donkeycar's best held-out error", passed, best["seconds"], 0)
    row("Seconds to the finished model file", ours["seconds"], theirs["seconds"], 0)
    row("A decision, JPEG to command, ms", ours["decision_ms"], theirs["decision_ms"], 2)
    print("\nNovelty pauses:", ", ".join(f"{name} {n}" for name, n in ours["pauses"].items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tubs", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/donkeycar"))
    parser.add_argument("--train", default="first_day", metavar="TUB")
    parser.add_argument("--test", nargs="*", default=["next_day", "reversed"], metavar="TUB")
    parser.add_argument("--epochs", type=int, default=0, help="cut both short, to try this script")
    given = parser.parse_args()
    work, python, names = given.work, given.python, ["held", *given.test]

    def stage(name, measure, *arguments):
        path = work / f"{name}.json"
        if not path.exists():
            result = measure(*arguments)
            with atomic(path) as scratch:
                scratch.write_text(json.dumps(result, indent=1))
        return json.loads(path.read_text())

    tests = [given.tubs / name for name in given.test]
    parts = stage("parts", prepare, work, given.tubs / given.train, tests)
    ours = stage("understudy-training", train_ours, work, given.epochs)
    theirs = stage("donkeycar-training", peer, python, work, "train", given.epochs)
    ours.update(stage("understudy-scores", score_ours, work, names))
    theirs.update(stage("donkeycar-scores", peer, python, work, "score", DECISIONS, *names))
    show(parts, ours, theirs, given.test)


if __name__ == "__main__":
    main()
