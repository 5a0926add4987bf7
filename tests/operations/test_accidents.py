"""One accident at a time. tests/state has them at random."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pandas as pd
import pytest

import triage
from tests.site import Killed, Site
from triage.operations import erasure, retention
from triage.review import decisions, verdicts
from triage.scoring import score
from triage.state import snapshot
from triage.workspace import files

pytestmark = pytest.mark.slow


@pytest.fixture
def site(cli):
    return Site()


@pytest.fixture
def fine(texts):
    return texts["confirm_good"][0]


@pytest.fixture
def spam(texts):
    return texts["confirm_bad"][0]


def test_scoring_an_old_file_by_hand_is_no_news_but_a_real_return_is(site, fine, spam):
    first = site.drop([("a", fine)])
    site.judge(a="good")
    site.drop([("a", spam)])
    site.judge(a="bad")
    pd.read_csv(first).to_parquet("old.parquet")
    for places in (["old.parquet"], [str(first)]):
        assert score.score(site.project, places, again=True).scored == 1
    site.run()
    assert (site.agreed(), len(site.new_items())) == ({"a": "suppress"}, 0)
    site.drop([("a", fine), ("b", "more")])
    site.run()
    assert site.agreed() == {"a": "suppress"}
    assert site.judge(a="good").text["a"] == fine
    assert site.agreed() == {"a": "promote"}


def test_a_dump_that_goes_back_is_a_return(site, fine, spam):
    for text, verdict in ((spam, "bad"), (fine, "ordinary")):
        site.drop([("a", text)], "dump.csv")
        site.judge(a=verdict)
    assert site.agreed() == {}
    site.drop([("a", spam)], "dump.csv")
    site.run()
    assert site.agreed() == {"a": "suppress"}


def test_a_rejected_edit_loses_its_promotion_until_a_person_gives_it_back(site, fine):
    site.drop([("a", fine)])
    site.judge(a="good")
    for step, text in enumerate(["", fine]):
        site.drop([(f"other {step}", ""), ("a", text)])
        site.run()
        assert site.agreed() == {}
    site.judge(a="good")
    assert site.agreed() == {"a": "promote"}


def test_spam_that_is_put_back_later_is_reviewed(site, fine, spam):
    for step, text in enumerate([spam, fine, spam]):
        site.wait(8)
        site.drop([(f"other {step}", ""), ("a", text)])
        site.run()
    assert site.agreed() == {"a": "pending"}
    assert site.new_items().text.tolist()[-1] == spam


@pytest.mark.parametrize("days", [30, -30])
def test_a_run_on_a_wrong_clock_loses_nothing_and_expires_in_time(site, texts, days):
    first, second = texts["confirm_bad"][:2]
    site.drop([("a", first)])
    site.run()
    site.wait(days + 1)
    site.drop([("b", second)])
    site.run()
    site.wait(-days)
    site.run()
    assert site.agreed() == {"a": "pending", "b": "pending"}
    site.new_items()
    site.wait(3.5)
    site.run()
    assert sorted(site.new_items().text) == sorted([first, second])
    site.wait(11)
    site.run()
    assert site.agreed() == {}


def test_the_site_hears_of_a_lower_expiry_and_of_what_was_pruned(site, spam):
    site.drop([("a", spam)])
    site.run()
    assert site.agreed()
    site.wait(2)
    site.reopen("review.expire_days=1")
    site.run()
    assert not site.agreed()
    site.reopen()
    site.drop([("b", spam + " b")])
    site.run()
    assert "b" in site.agreed()
    site.wait(91)
    site.prune()
    site.run()
    assert not site.agreed()


@pytest.mark.parametrize("scheduled", [True, False])
def test_a_dump_brings_no_pruned_article_back(site, spam, scheduled):
    site.drop([("a", spam), ("b", spam)])
    score.score(site.project, None)
    for day in range(2):
        site.wait(91)
        site.prune()
        site.drop([(f"new {day}", f"{spam} {day}"), ("a", spam), ("b", f"{spam} b{day}")])
        score.score(site.project, None, scheduled=scheduled)
        assert site.decisions().get("a", "normal") == "normal"
        assert site.decisions()["b"] == "pending"


@pytest.mark.parametrize("clear_outbox", [False, True])
def test_a_restored_backup_catches_up(site, fine, spam, clear_outbox):
    site.drop([("a", fine)])
    site.run()
    site.back_up()
    issued = set(site.judge(a="good").review_id)
    site.drop([("b", spam), ("c", spam + " c"), ("d", spam + " d"), ("a", spam + " a")])
    issued |= set(site.judge(a="bad", b="bad", c="ordinary").review_id)
    site.drop([("e", fine + " e"), ("a", fine)])
    issued |= set(site.judge(e="good").review_id)
    pd.read_csv("outbox/batch-00002.csv").assign(verdict="bad").to_csv("outbox/batch-00002.csv")
    before = site.agreed()
    assert before == {"a": "suppress", "b": "suppress", "d": "pending", "e": "promote"}
    site.restore(clear_outbox)
    assert site.run().problems == []
    assert site.agreed() == before
    again = site.new_items()
    assert sorted(again.article_id) == ["a", "d"]
    assert issued.isdisjoint(again.review_id)


def test_a_wrong_verdict_stays_reported_until_it_is_mended(site, spam):
    site.reopen("review.inbox=outbox")
    site.drop([("a", spam)])
    site.run()
    batch = pd.read_csv(path := "outbox/batch-00001.csv")
    batch.assign(verdict="awful").to_csv(path)
    assert [len(site.run().problems) for _ in range(2)] == [1, 1]
    batch.assign(verdict="bad").to_csv(path)
    assert [site.run().problems for _ in range(2)] == [[], []]
    assert site.agreed() == {"a": "suppress"}


def test_a_batch_whose_export_was_killed_arrives_with_the_next_run(site, spam):
    site.drop([("a", spam)])
    score.score(site.project, None)
    Path("outbox").mkdir()
    script = """if True:
        import os, sys, triage.cli.main, triage.workspace.files as files
        def commit(built, target, real=files.commit):
            real(built, target)
            if target.parent.name == "batches":
                os.kill(os.getpid(), 9)
        files.commit = commit
        triage.cli.main.app(sys.argv[1:])"""
    command = ["review", "export", "outbox/b.csv", "--set", "review.expire_days=9999"]
    assert subprocess.run([sys.executable, "-c", script, *command]).returncode == -signal.SIGKILL
    assert [path.name for path in Path("outbox").iterdir()] == [".b.csv.draft"]
    site.run()
    assert pd.read_csv("outbox/b.csv").article_id.tolist() == ["a"]
    assert not list(Path("outbox").glob(".*"))


@pytest.mark.parametrize("is_stalled", [False, True])
def test_half_a_row_is_not_a_row(site, spam, is_stalled):
    (path := Path("in/a.csv")).write_text(f'text,id\nfine,1\n"{spam}",47')
    if is_stalled:
        os.utime(path, (0, 0))
        site.judge(**{"47": "bad"})
    else:
        assert site.run().rejected_by_reason == {"unfinished row": 1}
    site.agreed()
    with path.open("a") as file:
        file.write("11\n")
    site.run()
    assert site.agreed() == {"4711": "suppress" if is_stalled else "pending"}


def test_a_last_row_without_a_line_end_is_read_by_the_next_run(site):
    Path("in/a.csv").write_text("text,id\nfine,1\nmore,2")
    assert [site.run().scored for _ in range(3)] == [1, 1, 0]


def holds(folder, needle):
    def text(path):
        return (
            pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else str(path.read_bytes())
        )

    return [path for path in Path(folder).rglob("*") if path.is_file() and needle in text(path)]


@pytest.mark.parametrize("is_pruned", [False, True])
def test_erasing_frees_nobody_and_leaves_nothing(cli, spam, is_pruned):
    site = Site("input.keep=[author]", "dashboard.by=author", "routing.impact=views")
    rows = f'a,"{spam}",Zebulon,1\nb,fine,Ann,1\na,"{spam}",Zebulon,Zebulon\n'
    Path("in/a.csv").write_text(f"id,text,author,views\n{rows}")
    Path("in/b.csv").write_text("a,Zebulon\n")
    site.run()
    cli("review", "override", "a", "bad", "--reason", "Zebulon is a spammer")
    cli("review", "export", "../again.csv", "--batch", 1)
    if is_pruned:
        site.wait(91)
        site.prune()
    exports = cli("erase", "a")["exports"]
    assert [Path(one["file"]).name for one in exports] == ["batch-00001.csv", "again.csv"]
    assert holds("workspace", "Zebulon") == []
    assert "Ann" in triage.read_table("breakdown").value.tolist()
    Path("in/c.csv").write_text(f'id,text,views\ncopy,"{spam}",1\n')
    site.run()
    assert site.agreed() == {"a": "suppress", "copy": "suppress"}


def test_finishing_a_prune_or_an_erasure_doubles_nothing(site, spam, monkeypatch):
    site.drop([("a", spam)])
    site.judge(a="bad")
    site.wait(91)

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(files, "retire", die)
        site.prune()
    site.prune()
    for _ in range(2):
        erasure.erase(site.project, ["a"])
    events = [event.event for event in decisions.history(site.project, "a").events]
    assert events == ["scored", "handed out", "verdict", "erased"]


def test_a_prune_waits_for_a_command_that_is_reading(site, spam):
    site.drop([("a", spam)])
    site.run()
    site.wait(91)
    old = [run.run_id for run in retention.prunable(site.project, 90)]
    pruning = threading.Thread(target=retention.prune, args=(site.project, old))
    with snapshot.opened(site.project.workspace, site.project.settings.review) as state:
        pruning.start()
        pruning.join(1.5)
        assert state.article("a").status == "expired"
    pruning.join()
    assert not list(Path("workspace/runs").iterdir())


def test_files_that_share_their_ids_raise_an_alert_until_the_id_tells_them_apart(cli, articles):
    for name, part in (("forum", articles[:40]), ("blog:", articles[40:])):
        part.assign(id=range(len(part)), site=name).to_csv(f"{name}.csv")
    cli("score", "forum.csv")
    assert [alert["measure"] for alert in cli("score", "blog:.csv")["alerts"]] == ["id_collisions"]
    run = cli("score", "forum.csv", "blog:.csv", "--again", "--set", "input.id=[site,id]")
    assert run["alerts"] == []
    assert cli.table("scores", run).article_id[[0, 40]].tolist() == ["forum:0", "blog\\::0"]


def test_a_file_that_format_1_read_is_known_under_another_name(bare):
    shutil.copytree(Path(__file__).parents[1] / "workspace/format-1", ".", dirs_exist_ok=True)
    old = pd.read_csv("articles.csv", dtype=str)
    bare.score(old.assign(text=old.text + " edited"))
    bare("decisions", "before.csv")
    old.to_json("copy.jsonl.gz", orient="records", lines=True)
    bare("score", "copy.jsonl.gz")
    bare("decisions", "after.csv")
    before, after = (pd.read_csv(f"{n}.csv", index_col=0).sort_index() for n in ("before", "after"))
    assert before.equals(after)


@pytest.mark.parametrize(
    ("name", "decision"), [("day1-copy.csv", "normal"), ("day3.csv", "suppress")]
)
def test_a_longer_file_is_a_copy_or_the_next_dump_by_its_name(site, fine, spam, name, decision):
    for text, verdict in ((spam, "bad"), (fine, "ordinary")):
        site.drop([("a", text)])
        site.judge(a=verdict)
    site.drop([("a", spam), ("b", "more")], name)
    site.run()
    assert site.decisions()["a"] == decision


def test_a_restore_reads_an_archived_file_before_a_later_one(site, fine, spam):
    site.back_up()
    first = site.drop([("a", fine)])
    site.judge(a="good")
    site.drop([("a", spam)])
    site.judge(a="bad")
    first.rename(Path(tempfile.mkdtemp(dir="in"), first.name))
    site.restore()
    site.run()
    assert site.agreed() == {"a": "suppress"}


@pytest.mark.parametrize(
    ("name", "is_renamed", "decision"),
    [
        ("day3.csv", False, "suppress"),
        ("day3.csv", True, "promote"),
        ("a.csv", False, "promote"),
        ("day01.csv", False, "promote"),
    ],
)
def test_an_old_files_very_rows_are_news_in_the_next_export(
    site, fine, spam, name, is_renamed, decision
):
    first = site.drop([("a", spam)])
    site.judge(a="bad")
    site.drop([("a", fine)])
    site.run()
    verdicts.override(site.project, "a", "good", None, None)
    (os.rename if is_renamed else shutil.copy)(first, f"in/{name}")
    site.run()
    assert site.agreed() == {"a": decision}


@pytest.mark.parametrize(
    ("name", "lost"), [("day1-copy.csv", 8), ("other.csv", 3), ("day1.csv", 8), ("day1.csv", 3)]
)
def test_a_copy_that_stops_short_changes_no_decision(site, texts, name, lost):
    fine, spam = texts["confirm_good"][:2], texts["confirm_bad"][0]
    first = Path("in/day1.csv")
    first.write_text(f'text,id\n"{spam}",a\n"{fine[0]}",47\nhi,4711\n')
    site.judge(a="bad", **{"47": "good"})
    site.drop([("a", fine[1])], "edits.csv")
    site.judge(a="ordinary")
    before = site.agreed()
    assert before["47"] == "promote"
    whole = first.read_bytes()
    for content in (whole[:-lost], whole):
        Path("in", name).write_bytes(content)
        for _ in range(2):
            site.run()
            assert site.agreed() == before


def test_scoring_by_hand_leaves_the_row_that_a_program_is_writing(site, spam):
    with Path("in/a.csv").open("w") as file:
        print(f'text,id\nfine,1\n"{spam}",47', end="", file=file, flush=True)
        assert score.score(site.project, None).rejected_by_reason == {"unfinished row": 1}
        file.write("11")
    score.score(site.project, None)
    assert [one for one in site.decisions() if one != "1"] == ["4711"]
