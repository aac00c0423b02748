"""The manual's links lead somewhere, and its examples are the source's own."""

import pkgutil
import re
import subprocess
import sys

import pytest
from helpers import ROOT

from iommulab.support import paths

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_heading(page):
    for path, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
        assert anchor in anchors(page.parent / path if path else page)


def examples(page):
    """A page's Python, but for the classes that it quotes from the source."""
    return re.findall(r"^```python\n(?!class )(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_page_s_python_runs_from_top_to_bottom(page, tmp_path):
    (tmp_path / "results").symlink_to(paths.shipped("results/reference"))
    program = [sys.executable, "-c", "\n".join(examples(page))]
    ended = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr


def test_each_dotted_name_in_the_prose_can_be_imported():
    manual = "\n".join(page.read_text() for page in PAGES)
    names = re.findall(r"`(iommulab(?:_analysis)?(?:\.[A-Za-z_]+){2,})`", manual)
    assert names
    for name in names:
        assert pkgutil.resolve_name(name)


def test_each_extension_point_s_example_is_real():
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"`([\w/]+\.py)`[^`]*```python\n(class .*?)```", page, re.DOTALL)
    assert [path.split("/")[1] for path, _ in examples] == ["controls", "samplers", "virt"]
    for path, code in examples:
        assert code in (ROOT / "src/iommulab" / path).read_text()
