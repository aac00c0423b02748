"""The manual's links lead somewhere, and its examples are the source's own."""

import re

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_heading(page):
    for path, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
        assert anchor in anchors(page.parent / path if path else page)


def test_each_extension_point_s_example_is_real():
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"`([\w/]+\.py)`[^`]*```python\n(class .*?)```", page, re.DOTALL)
    assert [path.split("/")[1] for path, _ in examples] == ["controls", "samplers", "virt"]
    for path, code in examples:
        assert code in (ROOT / "src/iommulab" / path).read_text()
