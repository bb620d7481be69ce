#!/usr/bin/env python3
"""Teach the stepfield expert to get across, by PPO (Schulman and others, 2017).

    scripts/run python scripts/stepfield_expert/fit.py runs/practice

Each round drives on new training courses and learns from them. The folder keeps the weights, so
the same command resumes. At the end it replaces the expert's network.
"""

from __future__ import annotations

import copy
import os
from pathlib import Path
from typing import NamedTuple

os.environ["MUJOCO_GL"] = "disable"  # Nothing is rendered, and OSMesa breaks torch's optimisers.

import torch
import typer
from practice import MOTION_MIRROR, TASK, Practice
from torch import nn

from understudy.allocator import keep_freed_memory
from understudy.files import atomic
from understudy.tasks.stepfield.expert import ACTIONS, NETWORK
from understudy.training.export import export
from understudy.training.lane.muon import Muon
from understudy.training.lane.net import LaneNet, Mirror

FIRST_SEED, SEEDS_PER_ROUND = 10_000_000, 2_000
ROBOTS, STEPS, BATCH = 1024, 32, 2048
RATE, DECAY, AVERAGING, CLIP = 1.2e-3, 0.02, 0.2, 0.25
FADE = 0.4
"""The last share of the rounds, in which the rate falls to zero and the policy grows surer."""
KEEP = torch.tensor([0.999, 0.998, 0.998, 0.997, 0.997, 0.997, 0.997, 0.997])
"""The share of its chance that is left after each action. Dithering and turning cost a little."""
HORIZON = 1.5
"""A failure counts 1/e as much for each so many metres of new ground before it."""
TRACE = 0.8
"""The λ of the generalised advantage estimate."""
CHANCE_WEIGHT, ENTROPY_WEIGHT, SYMMETRY_WEIGHT = 4, 0.018, 0.1
MIRROR = Mirror(TASK)


class Moves(NamedTuple):
    """N actions, each with what was seen before it and what came of it."""

    outlooks: torch.Tensor
    actions: torch.Tensor
    log_policies: torch.Tensor
    motions: torch.Tensor
    chances: torch.Tensor
    """Of crossing, in hindsight."""
    advantages: torch.Tensor

    def take(self, rows: torch.Tensor) -> Moves:
        return Moves(*(part[rows] for part in self))

    def mirrored(self) -> Moves:
        return self._replace(
            outlooks=MIRROR(self.outlooks),
            actions=MIRROR.twins[self.actions],
            log_policies=self.log_policies[:, MIRROR.twins],
            motions=self.motions * torch.tensor(MOTION_MIRROR),
        )


class Driver(nn.Module):
    """From N outlooks to the logits of the expert's scores."""

    def __init__(self) -> None:
        super().__init__()
        self.net, self.mirror = LaneNet(len(ACTIONS), 1 + 7 * len(ACTIONS)), MIRROR
        self.net.head[-1].bias.data[ACTIONS.index("forward")] = 2

    def foresee(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return the log policy, the log odds of crossing, and each action's likely motion."""
        logits, odds, motions = self.net(seen).split([len(ACTIONS), 1, 6 * len(ACTIONS)], 1)
        return logits.log_softmax(1), odds[:, 0], motions.unflatten(1, (len(ACTIONS), 6))

    def forward(self, seen: torch.Tensor) -> torch.Tensor:
        return self.mirror.both_ways(lambda each: self.net(each)[:, : len(ACTIONS)], seen)


@torch.no_grad()
def drive(driver: Driver, practice: Practice) -> tuple[Moves, float]:
    """Return a round's moves, and the share of the runs that ended in it that got across."""
    steps = []
    for _ in range(STEPS):
        seen = torch.from_numpy(practice.look())
        log_policy, odds, _ = driver.foresee(seen)
        actions = torch.multinomial(log_policy.exp(), 1)[:, 0]
        outcomes = (torch.from_numpy(part).float() for part in practice.step(actions.numpy()))
        steps.append((seen, actions, log_policy, odds.sigmoid(), *outcomes))
    seen, actions, log_policies, hopes, ends, gains, motions = map(torch.stack, zip(*steps))

    chances = torch.empty_like(hopes)
    onward = driver.foresee(torch.from_numpy(practice.look()))[1].sigmoid()
    for step in reversed(range(STEPS)):
        going_on = 1 - (-gains[step] / HORIZON).exp() * (1 - onward)
        chances[step] = KEEP[actions[step]] * going_on.where(ends[step] == 0, ends[step] > 0)
        onward = hopes[step].lerp(chances[step], TRACE)
    surprises = chances - hopes
    advantages = (surprises - surprises.mean()) / surprises.std()
    parts = (seen, actions, log_policies, motions, chances, advantages)
    return Moves(*(part.flatten(0, 1) for part in parts)), float(
        (ends > 0).sum() / ends.abs().sum()
    )


def loss(driver: Driver, moves: Moves, entropy_weight: float) -> torch.Tensor:
    """Foreseeing the motion is no aim of its own, but teaches the ground's shape sooner."""
    log_policy, odds, motions = driver.foresee(moves.outlooks)
    taken, change = (torch.arange(len(odds)), moves.actions), log_policy - moves.log_policies
    ratios = change[taken].exp()
    gains = (ratios.clamp(max=3), ratios.clamp(1 - CLIP, 1 + CLIP))
    return (
        -torch.minimum(*(each * moves.advantages for each in gains)).mean()
        + CHANCE_WEIGHT * nn.functional.binary_cross_entropy_with_logits(odds, moves.chances)
        + nn.functional.smooth_l1_loss(motions[taken], moves.motions, beta=0.2)
        + entropy_weight * (log_policy.exp() * log_policy).sum(1).mean()
        - SYMMETRY_WEIGHT * (moves.log_policies.exp() * change).sum(1).mean()
    )


def learn(driver: Driver, optimiser: Muon, moves: Moves, left: float) -> None:
    """Learn from each move once as it was and once mirrored.

    Every batch is half of each, or the policy would swing between itself and its mirror image.
    """
    halves = torch.randperm(len(moves.actions)).view(2, -1)
    for order in (halves, halves.flip(0)):
        for plain, other in order[:, torch.randperm(order.shape[1])].split(BATCH // 2, 1):
            batch = Moves(*map(torch.cat, zip(moves.take(plain), moves.take(other).mirrored())))
            optimiser.step(loss(driver, batch, ENTROPY_WEIGHT * (0.3 + 0.7 * left)), RATE * left)


def main(folder: Path, rounds: int = 288, out: Path = NETWORK) -> None:
    keep_freed_memory()
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    driver, done, kept = Driver(), 0, folder / "weights.pt"
    if kept.exists():
        weights, done = torch.load(kept)
        driver.load_state_dict(weights)
    average, optimiser = copy.deepcopy(driver), Muon(driver.net, DECAY)
    practice = Practice(ROBOTS, FIRST_SEED + SEEDS_PER_ROUND * done)
    for number in range(done, rounds):
        moves, crossed = drive(driver, practice)
        learn(driver, optimiser, moves, min((1 - number / rounds) / FADE, 1))
        for slow, quick in zip(average.parameters(), driver.parameters()):
            slow.data.lerp_(quick.data, AVERAGING)
        with atomic(kept) as scratch:
            torch.save((average.state_dict(), number + 1), scratch)
        print(f"round {number + 1}: {crossed:.0%} crossed", flush=True)
    with atomic(out) as scratch:
        scratch.write_bytes(export(average, practice.look()[:8]))


if __name__ == "__main__":
    typer.run(main)
