"""Time a lidar decision against torch eager, on one thread, in CPU time.

    scripts/run python benchmarks/lidar_decision.py

Both have the same weights, which are random, and read a 720-beam scan and a goal. "Network" is from
the encoded inputs to the outputs. "Decision" is from the messages to a command: ours is the whole
policy, with its checks and novelty score, and torch's only finds the nearest point in each sector.
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from harness import interleaved

from support import lidar
from understudy.config import load_settings
from understudy.encoders import encoders_for
from understudy.messages import Snapshot, StepId, header
from understudy.perception.goals import goal_offset, goal_reading
from understudy.policies.card import Card
from understudy.policies.model import load_model
from understudy.policies.network import seal
from understudy.training.export import export
from understudy.training.networks.net import Net, VectorTrunk, scale_of
from understudy.training.networks.scan import ScanTrunk
from understudy.training.novelty import fit_clearances

ROUNDS, BURST = 60, 20
SETTINGS = load_settings("navigate")


def snapshots():
    random, pose = np.random.default_rng(0), lidar.mount((0.12, 0, 0.3))
    for _ in range(12):
        scan = lidar.scan(lidar.scatter(random), driver="clockwise", pose=pose, reach=10)
        goal = goal_reading(header(1, "odom"), random.uniform(1, 3, 2), (0, 0, 0))
        yield Snapshot(StepId("run", 1), 1, {"scan": scan, "goal": goal}, "twist")


def with_torch(net, encoders):
    options, furthest = encoders["scan"].options, encoders["goal"].options.max_distance

    def decide(snapshot):
        scan, pose = snapshot["scan"].message, torch.from_numpy(snapshot["scan"].pose)
        ranges = torch.from_numpy(scan.ranges)
        angles = scan.angle_min + scan.angle_increment * torch.arange(len(ranges)).double()
        valid = (ranges >= scan.range_min) & (ranges <= scan.range_max)
        own = torch.stack([angles.cos(), angles.sin()])[:, valid] * ranges[valid]
        x, y = pose[:2, :2] @ own + pose[:2, 3:]
        sectors = (torch.atan2(y, x) / options.span + 0.5) * options.beams + 1
        nearest = torch.full((options.beams + 2,), options.max_range).scatter_reduce(
            0, sectors.clamp(0, options.beams + 1).long(), torch.hypot(x, y).float(), "amin"
        )
        ahead, left = goal_offset(snapshot["goal"])
        bearing, metres = math.atan2(left, ahead), min(math.hypot(ahead, left), furthest)
        goal = torch.tensor([[bearing, math.cos(bearing), math.sin(bearing), metres]])
        return net((options.max_range / nearest[None, 1:-1]).log(), goal)[0].tolist()

    return decide


@torch.inference_mode()
def compare(net, model, snapshot):
    policy, peer = model.policy(), with_torch(net, model.encoders)
    samples = [encoder.encode(snapshot) for encoder in model.encoders.values()]
    tensors = [torch.from_numpy(each)[None] for each in samples]
    calls = {
        ("Network", "torch"): lambda: net(*tensors),
        ("Network", "ours"): lambda: model.predictor.scores(*samples),
        ("Decision", "torch"): lambda: peer(snapshot),
        ("Decision", "ours"): lambda: policy.choose(snapshot),
    }
    bursts = {
        name: lambda call=call: [call() for _ in range(BURST)] for name, call in calls.items()
    }
    seconds = interleaved(bursts, ROUNDS, time.process_time)
    print(f"{'Medians':10}{'torch eager':>14}{'Understudy':>13}{'Share':>7}")
    for part in ("Network", "Decision"):
        theirs, ours = (1e6 * seconds[part, who] / BURST for who in ("torch", "ours"))
        print(f"{part:10}{theirs:11.0f} µs{ours:10.0f} µs{ours / theirs:7.2f}")
    return np.abs(np.subtract(peer(snapshot), policy.choose(snapshot).scores)).max()


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    inputs, seen = {name: SETTINGS.inputs[name] for name in ("scan", "goal")}, list(snapshots())
    encoders = encoders_for(inputs, SETTINGS)
    samples = {name: np.array([*map(each.encode, seen)]) for name, each in encoders.items()}
    trunks = ScanTrunk(scale_of(samples["scan"])), VectorTrunk(scale_of(samples["goal"]))
    net = Net(trunks, 2, scale_of(np.array([[0, -1], [2, 1]])))
    torch.nn.init.normal_(net.head[-1].weight, std=0.1)
    novelty = {"scan": fit_clearances(samples["scan"], np.arange(len(seen)), len(seen))}
    card = Card(kind="lidar", settings=SETTINGS, inputs=inputs, novelty=novelty)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "lidar.onnx")).write_bytes(seal(export(net, samples), card))
        gap = compare(net, load_model(path), seen[0])
    print(f"The commands are within {gap:.4f}")
    return not gap < 0.01


if __name__ == "__main__":
    sys.exit(main())
