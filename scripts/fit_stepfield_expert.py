#!/usr/bin/env python3
"""Make the stepfield expert's forecast of what each action does on the ground under the robot.

    scripts/run python scripts/fit_stepfield_expert.py gather moves.npy
    scripts/run python scripts/fit_stepfield_expert.py fit moves.npy

`gather` drives at random over training courses and notes each move. `fit` trains a small network
on them, and replaces the expert's weights.
"""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Iterator

os.environ["MUJOCO_GL"] = "disable"  # Nothing is rendered, and OSMesa breaks torch's optimisers.

import cv2
import numpy as np
import typer

from understudy.config import load_settings
from understudy.files import atomic
from understudy.robots.state import Pose2D
from understudy.sim.caster.chassis import Chassis
from understudy.sim.caster.fields import FIELDS, LEVELS, POST, SIDE, random_course
from understudy.sim.caster.model import TIMESTEP
from understudy.sim.caster.referee import TIPPING_PITCH, TIPPING_ROLL
from understudy.sim.seeds import training_seeds
from understudy.tasks.stepfield.forecast import MOVE_SCALE, WEIGHTS, network_inputs
from understudy.tasks.stepfield.relief import CELL, Relief

TASK = load_settings("stepfield").task
ACTIONS = list(TASK.actions)
SHARES = {
    "forward": 8, "forward_left": 4, "forward_right": 4, "spin_left": 1.5, "spin_right": 1.5,
    "reverse": 1, "reverse_left": 0.6, "reverse_right": 0.6,
}  # fmt: skip
FIRST_SEED = 1_000_000
STALL = 0.04
"""A move that shifts no end of the robot this far, in metres, has stalled."""
LEAN = 0.85
"""A move that tilts past this share of the limit only just did not tip."""
LOSS = {"moved": 0.0, "leaned": 0.35, "stalled": 0.5, "tipped": 1.0, "trapped": 1.0}
"""The share of a run's chance of success that each outcome of a move is taken to cost."""
MOVE = np.dtype(
    [("seed", "i8"), ("action", "i8"), ("before", "f4", 3), ("after", "f4", 3), ("loss", "f4")]
)
SURVEY_ERROR = (0.008, 0.006, 0.01)
"""How far the expert may be wrong about its x, y and yaw on its map."""
HELD_OUT, HIDDEN, BATCH = 40, (96, 64, 64), 512
SCALE = 256
"""Weights are stored as whole numbers of this part of one."""

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def gather(out: Path, courses: int = 1100) -> None:
    """Record random moves."""
    chassis, moves = Chassis(FIELDS * SIDE, SIDE), []
    for seed in training_seeds(FIRST_SEED, courses):
        chassis.lay(course(seed))
        moves.extend(wander(chassis, seed))
    np.save(out, np.array(moves, MOVE))


def course(seed: int) -> np.ndarray:
    return random_course(np.random.default_rng(seed), LEVELS["standard"])


def wander(chassis: Chassis, seed: int) -> Iterator[tuple]:
    """Yield moves across one course. A stall that it cannot reverse out of is a trap."""
    random = np.random.default_rng([seed, 1])
    x = -0.6
    while x < chassis.length + 0.2:
        chassis.place(Pose2D(x, random.uniform(-0.28, 0.28), random.normal(0, 0.15)))
        moves: list[list] = []
        while chassis.pose.x < chassis.length + 0.3 and len(moves) < 40:
            before, action = chassis.pose, draw_action(random, chassis.pose.yaw)
            outcome = attempt(chassis, action)
            moves.append([seed, ACTIONS.index(action), before, chassis.pose, LOSS[outcome]])
            if outcome == "stalled" and attempt(chassis, "reverse") in ("stalled", "tipped"):
                for move in moves[-2:]:
                    move[-1] = LOSS["trapped"]
                break
            if outcome == "tipped":
                break
        yield from map(tuple, moves)
        x = max(x, chassis.pose.x) + 2 * POST


def draw_action(random: np.random.Generator, yaw: float) -> str:
    """Draw an action, favouring those that turn back down the lane."""
    odds = np.array([SHARES[n] * math.exp(-8 * yaw * TASK.actions[n].angular) for n in ACTIONS])
    return str(random.choice(ACTIONS, p=odds / odds.sum()))


