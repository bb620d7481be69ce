#!/usr/bin/env python3
"""Teach the stepfield expert each action's chance of getting across, by Q-learning.

    scripts/run python scripts/stepfield_expert/fit.py runs/practice

Each round drives on new training courses, then learns from every round so far. The folder keeps
them, so the same command resumes. At the end it replaces the expert's network.
"""

from __future__ import annotations

import copy
import itertools
import os
from pathlib import Path
from typing import NamedTuple

os.environ["MUJOCO_GL"] = "disable"  # Nothing is rendered, and OSMesa breaks torch's optimisers.

import numpy as np
import torch
import typer
from practice import HEIGHT_ERROR, MOTION_MIRROR, TASK, Practice
from torch import nn

from understudy.files import atomic
from understudy.perception.lane.outlook import outlooks
from understudy.perception.lane.relief import UNIT
from understudy.sim.caster.model import TIMESTEP
from understudy.tasks.stepfield.expert import ACTIONS, NETWORK
from understudy.training.export import export
from understudy.training.lane.muon import Muon
from understudy.training.lane.net import LaneNet, Mirror

FIRST_SEED, SEEDS_PER_ROUND = 1_000_000, 1_000
ROBOTS, STEPS = 96, 160
PASSES, RUNS, BATCH = 18, 192, 1024
RATE, DECAY, AVERAGING = 3e-3, 0.15, 0.005
FINE = 0.2
"""The last share of the rounds, in which the physics is exact and the rate falls."""

KEEP = torch.tensor([0.996, 0.991, 0.991, 0.988, 0.988, 0.988, 0.988, 0.988])
"""The share of its chance that is left after each action. Dithering and turning cost a little."""
RETRY = 0.93
"""The same, for each time that the action was taken from the same pose before."""
TEMPERATURE = 0.03
"""An action's score falls by a factor of e for each so much of the chance that it gives up."""
TRACE, TRACE_GAP = 0.8, 0.06
"""Retrace's λ, and the loss of chance by which an action cuts the trace by a factor of e."""
WHIM = 0.06
WHIMS = np.log([[8, 3, 3, 1.2, 1.2, 1, 0.6, 0.6], [1, 1, 1, 1.5, 1.5, 3, 2, 2]])
"""The most that a robot strays, and the odds of each stray action: under way, and held up."""
TURNS = np.array([TASK.actions[name].angular for name in ACTIONS])
MIRROR = Mirror(TASK)


class Runs(NamedTuple):
    """Robots × steps of experience, with the look after the last. See `practice.Outcome`."""

    outlooks: torch.Tensor
    actions: torch.Tensor
    ends: torch.Tensor
    weights: torch.Tensor
    motions: torch.Tensor


