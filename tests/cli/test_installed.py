"""A wheel, installed outside the checkout and used from an empty folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import browsing
import pandas as pd
import pytest
from helpers import FIGURES, ROOT, write

# One worker has them all, so that the wheel and the report are made once.
pytestmark = pytest.mark.xdist_group("installed")


def install(source, home):
    """Builds and installs a wheel, and returns a function that runs its command."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", home, source], check=True)
    venv.create(home / "venv")
    wheel = next(home.glob("*.whl"))
    subprocess.run([*pip, "--python", home / "venv/bin/python", "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed. The editable checkout is not: a .pth file does not load further ones.
    next(home.glob("venv/lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )

    def run(folder, *arguments, program="iommulab"):
        environment = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}
        command = [home / "venv/bin" / program, *arguments]
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=True
        )

    return run


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install(ROOT, tmp_path_factory.mktemp("installed"))


@pytest.mark.slow
def test_an_installed_copy_knows_the_commit_of_its_own_tree_and_of_no_other(tmp_path):
    def commit_all(folder):
        git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            subprocess.run([*git, *command], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True).strip()

    tree = tmp_path / "outer/tree"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".*", "__pycache__", "report", "results"))
    write(tree / "results/reference/campaign.json", "{}")
    commit_all(tree.parent)
    printed = install(tree, tmp_path / "without")(tmp_path, "--version").stdout
    assert printed.startswith("iommulab ") and "commit" not in printed

    commit = commit_all(tree)
    assert install(tree, tmp_path / "with")(tmp_path, "--version").stdout.endswith(f", commit {commit}\n")


def test_plan_finds_the_shipped_files(installed, tmp_path):
    planned = json.loads(installed(tmp_path, "plan", "--scale", "smoke", "--json").stdout)
    assert "peerj23/rate" in [experiment["name"] for experiment in planned["experiments"]]


@pytest.fixture(scope="module")
def report(installed, tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    assert "shipped reference" in installed(home, "report").stderr
    return home / "report"


@pytest.mark.slow
def test_every_page_reads_in_a_browser_at_both_widths(report):
    texts = browsing.read(report)
    assert len(texts) == 11
    assert all("Emulated results" in text for text in texts.values())
    assert re.search(r"strict takes \d\.\d\d times the instructions of off", texts["index.html"])


@pytest.mark.slow
@pytest.mark.parametrize("width", browsing.WIDTHS)
def test_claims_filter_by_verdict_and_paper(report, width):
    claims = pd.read_csv(report / "figures/claims.csv")
    with browsing.window(width) as page:
        page.goto((report / "claims.html").as_uri())
        page.click("label[for=only-contradicted]")
        contradicted = claims[claims.verdict == "contradicted"]
        assert page.locator(".claim:visible").count() == len(contradicted) > 0
        page.click("label[for=only-peerj23]")
        assert page.locator(".claim:visible").count() == (contradicted.paper == "peerj23").sum() > 0


@pytest.mark.slow
def test_every_pdf_is_as_wide_as_a_column_or_a_page(report):
    boxes = [
        re.search(rb"/MediaBox \[ *0 0 (\S+)", file.read_bytes()) for file in report.glob("figures/*.pdf")
    ]
    assert {round(float(box[1]) / 72, 2) for box in boxes} == {3.33, 7.0}


@pytest.mark.slow
def test_the_starter_notebook_runs_from_the_installed_copy(installed, tmp_path):
    cells = json.loads((ROOT / "notebooks/starter.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    printed = installed(tmp_path, "-c", f"{code}\nprint(study.folders[0])", program="python").stdout
    assert printed.strip().endswith("site-packages/iommulab/shipped/results/reference")


@pytest.mark.slow
def test_every_figure_is_drawn_from_the_shipped_reference(report):
    measured = set()
    for name in FIGURES:
        drawn, pdf = (
            pd.read_csv(report / f"figures/{name}.csv"),
            (report / f"figures/{name}.pdf").read_bytes(),
        )
        assert b"/FontFile2" in pdf and b"/Subtype /Image" not in pdf
        assert (report / f"figures/{name}.png").is_file()
        assert (report / f"figures/{name}.tex").is_file() == ("table" in name)
        if len(runs := drawn[drawn.runs > 0]):
            assert runs.emulated.all()
            measured.add(name)
    assert set(FIGURES) - measured == {"fast15-table3", "atc15-table2"}


@pytest.mark.slow
def test_a_second_report_has_the_same_data(installed, report):
    installed(report.parent, "report", "--out", "again")
    first, second = (
        {file.name: file.read_bytes() for file in folder.glob("figures/*.csv")}
        for folder in (report, report.parent / "again")
    )
    assert len(first) > len(FIGURES)
    assert first == second
