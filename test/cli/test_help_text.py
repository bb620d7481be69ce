"""What `--help` shows."""

import re

import pytest

from support.data_commands import understudy
from support.shared import ROOT
from understudy.cli.main import COMMANDS


@pytest.mark.parametrize("command", [name.rstrip("_") for name in COMMANDS])
def test_every_value_has_a_name_and_no_python_type_shows(command):
    code, text, _ = understudy(command, "--help")
    assert code == 0 and "--json" in text
    assert not re.search(r"[<{]|\bNone\b", text)


def test_the_usage_line_has_all_that_must_be_typed_in_help_and_in_an_error():
    usage = "train PATH... --out FILE --model KIND [OPTIONS]"
    assert usage in " ".join(understudy("train", "-h").out.split())
    assert usage in " ".join(understudy("train").err.split())


def test_a_default_is_shown_and_a_switch_has_neither_value_nor_default():
    text = understudy("collect", "--help").out
    assert re.search(r"--episodes N +How many episodes. \[default: 10]", text)
    assert re.search(r"--json +Print the result as JSON.\n", text)


def test_with_no_command_each_is_listed():
    _, out, err = understudy()
    assert all(f"  {name.rstrip('_')} " in out + err for name in COMMANDS)


def test_the_version_is_the_packages():
    name, version = understudy("--version").out.split()
    assert name == "understudy" and f"<version>{version}<" in (ROOT / "package.xml").read_text()
