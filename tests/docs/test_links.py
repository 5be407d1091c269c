"""Every page can be found, and no link is dead."""

import re

import pytest

from tests.client.support import DOCS

PAGES = sorted(page.name for page in DOCS.glob("*.md"))


def prose(path):
    return re.sub(r"^```.*?^```$", "", path.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(path):
    text = re.sub(r"`[^`\n]*`", "", prose(path))
    return re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"]+)', text)


def leads_somewhere(link, source):
    file, _, anchor = link.partition("#")
    target = source.parent / file if file else source
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)$", prose(target), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*PAGES, "../README.md", "../CHANGELOG.md", "../examples/booking/README.md"])
def test_each_link_leads_to_a_page_and_a_heading(page):
    assert [link for link in links(DOCS / page) if not leads_somewhere(link, DOCS / page)] == []


def test_every_page_is_in_the_index():
    assert set(PAGES) - set(links(DOCS / "README.md")) == {"README.md"}
