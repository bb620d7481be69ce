"""Format 1, and message types that are not ROS's own."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from support.episodes import SETTINGS, SONAR, bits, sonar_steps, stock_messages, write_episode
from understudy import wire
from understudy.config import Settings
from understudy.datasets import layout
from understudy.datasets.bag_format import MessageType, sized
from understudy.datasets.bag_reader import BagReader
from understudy.datasets.message_types import deserialised
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.datasets.writer import EpisodeWriter
from understudy.errors import UnderstudyError

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
STRANGER = """
import sys
from understudy.cli.main import app
from understudy.datasets.reader import open_episode
app(["repair", sys.argv[1]], standalone_mode=False)
app(["inspect", sys.argv[1]], standalone_mode=False)
print([s.snapshot["sonar"].message.echoes.tolist() for s in open_episode(sys.argv[2]).steps()])
"""


def with_help_request(folder):
    """The released fixture, with a clone's request for help as that version worded it."""
    old = open_episode(FIXTURES / "episode.bag")
    with old.path.open("rb") as file:
        opening, *messages = BagReader(file).messages()
    writer, sensors = EpisodeWriter(folder, old.header, opening=opening), []
    for message in messages[:-1]:
        if message.topic != layout.STEP:
            sensors.append(message)
            continue
        record = json.loads(message.data[4:])
        choice = {"action": "", "scores": [], "reason": "the clone needs help: it is lost"}
        record["proposals"].append({"id": record["id"], "source": "policy", "choice": choice})
        edited = message._replace(data=sized(json.dumps(record).encode()))
        writer.append_messages(record["stamp"], sensors, edited)
        sensors = []
    return writer.finish(old.result)


def test_an_old_request_for_help_reads_as_one_before_and_after_repair(tmp_path):
    path = with_help_request(tmp_path)
    for _ in range(2):
        first, last = open_episode(path).steps()
        assert [each.choice.needs_help for each in first.proposals] == [False, True]
        assert last.proposals[-1].choice.needs_help
        path.write_bytes(path.read_bytes()[:-30])
        assert repair_file(path).status == "repaired"


@pytest.mark.parametrize("name", ["episode.bag", "drive.bag"])
def test_a_released_episode_is_repaired_into_the_same_episode_of_the_same_format(tmp_path, name):
    old, path = open_episode(FIXTURES / name), Path(shutil.copy(FIXTURES / name, tmp_path))
    assert repair_file(path).status == "intact"
    path.write_bytes(path.read_bytes()[:-30])
    assert repair_file(path).status == "repaired"
    assert open_episode(path) == replace(old, path=path) and old.format == 1
    assert bits(list(open_episode(path).steps())) == bits(list(old.steps()))


def test_an_altered_record_of_format_1_is_not_taken_for_sound(tmp_path):
    path = with_help_request(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"it is lost", b"it is last"))
    assert "a record was altered" in repair_file(path).problem


def test_a_plug_ins_episode_is_repaired_inspected_and_read_without_it(tmp_path):
    given = SETTINGS.model_dump()
    given["robot"]["streams"]["sonar"] = {"kind": "acme_sonar", "topic": "/sonar"}
    given["task"]["acme"] = {"depth": 3}
    steps, settings = list(sonar_steps()), Settings.model_validate(given)
    write_episode(tmp_path, steps=steps, outcome=None, settings=settings)

    command = [sys.executable, "-c", STRANGER, tmp_path, tmp_path / "run.bag"]
    said = subprocess.run(command, capture_output=True, text=True, timeout=100)

    assert "1 repaired" in said.stdout, said.stderr
    assert re.search(r"run +expert +interrupted +3 ", said.stdout)
    assert "[[0.0, 0.5], [1.0, 0.5], [2.0, 0.5]]" in said.stdout
    assert bits(list(open_episode(tmp_path / "run.bag").steps())) == bits(steps)
    assert stock_messages(tmp_path / "run.bag")[3].message.echoes == (1, 0.5)


def test_another_version_of_a_type_is_refused_and_not_misread():
    (message,), _ = layout.pack(next(sonar_steps()))
    wire.learn("acme_msgs/NewSonar", SONAR.replace("float32", "int32"))
    newer = MessageType("acme_msgs/Sonar", *wire.definition("acme_msgs/NewSonar"))
    with pytest.raises(UnderstudyError, match="another version"):
        deserialised(message._replace(type=newer))
