"""The review page, in Chromium."""

from pathlib import Path

import pandas as pd
import pytest

from tests.site import Site

pytestmark = pytest.mark.xdist_group("browser")
SETTINGS = """
[input]
keep = ["note"]
[review]
grounds = ["spam", "<b>hate, $speech</b>"]
audit_share = 0
[[rules]]
name = "shady"
words = ["shady deal"]
"""
HOSTILE = "</script><!--<script> <img src=x onerror=alert(1)> \u2028 😀 shady deal"


@pytest.fixture
def visit(browser):
    """Opens pages in one profile, and sees that they fetch nothing and raise no error."""
    contexts, trouble = [], []

    def opened(name, width=1280, **options):
        if options or not contexts:
            size = {"width": width, "height": 720}
            contexts.append(browser.new_context(viewport=size, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda one: one.url.endswith(".html") or trouble.append(one.url))
        page.on("pageerror", trouble.append)
        page.on("console", trouble.append)
        page.goto(Path(name).absolute().as_uri())
        page.wait_for_selector("#facts dd", state="attached")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not trouble


def article(page):
    return page.locator("#facts dd").last.inner_text()


def saved(page, folder="."):
    with page.expect_download() as download:
        page.click("#save")
    path = Path(folder, f"{len([*Path(folder).iterdir()])}-{download.value.suggested_filename}")
    download.value.save_as(path)
    return path


def decisions(cli):
    cli("decisions", "now.parquet")
    return pd.read_parquet("now.parquet").set_index("article_id")


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.slow
def test_from_keys_to_decisions(cli, texts, visit, width):
    cli.settings(SETTINGS)
    chosen = [*texts["confirm_bad"][:4], *texts["confirm_good"][:2]]
    cli.score({"id": list("abcdef"), "text": chosen, "note": "theirs"})
    cli("review", "export", "one.html", "--size", 4, "--set", "review.good_share=0.25")
    cli("review", "export", "two.html")
    page, other, order = visit("one.html", width, has_touch=True), visit("two.html", width), []
    assert "theirs" in page.inner_text("#facts")
    for keys in (["n", *"my gob", "Enter", "2"], ["g", "u", "s"], ["o"]):
        order.append(article(page))
        for key in keys:
            page.keyboard.press(key)
    other.keyboard.press("b")
    half, warnings = saved(page), []
    page.get_by_role("button", name="Good", exact=True).tap()
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    assert (warnings, page.inner_text("#tally")) == (["beforeunload"], "3 of 4 have a verdict")
    stored = page.evaluate("JSON.stringify(localStorage)")
    assert not any(text[:12] in stored for text in chosen)

    assert cli("review", "import", half)["imported"] == 2
    assert "--force" in cli.refusal("review", "export", "two.html")
    assert "Save verdicts" in cli.refusal("review", "import", "one.html")
    now = decisions(cli)
    assert list(now.decision[order]) == ["suppress", "pending", "normal"]
    assert now.ground[order[0]] == "<b>hate, $speech</b>"
    assert "my gob" in cli.text("history", order[0])

    files = [half]
    for key, decision in (("o", "normal"), ("2", "suppress")):
        page.keyboard.press("l")
        page.locator("#entries button").first.click()
        page.keyboard.press(key)
        files.append(saved(page))
        cli("review", "import", files[-1])
        assert decisions(cli).decision[order[0]] == decision
    for path in reversed(files):
        path.touch()
        assert cli("review", "import", path)["imported"] == 0
    assert (decisions(cli).decision == "promote").sum() == 1
    page.reload()
    assert len(warnings) == 1

    cli("erase", order[0])
    cli("review", "import", *files)
    assert "my gob" not in cli.text("history", order[0])


def test_it_shows_what_a_reader_sees_and_runs_none_of_it(cli, texts, visit):
    cli.settings(SETTINGS + "[labels]\ngood = []")
    filler = " ".join(texts["pass"][:50])
    cases = {
        "hostile": HOSTILE[9:].replace("<img", "<i"),
        "html": '<h1>Title</h1><p>A sh<b>ady</b> deal <a href="https://evil.example/x">here</a></p>'
        '<p style="display:none">kind words</p><!-- remark --><img src=x onerror=alert(1)>',
        "giant": f"{filler * 200} a shady deal {filler * 200}",
        "arabic": "هذه صفقة shady deal مشبوهة",
    }
    cli.score({"id": [*cases, "copy"], "text": [*cases.values(), cases["arabic"]], "note": HOSTILE})
    cli("review", "export", "batch.html")
    page, seen = visit("batch.html", 375, locale="zh-CN", color_scheme="dark"), set()
    assert page.locator("#grades button").all_inner_texts() == ["普通", "违规"]
    page.keyboard.press("g")
    for _ in cases:
        seen.add(name := article(page))
        mark = page.locator("mark", has_text="shady deal")
        assert 0 < mark.bounding_box()["y"] < page.locator("footer").bounding_box()["y"]
        assert "规则 shady" in page.inner_text("#facts")
        text = page.inner_text("#text")
        if name == "hostile":
            assert page.text_content("#text") == cases["hostile"]
        elif name == "html":
            assert text == "Title\n\nA shady deal here [evil.example]"
            assert page.inner_text("#hidden p") == "kind words\n\nremark"
        elif name == "giant":
            assert len(text) < 25_000
            page.click("#earlier")
            assert len(page.inner_text("#text")) > len(text)
        else:
            assert (
                page.evaluate("getComputedStyle(document.getElementById('text')).direction")
                == "rtl"
            )
            assert "2" in page.locator("#facts dd").all_inner_texts()
        assert page.locator("img, b").count() == 0
        page.keyboard.press("o")
    assert len(seen) == len(cases)
    page = page.context.new_page()
    page.goto(Path("batch.html").absolute().as_uri())
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")


@pytest.mark.slow
def test_an_edit_shows_its_change_and_keeps_its_ground(cli, texts, visit):
    site = Site("review.format=html", "review.inbox=outbox", "review.grounds=[spam,abuse]")
    site.drop([("1", spam := texts["confirm_bad"][0] + " Call 555.")])
    site.run()
    page = visit("outbox/batch-00001.html")
    for key, ground in (("1", "spam"), ("2", "abuse")):
        page.keyboard.press("ArrowLeft")
        page.keyboard.press(key)
        saved(page, "outbox")
        result = site.run()
        assert not result.problems
        sent = pd.read_parquet(result.outbox.decisions.path)
        assert sent.to_numpy().tolist() == [["1", "suppress", ground]]
    site.drop([("1", spam.replace("555", "777"))])
    assert site.run().outbox.decisions.rows == 0
    page = visit("outbox/batch-00002.html")
    assert (page.inner_text("del"), page.inner_text("ins")) == ("555", "777")
    assert 'ground="abuse"} 1.0' in Path("workspace/dashboard/metrics.prom").read_text()
