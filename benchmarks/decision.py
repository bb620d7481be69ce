"""Time a ResNet-18 decision, from a 640×480 frame to an action, against torch and OpenVINO.

    scripts/run python benchmarks/decision.py [--model FILE]

Every contender has the same weights, of which only the head is trained, on made-up pictures. Ours
is the whole policy, with its decoding and checks. `--model` adds a first-person colour model of
your own, and sets the input size. Each runtime uses the threads that it chooses.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from harness import interleaved
from torchvision.transforms import v2

from support.blocks import PICK, PLACES, block_picture
from understudy.encoders import encoder_for
from understudy.messages import Reading, Snapshot, StepId, header
from understudy.perception.geometry import mount_matrix
from understudy.policies.camera import Camera
from understudy.policies.card import Card
from understudy.policies.model import load_model
from understudy.policies.network import seal
from understudy.sim import sensors
from understudy.training.export import export, quantise
from understudy.training.networks.net import Net, Probabilities
from understudy.training.networks.resnet import DEVIATION, MEAN, ResnetTrunk
from understudy.training.novelty import fit_palette

sys.modules["openvino_telemetry"] = None  # Or importing OpenVINO would report to its makers.
ROUNDS, BURST = 20, 5
PEER = "torchvision and torch eager"


def snapshot_of(picture, camera=None):
    """Return a picture as a message, from the camera that a model expects if it expects one."""
    stamp, lens = header(1, "camera"), camera and camera.lens
    info = lens and sensors.camera_info(stamp, 640, 480, lens.fx * 640 / lens.width)
    pose = mount_matrix(camera.mount) if camera else np.eye(4)
    return Snapshot(
        StepId(), 1, {"colour": Reading(sensors.colour_image(stamp, picture), pose, info)}
    )


def with_torch(net, encoder):
    transform = v2.Compose(
        [
            v2.ToImage(),
            v2.Resize(encoder.shape[:2]),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN[:3], DEVIATION[:3]),
        ]
    )

    (trunk,) = net.trunks

    @torch.inference_mode()
    def decide(picture):
        return net.head(trunk.reduce(trunk.resnet(transform(picture)[None])))[0].softmax(0).numpy()

    return decide


def with_openvino(path, encoder):
    import openvino

    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", options).create_infer_request()
    size = encoder.shape[1::-1]
    return lambda picture: request.infer(
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA)[None]
    )[0][0]


def with_understudy(model, pictures):
    policy, camera = model.policy(), model.card.cameras.get("colour")
    snapshots = {id(picture): snapshot_of(picture, camera) for picture in pictures}
    return lambda picture: policy.choose(snapshots[id(picture)]).scores


def fitted(shape, frames):
    """Return a network that tells the pictures apart, since an untrained one gives only ties."""
    torch.manual_seed(0)
    trunk = ResnetTrunk(shape)
    net, labels = (
        Net([trunk], len(PICK.task.actions), None),
        torch.arange(len(frames)) % len(PLACES),
    )
    for layer in net.modules():
        layer.momentum = 1  # Batch normalisation takes its statistics from these frames.
    with torch.no_grad():
        maps = trunk(torch.from_numpy(frames))
    optimiser = torch.optim.Adam(net.head.parameters())
    for _ in range(30):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(net.head(maps), labels).backward()
        optimiser.step()
    return net


def contenders(folder, encoder, pictures):
    frames = np.array([encoder.encode(snapshot_of(picture)) for picture in pictures])
    net = fitted(encoder.shape, frames)
    # As on a trained model's card, so that ours pays for its novelty score and its camera check.
    watch = {
        "novelty": {"first": fit_palette(frames, np.arange(len(frames)), len(frames))},
        "cameras": {"colour": Camera.of(snapshot_of(pictures[0])["colour"])},
    }
    graph = export(Probabilities(net), {"first": frames[:2]})
    card = Card(kind="resnet18", settings=PICK, inputs={"first": encoder.input}, **watch)
    found = {PEER: with_torch(net, encoder)}
    for name, each in {"fp32": graph, "int8": quantise(graph, {"first": frames})}.items():
        path = Path(folder, f"{name}.onnx")
        path.write_bytes(seal(each, card))
        found[f"OpenVINO {name}"] = with_openvino(path, encoder)
        found[f"Understudy {name}"] = with_understudy(load_model(path), pictures)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", type=load_model, metavar="FILE")
    model = parser.parse_args().model
    encoder = encoder_for(PICK.inputs["first"], PICK)
    if model:
        encoder, *_ = model.encoders.values()
        if model.streams != ("colour",):
            parser.error("--model must be a network on the colour stream alone")
    random = np.random.default_rng(0)
    pictures = [cv2.resize(block_picture(action, random), (640, 480)) for action in [*PLACES] * 4]

    with tempfile.TemporaryDirectory() as folder:
        deciders = contenders(folder, encoder, pictures)
        scores = np.array([list(map(decide, pictures[:4])) for decide in deciders.values()])
        if model:
            kind = "int8" if model.card.training.int8 else "fp32"
            deciders[f"{model.path.name} ({kind})"] = with_understudy(model, pictures)
        # In bursts, so that each pays little for the threads that the last one left spinning.
        bursts = {
            name: lambda decide=decide: [decide(pictures[0]) for _ in range(BURST)]
            for name, decide in deciders.items()
        }
        seconds = interleaved(bursts, ROUNDS)

    print(f"640×480 frame to action, at {encoder.shape[0]}×{encoder.shape[1]}; medians")
    for name, each in seconds.items():
        print(f"{name:30}{1e3 * each / BURST:7.2f} ms{seconds[PEER] / each:6.1f}×")
    gap, same = np.abs(scores - scores[0]).max(), (scores.argmax(2) == scores[0].argmax(1)).all()
    print(f"{'The same' if same else 'DIFFERENT'} actions, with scores within {gap:.3f}")
    return not same


if __name__ == "__main__":
    sys.exit(main())
