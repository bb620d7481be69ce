"""Running `understudy import` as a user does. With `task=None` it works the task out."""

import json

from support.data_commands import understudy
from support.plain_bags import START, twist, write_bag
from support.shared import ROOT
from understudy.datasets.folder import find_episodes
from understudy.perception.decode import colour

CORRIDOR = ROOT / "examples" / "corridor.yaml"
DRIVE = [(1.05, (0.3, 0)), (1.95, (0.2, 0.6)), (2.55, (0, 0)), (4.05, (0.2, -0.6)), (4.35, (0, 0))]
DRIVEN = [
    (10, "forward"),
    (13, "forward"),
    (16, "forward"),
    (19, "left"),
    (22, "left"),
    (40, "right"),
]
"""Each step's frame and action."""


def commands(drive=DRIVE, topic="/teleop/cmd", start=START):
    return [(start + at, topic, twist(*speeds)) for at, speeds in drive]


def run(folder, *bags_and_options, task=CORRIDOR):
    ran = understudy("import", *bags_and_options, *_task(task), "--out", folder / "out", "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)["recordings"][0]


def imported(folder, records, *options, task=CORRIDOR):
    return run(folder, write_bag(folder / "drive.bag", records), *options, task=task)


def refusal(folder, records, *options, task=CORRIDOR):
    bag = write_bag(folder / "bad.bag", records) if records else folder / "bad.bag"
    ran = understudy("import", bag, *options, *_task(task), "--out", folder / "none")
    assert ran.code == 1 and not list(folder.glob("none/*"))
    assert "bad.bag" in ran.err.splitlines()[-1]
    return ran.err.splitlines()[-1]


def steps(folder):
    return [step for episode in find_episodes([folder / "out"]) for step in episode.steps()]


def labelled(folder, stream="camera"):
    return [
        (colour(s.snapshot[stream].message)[0, 0, 0], s.label) for s in steps(folder) if s.label
    ]


def _task(task):
    return ("--task", task) if task else ()
