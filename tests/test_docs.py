import re
import runpy
from pathlib import Path

import pytest

from triage.getting_started import demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def test_the_column_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/write_tables.py"))["page"]()
    assert (ROOT / "docs/tables.md").read_text("utf-8") == written, "run docs/write_tables.py"


def test_the_python_example_runs(cli):
    demo.prepare(Path("demo"))
    for path in Path("demo").glob("*.parquet"):
        path.rename(path.name)
    names = {}
    exec(blocks("python.md", "python")[0], names)
    assert names["scores"][0] < 0.5 < names["scores"][1]
    assert 45 <= (names["routed"].route == "confirm_bad").sum() <= 50
    assert names["live"].categories == ["zh"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
