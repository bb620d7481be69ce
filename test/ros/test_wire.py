"""Our bytes are the bytes of the classes that catkin generates, so any ROS tool reads them."""

from io import BytesIO

import pytest
from roslib.message import get_message_class

from support.scenes import terrain_snapshot
from understudy import messages as m
from understudy import wire
from understudy.config import load_settings
from understudy.files import SHARE
from understudy.ros.simulated_drivers import EVENTS

STEP = m.StepId("épisode", 3)
CHOICE = m.Choice("forward", (0.25, 0.75), "why not")
RESULT = m.ActionResult(STEP, "grasp", False, "missed", "bumper", True, True)
SAMPLES = [
    m.Features(STEP, ("a", "b"), (1.0, -2.5), (0.5,), ""),
    m.Proposal(STEP, "policy", CHOICE),
    m.LoopState(2**61, "act", STEP, "expert", ("guard", "teleop"), CHOICE, 2**40, True),
    m.StepReport(5, "teleop", (m.Proposal(STEP, "teleop", CHOICE),), RESULT, True),
    m.RecorderRequest(3, "open", m.EpisodeStart("run", "policy", 7, ("wet",), "a.onnx", "f0")),
    m.RecorderRequest(4, "close", outcome="success"),
    m.Answer(7, m.Termination("success", "stuck")),
    m.Heartbeat("guard", "unwell", True),
    m.ExecutorStatus("roll", "", 9, RESULT, m.StopCause.HAZARD),
]


def through_genpy(message):
    name = wire.type_name(type(message))
    generated, buffer = get_message_class(name)().deserialize(wire.encode(message)), BytesIO()
    generated.serialize(buffer)
    return generated, wire.decode(buffer.getvalue(), name)


@pytest.mark.parametrize("path", sorted((SHARE / "msg").glob("*.msg")), ids=lambda path: path.stem)
def test_checksums_are_catkins(path):
    name = f"understudy/{path.stem}"
    assert wire.definition(name)[1] == get_message_class(name)._md5sum


@pytest.mark.parametrize("message", SAMPLES, ids=lambda message: type(message).__name__)
def test_a_message_survives_the_trip(message):
    assert through_genpy(message)[1] == message


def test_a_snapshot_survives_the_trip():
    snapshot = terrain_snapshot(load_settings("stepfield"), roll=0.1, previous_action="reverse")
    generated, back = through_genpy(snapshot)
    assert [reading.stream for reading in generated.readings] == list(snapshot.readings)
    assert wire.encode(back) == wire.encode(snapshot)
    assert (back["range"].pose == snapshot["range"].pose).all()


def test_the_simulated_cliff_event_has_kobukis_checksum():
    name, fields = EVENTS["cliff"]
    wire.learn(name, fields.replace("; ", "\n"))
    assert wire.definition(name)[1] == "c5b106efbb1427a94f517c5e05f06295"