class Judge(nn.Module):
    """From N outlooks to the logits of the expert's scores."""

    def __init__(self) -> None:
        super().__init__()
        self.net, self.mirror = LaneNet(len(ACTIONS), 1 + 7 * len(ACTIONS)), MIRROR

    def foresee(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each action's log odds of crossing, and the motion that it should cause."""
        value, advantages, motions = self.net(seen).split([1, len(ACTIONS), 6 * len(ACTIONS)], 1)
        return value + advantages, motions.unflatten(1, (len(ACTIONS), 6))

    def forward(self, seen: torch.Tensor) -> torch.Tensor:
        odds = self.mirror.both_ways(lambda each: self.foresee(each)[0], seen)
        return appeal(odds.sigmoid() * KEEP, seen).log() / TEMPERATURE


def appeal(chances: torch.Tensor, seen: torch.Tensor) -> torch.Tensor:
    """Discount what was tried before. Alone, the network would repeat a useless action."""
    return chances * RETRY ** seen[..., -len(ACTIONS) :]


@torch.no_grad()
def drive(judge: Judge, robots: list[Practice], timestep: float, random: np.random.Generator):
    """Return a round's runs. The robots range from greedy to wayward."""
    heat, whims = np.geomspace(0.07, 0.7, ROBOTS)[:, None], np.linspace(0, WHIM, ROBOTS)
    actions, holding, looks, taken, outcomes = np.zeros(ROBOTS, int), np.zeros(ROBOTS), [], [], []
    while True:
        patches, trails = map(np.array, zip(*(robot.look() for robot in robots)))
        patches += random.normal(0, HEIGHT_ERROR / UNIT, patches.shape)
        looks.append(torch.from_numpy(outlooks(patches, trails)))
        if len(taken) == STEPS:
            break
        luck = random.gumbel(size=(ROBOTS, len(ACTIONS)))
        held_up, yaw = np.array([(r.trail.idle > 2, r.trail.stances[-1].yaw) for r in robots]).T
        odds = np.where(held_up[:, None], WHIMS[1], WHIMS[0] - 8 * yaw[:, None] * TURNS)
        strays = random.random(ROBOTS) < whims * (1 + held_up)
        scores = np.where(strays[:, None], odds, judge(looks[-1]).numpy() / heat) + luck
        # A stray action is held for a few steps, as one alone seldom leads anywhere new.
        actions = np.where(holding, actions, scores.argmax(axis=1))
        lengths = random.choice(4, ROBOTS, p=[0.5, 0.25, 0.15, 0.1])
        holding = np.where(holding, holding - 1, strays * lengths)
        taken.append(actions)
        outcomes.append(zip(*(robot.step(a, timestep) for robot, a in zip(robots, actions))))
    rest = (torch.tensor(np.array(each)).float().transpose(0, 1) for each in zip(*outcomes))
    return Runs(torch.stack(looks, 1).half(), torch.tensor(np.array(taken).T), *rest)


def sample(rounds: list[Runs], random: np.random.Generator) -> Runs:
    """Return some robots' runs from any round, half of them mirrored."""
    chosen = [divmod(each, ROBOTS) for each in random.permutation(len(rounds) * ROBOTS)[:RUNS]]
    parts = zip(*([part[robot] for part in rounds[number]] for number, robot in chosen))
    seen, actions, ends, weights, motions = map(torch.stack, parts)
    seen, half = seen.float(), len(chosen) // 2
    seen[:half] = MIRROR(seen[:half].flatten(0, 1)).view_as(seen[:half])
    actions[:half] = MIRROR.twins[actions[:half]]
    motions[:half] *= torch.tensor(MOTION_MIRROR)
    return Runs(seen, actions, ends, weights, motions)


@torch.no_grad()
def targets(judge: Judge, runs: Runs) -> torch.Tensor:
    """Return each step's chance of crossing in hindsight, by Retrace (Munos and others, 2016)."""
    odds = torch.cat([judge.foresee(part)[0] for part in runs.outlooks.flatten(0, 1).split(BATCH)])
    chances = odds.view(len(runs.actions), STEPS + 1, -1).sigmoid() * KEEP
    best = chances.gather(2, appeal(chances, runs.outlooks).argmax(2, keepdim=True))[..., 0]
    taken = chances[:, :-1].gather(2, runs.actions[..., None])[..., 0]
    traces = TRACE * ((taken - best[:, :-1]).clamp(max=0) / TRACE_GAP).exp()
    result, onward = torch.empty_like(taken), best[:, -1]
    for step in reversed(range(STEPS)):
        end, going_on = runs.ends[:, step], 1 - runs.weights[:, step] * (1 - onward)
        result[:, step] = torch.where(end == 0, going_on, end.clamp(min=0))
        surprise = result[:, step] * KEEP[runs.actions[:, step]] - taken[:, step]
        onward = best[:, step] + traces[:, step] * surprise
    return result.clamp(0, 1)


def learn(pupil: Judge, average: Judge, optimiser: Muon, runs: Runs, rate: float) -> None:
    """Make one pass over some runs. Foreseeing the motion teaches the ground's shape sooner."""
    wanted = targets(average, runs)
    for batch in torch.randperm(wanted.numel()).split(BATCH):
        at = batch // STEPS, batch % STEPS
        odds, motions = pupil.foresee(runs.outlooks[at])
        taken = torch.arange(len(batch)), runs.actions[at]
        risk = nn.functional.binary_cross_entropy_with_logits(odds[taken], wanted[at])
        miss = nn.functional.smooth_l1_loss(motions[taken], runs.motions[at], beta=0.2)
        optimiser.step(risk + 0.7 * miss + 5e-4 * odds.var(dim=1).mean(), rate)
        for slow, quick in zip(average.parameters(), pupil.parameters()):
            slow.data.lerp_(quick.data, AVERAGING)


def main(folder: Path, rounds: int = 46) -> None:
    torch.manual_seed(0)
    pupil, done = Judge(), [Runs(*torch.load(path)) for path in sorted(folder.glob("round-*.pt"))]
    if (folder / "weights.pt").exists():
        pupil.load_state_dict(torch.load(folder / "weights.pt"))
    average, optimiser = copy.deepcopy(pupil), Muon(pupil.net, DECAY)
    random = np.random.default_rng(len(done))
    seeds = itertools.count(FIRST_SEED + SEEDS_PER_ROUND * len(done))
    robots = [Practice(random, seeds) for _ in range(ROBOTS)]
    for number in range(len(done), rounds):
        left = min((1 - number / rounds) / FINE, 1)
        done.append(drive(average, robots, TIMESTEP if left < 1 else 2 * TIMESTEP, random))
        for _ in range(PASSES):
            learn(pupil, average, optimiser, sample(done, random), RATE * left)
        kept = {"weights.pt": average.state_dict(), f"round-{number:03}.pt": tuple(done[-1])}
        for name, content in kept.items():
            with atomic(folder / name) as scratch:
                torch.save(content, scratch)
        crossed = [robot.crossed.pop() for robot in robots for _ in list(robot.crossed)]
        print(f"round {number + 1}: {np.mean(crossed):.0%} of {len(crossed)} crossed", flush=True)
    with atomic(NETWORK) as scratch:
        scratch.write_bytes(export(average, done[-1].outlooks[:8, 0].float().numpy()))


if __name__ == "__main__":
    typer.run(main)
