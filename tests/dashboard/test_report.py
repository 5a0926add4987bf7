import os
from pathlib import Path

import pytest

from tests.conftest import sample
from tests.desk import Desk
from triage.operations import report

HOSTILE = "<img src=x onerror=alert(1)>"


def visit(browser, name):
    """The page's text at each width, once it is seen to fit and to load nothing."""
    for width in (1280, 375):
        page, requests = (
            browser.new_page(viewport={"width": width, "height": 800}, offline=True),
            [],
        )
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto(Path("report.html").absolute().as_uri())
        assert len(requests) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(
            "[...document.querySelectorAll('.box')].every(b => b.scrollWidth <= b.clientWidth)"
        )
        assert page.locator("#wrong").bounding_box()["y"] < 200
        if folder := os.environ.get("TRIAGE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
    return page


@pytest.mark.xdist_group("browser")
def test_an_empty_workspace(bare, browser):
    bare("report")
    assert "No runs yet" in visit(browser, "empty").inner_text("#wrong")


@pytest.mark.xdist_group("browser")
@pytest.mark.slow
def test_ninety_days(cli, browser):
    desk = Desk(
        "input.keep=language",
        "dashboard.by=language",
        "review.capacity=120",
        "review.audit_share=0.3",
    )
    for day in range(90):
        truth = sample(130 + day % 7 * 10, day + 10).eval("text = text + id")
        if day == 89:
            truth = truth.assign(
                language=HOSTILE, text="Совсем другой язык " + truth.index.astype(str)
            )
        desk.score(truth)
        if day % 8 == 0 and day < 89:
            batch = desk.export(size=60)
            labels = truth.set_index("id").label.reindex(batch.article_id)
            desk.answer(
                batch, labels.fillna(batch.set_index("article_id").queue.str[8:]).to_numpy()
            )
        desk.wait(0.99)
    report.write(desk.project, "report.html")
    page = visit(browser, "ninety-days")
    assert "words are new to the model" in page.inner_text("#wrong")
    assert "days of work" in page.inner_text("#keeping-up")
    assert HOSTILE in page.inner_text("main")
    assert (page.locator("img").count(), page.locator("svg").count()) == (0, 6)
