"""The manual's pages, and the commands and snippets in them."""

import re
import shlex

from support.shared import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    """The text of each code block in that language."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page, start=""):
    """The words of each shell command that starts so."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith(start)]


def launch_arguments(words):
    return dict(word.split(":=") for word in words if ":=" in word)
