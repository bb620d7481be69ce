"""The manual's links, anchors and pictures."""

import re

import pytest

from support.manual import DOCS, PAGES
from support.shared import ROOT


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link or picture that stays within the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in DOCS.glob("*.md")} - listed == set()


def test_every_picture_is_shown_and_under_a_megabyte():
    pictures = set((DOCS / "images").resolve().iterdir())
    assert pictures - {path for page in PAGES for path, _ in links(page)} == set()
    assert [path.name for path in pictures if path.stat().st_size >= 10**6] == []