def attempt(chassis: Chassis, name: str) -> str:
    """Carry out an action, and return "moved", "leaned", "stalled" or "tipped"."""
    action, before, worst = TASK.actions[name], chassis.data.qpos[:7].copy(), 0.0
    for share, seconds in [(1, action.duration / 4)] * 4 + [(0, TASK.settle)]:
        chassis.drive(share * action.linear, share * action.angular, round(seconds / TIMESTEP))
        roll, pitch = chassis.tilt
        worst = max(worst, abs(roll) / TIPPING_ROLL, abs(pitch) / TIPPING_PITCH)
        if worst > 1:
            return "tipped"
    change = chassis.data.qpos[:7] - before
    # A small turn changes the quaternion by half its angle, and the ends are 0.3 m out.
    shift = np.linalg.norm(change[:3]) + 0.6 * np.linalg.norm(change[3:])
    if shift <= STALL:
        return "stalled"
    return "leaned" if worst > LEAN else "moved"


def true_relief(heights: np.ndarray) -> Relief:
    """Return a course as a perfect survey would map it."""
    fine, margin = 0.01, 140
    posts = np.kron(heights, np.ones((round(POST / fine),) * 2)).astype(np.float32)
    padded = np.pad(np.pad(posts, ((margin, margin), (0, 0))), ((0, 0), (10, 11)), mode="edge")
    cells = cv2.resize(padded, None, fx=fine / CELL, fy=fine / CELL, interpolation=cv2.INTER_AREA)
    half = heights.shape[1] * POST / 2
    return Relief(cells, (CELL / 2 - margin * fine, CELL / 2 - 10 * fine - half), (-half, half))


def examples(moves: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Return inputs, actions, losses and displacements, for the moves and their mirror images."""
    misplaced = moves["before"] + random.normal(0, SURVEY_ERROR, (len(moves), 3))
    seeds, starts = np.unique(moves["seed"], return_index=True)
    ground = np.concatenate(
        [
            true_relief(course(seed)).footprints(poses)
            for seed, poses in zip(seeds, np.split(misplaced, starts[1:]))
        ]
    )
    x, y, turn = (moves["after"] - moves["before"]).T
    cos, sin = np.cos(moves["before"][:, 2]), np.sin(moves["before"][:, 2])
    moved = np.column_stack([cos * x + sin * y, cos * y - sin * x, turn]) / MOVE_SCALE
    twins = np.array([ACTIONS.index(TASK.mirrored(name)) for name in ACTIONS])
    return [
        network_inputs(np.concatenate([ground, ground[..., ::-1]])),
        np.concatenate([moves["action"], twins[moves["action"]]]),
        np.tile(moves["loss"], 2),
        np.concatenate([moved, moved * np.float32([1, -1, -1])]),
    ]


@app.command()
def fit(gathered: Path, epochs: int = 16) -> None:
    """Train the forecast, holding out the first courses to report on."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    random, moves = np.random.default_rng(0), np.load(gathered)
    held_out = moves["seed"] < FIRST_SEED + HELD_OUT
    trial = list(map(torch.from_numpy, examples(moves[held_out], random)))
    sizes = (trial[0].shape[1], *HIDDEN, 4 * len(ACTIONS))
    layers = [nn.Linear(*pair) for pair in zip(sizes, sizes[1:])]
    network = nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])

    def losses(ground, action, loss, moved):
        said = network(ground).view(-1, len(ACTIONS), 4)[torch.arange(len(action)), action]
        miss = nn.functional.smooth_l1_loss(said[:, 1:], moved, reduction="none", beta=0.2)
        risk = nn.functional.binary_cross_entropy_with_logits(said[:, 0], loss)
        return risk, (miss.sum(dim=1) * (loss < 1)).mean()

    batches = math.ceil(2 * (~held_out).sum() / BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, epochs * batches)
    for epoch in range(epochs):
        if epoch % 4 == 0:
            data = list(map(torch.from_numpy, examples(moves[~held_out], random)))
        for batch in torch.randperm(len(data[0])).split(BATCH):
            optimiser.zero_grad()
            sum(losses(*(column[batch] for column in data))).backward()
            optimiser.step()
            schedule.step()
        risk, miss = (loss.item() for loss in losses(*trial))
        print(f"epoch {epoch + 1}: held-out log loss {risk:.4f}, displacement loss {miss:.4f}")

    document = {
        "actions": ACTIONS,
        "scale": SCALE,
        "layers": [
            {
                "weights": (layer.weight.T * SCALE).round().int().tolist(),
                "bias": [round(bias, 3) for bias in layer.bias.tolist()],
            }
            for layer in layers
        ],
    }
    with atomic(WEIGHTS) as scratch:
        scratch.write_text(json.dumps(document, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    app()
