"""Compare the resident memory of resnet_policy with that of a plain rospy node on torch.

    scripts/sandbox python benchmarks/memory.py [--model FILE]

Each decides on the same 640×480 frames, with a ResNet-18 at the model's input size. The peer's
weights are random, which changes its answers but not its size. The model must be first-person.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import rospy
from harness import own_master

from support.graph import until
from understudy.messages import Image, LoopState, Proposal, Reading, Snapshot, StepId, header
from understudy.perception.geometry import mount_matrix
from understudy.policies.model import read_model
from understudy.ros.launch import Launch, String
from understudy.ros.topics import Publisher, Subscriber
from understudy.sim import sensors

WIDTH, HEIGHT = 640, 480
NODE = Path(__file__).resolve().parents[1] / "nodes" / "resnet_policy"
PEER = """
import sys
import numpy as np, rospy, torch, torchvision
from sensor_msgs.msg import Image
from std_msgs.msg import String
from torchvision import transforms

height, width, actions = map(int, sys.argv[1:])
network = torchvision.models.resnet18(num_classes=actions).eval()
prepare = transforms.Compose([
    transforms.ToPILImage(), transforms.Resize((height, width)), transforms.ToTensor(),
    transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
])

def decide(image):
    rgb = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
    with torch.inference_mode():
        out.publish(str(int(network(prepare(rgb)[None]).argmax())))

rospy.init_node("peer")
out = rospy.Publisher("/peer/action", String, queue_size=1, latch=True)
rospy.Subscriber("/peer/image", Image, decide, queue_size=1)
rospy.spin()
"""


@contextmanager
def running(*arguments, **environment):
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], env={**os.environ, **environment}
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def snapshot_for(model, step):
    """Return noise, as seen by cameras like those that the model was trained through."""
    random, stamp, readings = np.random.default_rng(step), header(step, "camera"), {}
    card = model.card
    for stream in model.streams:
        if card.settings.robot.streams[stream].kind == "colour":
            rgb = random.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
            image = sensors.colour_image(stamp, rgb)
        else:
            image = sensors.depth_image(stamp, random.uniform(0.5, 2, (HEIGHT, WIDTH)))
        readings[stream] = Reading(image, mount_matrix(card.cameras[stream].mount))
    return Snapshot(StepId("noise", step), step, readings)


def answer(subscriber, process, asked):
    until(lambda: subscriber.arrived > asked or process.poll() is not None, subscriber.topic)
    assert process.poll() is None, f"the node behind {subscriber.topic} has ended"
    return subscriber.latest


def megabytes(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, default=Path("runs/pick/model.onnx"))
    parser.add_argument("--decisions", type=int, default=30)
    options = parser.parse_args()
    model = read_model(options.model)
    card, (encoder,) = model.card, model.encoders.values()
    sizes = *encoder.shape[:2], len(card.actions)
    with own_master():
        rospy.set_param("/understudy/model", str(options.model.resolve()))
        launch = Launch(settings=card.settings, simulated=True)
        Publisher("/understudy/settings", String).send(String(launch.model_dump_json()))
        loop, images = Publisher("/understudy/loop", LoopState), Publisher("/peer/image", Image)
        snapshots = Publisher("/understudy/snapshot", Snapshot)
        proposals = Subscriber("/understudy/proposal/policy", Proposal)
        actions = Subscriber("/peer/action", String)
        with running(NODE, ROS_NAMESPACE="understudy") as ours, running("-c", PEER, *sizes) as peer:
            for step in range(options.decisions):
                snapshot, asked = snapshot_for(model, step), time.monotonic()
                snapshots.send(snapshot)
                loop.send(LoopState(step, "decide", snapshot.id, "policy"))
                images.send(snapshot[encoder.options.colour].message)
                choice = answer(proposals, ours, asked).choice
                assert choice.scores, f"the network did not run: {choice.reason}"
                answer(actions, peer, asked)
            for name, field in (("resident", "VmRSS"), ("at its peak", "VmHWM")):
                small, large = megabytes(ours, field), megabytes(peer, field)
                print(f"{name}: ours {small:.0f} MB, torch {large:.0f} MB: {small / large:.2f}")
    size = options.model.stat().st_size / 2**20
    print(f"with a model file of {size:.0f} MB, and torch {version('torch')}")


if __name__ == "__main__":
    main()
