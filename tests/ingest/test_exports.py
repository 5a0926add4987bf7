"""Exports as sites really have them."""

import functools
import gzip
import http.server
import json
import os
import threading
from datetime import UTC, datetime
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow as pa
import pytest
import xlwt

from tests.conftest import shared
from tests.ingest.test_forms import PACKERS, read, zipped
from tests.servers import free_port
from triage import settingsfile
from triage.ingest import dates, values

ROWS = [("1", "The bridge opens on Friday, after two years of work in all weathers"), ("2", "Hi")]
CSV = pd.DataFrame(ROWS, columns=["id", "text"]).to_csv(index=False).encode()
RECORDS = [{"id": key, "text": text} for key, text in ROWS]


def scored(cli, *arguments):
    found = cli.table("audit", cli("score", *arguments))
    return sorted(zip(found.article_id, found.text, strict=True))


def test_numbers_as_labels_have_no_meaning_until_they_are_listed(bare, labelled):
    ends = labelled[labelled.label != "ordinary"]
    ends.assign(label=(ends.label == "bad").astype(int)).to_csv("l.csv")
    bare("init", "l.csv")
    error = bare.refusal("train")
    assert "labels.bad" in error
    for value, grade in ("0", "good"), ("1", "bad"):
        assert f"'{value}': {ends.text[ends.label == grade].iloc[0][:80]!r}" in error


@pytest.mark.parametrize(
    ("name", "for_bad", "for_good"),
    [
        ("is_spam", "1", "0"),
        ("toxic", "true", "false"),
        ("notOffensive", "0", "1"),
        ("outcome", "removed", "kept"),
        ("kind", "fake", "real"),
    ],
)
def test_init_fills_in_what_is_plain(bare, labelled, name, for_bad, for_good):
    frame = labelled[["id", "text"]].assign(
        **{name: for_good}, identity_hate=0, lang=labelled.language
    )
    frame.loc[labelled.label == "bad", name] = for_bad
    frame.loc[:5, "identity_hate"] = 1
    frame.to_csv("l.csv", index=False)
    bare("init", "l.csv")
    found = settingsfile.load()
    harmless = found.labels.ordinary if for_good == "kept" else found.labels.good
    assert (found.input.label, found.labels.bad, harmless) == (
        name,
        (for_bad,),
        (for_good,),
    )


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.txt", "a.xlsx"])
def test_a_table_without_a_header_is_named_and_then_read_whole(cli, name):
    frame = pd.DataFrame([("good", ROWS[0][1]), ("bad", ROWS[0][1] + "!"), ("good", "text")] * 4)
    if name == "a.xlsx":
        frame.to_excel(name, header=False, index=False)
    else:
        frame.to_csv(name, header=False, index=False, sep="," if name == "a.csv" else "\t")
    for command in ("init", "score"):
        assert "input.columns" in cli.refusal(command, name)
    assert cli("score", name, "--set", "input.columns=[label,text]")["scored"] == 12
    assert "names 3" in cli.refusal("score", name, "--again", "--set", "input.columns=[a,b,text]")


def test_title_rows_are_counted(cli):
    Path("a.csv").write_bytes(b"Export\nBy,Ann\n\n" + CSV)
    run = cli("score", "a.csv")
    assert (run["rows"], run["title_rows"]) == (2, 2)


def test_a_folder_loses_nothing_for_its_names_or_links(cli):
    for folder in ("in", "elsewhere"):
        Path(folder).mkdir()
    for name in ("in/licensed-partners.csv", os.fsdecode(b"in/caf\xe9.csv"), "elsewhere/a.csv"):
        Path(name).write_bytes(CSV)
    Path(os.fsdecode(b"in/\xff.parquet")).write_bytes(pd.DataFrame(RECORDS).to_parquet())
    Path("in/README.md").write_text("Not an article")
    Path("in/linked").symlink_to("../elsewhere")
    Path("elsewhere/loop").symlink_to("../in")
    assert [cli("score", "in")["scored"] for _ in range(2)] == [8, 0]


def test_a_text_file_is_one_article_only_if_it_looks_like_one(cli):
    Path("table.txt").write_bytes(CSV)
    assert scored(cli, "table.txt") == ROWS
    Path("poem.txt").write_text("Roses are red, they say\n" * 8)
    assert cli("score", "poem.txt")["scored"] == 1
    Path("fast.txt").write_text("__label__good Thanks\n")
    assert "fastText" in cli.refusal("score", "fast.txt")
    Path("lines.txt").write_text('"Well", she said\nThanks, all\n')
    found = scored(cli, "lines.txt", "--set", "input.columns=text")
    assert sorted(text for _, text in found) == ['"Well", she said', "Thanks, all"]


@pytest.mark.parametrize(
    ("content", "likely"),
    [
        ("1,it costs £5\n".encode("cp1252"), "cp1252"),
        ("1,café\n2,naïve\n".encode() * 99 + b"3,caf\xe9\n", "utf-8"),
    ],
)
def test_an_encoding_that_the_bytes_do_not_settle_is_asked_for(cli, content, likely):
    Path("a.csv").write_bytes(b"id,text\n" + content)
    error = cli.refusal("score", "a.csv")
    assert "input.encoding" in error
    assert likely in error


def test_a_western_export_needs_only_a_few_accents_or_curly_quotes():
    texts = ["The mayor’s plan is late", "A café opens in town", "He said “no” to £5 tickets"]
    texts += [f"Plain headline number {n}" for n in range(800)]
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv("a.csv", encoding="cp1252")
    assert [text for _, text in read("a.csv")] == texts


def test_an_article_with_an_empty_list_is_no_empty_page(cli):
    Path("page.json").write_text('{"data": [], "next": null}')
    assert cli("score", "page.json")["rows"] == 0
    Path("a.json").write_text('{"id": 1, "body": "Hello", "tags": []}')
    assert "input.text" in cli.refusal("score", "a.json")


def test_binary_ids_are_hexadecimal(cli):
    cli.score({"id": [b"\xfe", b"\xff", b"a"], "text": [b"x", b"y", b"z"]})
    assert cli.table("scores").article_id.tolist() == ["fe", "ff", "61"]


@pytest.mark.parametrize("place", ["in", "in/*/*.parquet", "memory://lake/in"])
def test_a_delta_table_is_left_out_by_name(cli, place):
    system, root = fsspec.url_to_fs(place.partition("/*")[0])
    for name in ("t/_delta_log/0.json", "t/part-0.parquet", "other/a.parquet"):
        system.makedirs(f"{root}/{name}".rpartition("/")[0], exist_ok=True)
        system.pipe(f"{root}/{name}", pd.DataFrame(RECORDS).to_parquet())
    assert "in/t is a Delta Lake table" in cli.refusal("score", place)
    assert len(cli.table("scores")) == 2


def test_an_archive_is_read_like_a_folder(cli):
    members = {"x/a.csv.gz": gzip.compress(CSV), "__MACOSX/x/._a.csv": b"\0", "README.txt": b"no"}
    members["b.parquet"] = pd.DataFrame({"id": ["3"], "text": ["more"]}).to_parquet()
    Path("a.zip").write_bytes(zipped(members))
    assert scored(cli, "a.zip") == [*ROWS, ("3", "more")]


@pytest.mark.parametrize("packing", [".zip", ".bz2", ".xz", ".zst"])
def test_a_packed_file_that_is_cut_short_or_too_large_is_left_out(cli, packing, monkeypatch):
    data = CSV + b"3,more\n" * 300_000
    packed = zipped({"a.csv": data}) if packing == ".zip" else PACKERS[packing](data)
    (path := Path(f"a.csv{packing}")).write_bytes(packed[:-9])
    assert "cut short" in cli.refusal("score", path)
    path.write_bytes(packed)
    monkeypatch.setattr("triage.ingest.limits.EXPANSION_FREE_BYTES", 0)
    assert "limit" in cli.refusal("score", path)


def test_old_and_open_workbooks(cli):
    sheet = (book := xlwt.Workbook()).add_sheet("Articles")
    for row, cells in enumerate([("id", "text"), *ROWS]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save("a.xls")
    pd.DataFrame(RECORDS).to_excel("a.ods")
    assert read("a.xls") == read("a.ods") == ROWS
    cell = '<table:table-cell office:value-type="float" table:number-columns-repeated="999"/>'
    bomb = f'<table:table-row table:number-rows-repeated="999999">{cell}</table:table-row>'
    Path("b.ods").write_bytes(zipped({"content.xml": bomb}))
    assert "limit" in cli.refusal("score", "b.ods")


@pytest.mark.parametrize("indent", [None, 1])
def test_json_rows_are_found_inside_objects(cli, indent):
    pieces = [RECORDS[0], {"id": "2", "text": ["H", {"type": "bold", "text": "i"}]}]
    for wrapped in ({"page": 1, "data": RECORDS}, {"chats": {"list": [{"messages": pieces}]}}):
        Path("a.json").write_text(json.dumps(wrapped, indent=indent))
        assert read("a.json") == ROWS
    assert cli("init", "a.json")["path"]
    Path("triage.toml").unlink()
    Path("in").mkdir()
    for record in RECORDS:
        whole = record | {"comments": [{"text": "not the article"}]}
        Path("in", f"{record['id']}.json").write_text(json.dumps(whole, indent=indent))
    assert scored(cli, "in") == ROWS
    Path("a.json").write_text(json.dumps({"posts": RECORDS, "comments": RECORDS}, indent=indent))
    assert "several lists" in cli.refusal("score", "a.json")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2024年03月01日 13:05",
            "2024年3月1日下午1时5分",
            "2024/3/1 13:05",
            "2024.3.1 1:05:00 PM",
        ),
        *("202403011305", "20240301130500000", "Fri, 1 Mar 2024 08:05:00 -0500 (EST)"),
        *("Fri Mar 01 21:05:00 +0800 2024", "2024-03-01 21:05:00 +0800", "2024-03-01 13:05:00 UTC"),
    ],
)
def test_times_as_sites_write_them(text):
    assert dates.time(text) == datetime(2024, 3, 1, 13, 5, tzinfo=UTC)


def test_times_that_are_missing_or_unclear():
    cells = [
        "0000-00-00 00:00:00",
        "13/3/2024",
        "3/13/2024",
        "1/3/2024",
        "Fri Mar 01 21:05:00 CST 2024",
    ]
    found, wrong = values.times(pa.array(cells))
    assert found.to_pylist() == [None, *[datetime(2024, 3, 13, tzinfo=UTC)] * 2, None, None]
    assert (list(wrong), "day or the month" in wrong[3]) == ([3, 4], True)


def test_counts_as_sites_show_them():
    cells = {"1.2万": 12e3, "100万+": 1e6, "1亿": 1e8, "12k": 12e3, "1.1 M": 11e5, "999+": 999}
    found, wrong = values.numbers(pa.array([*cells, "5m"]), pa.nulls(7, pa.float64()), "n", None)
    assert (found[:6].tolist(), list(wrong)) == (list(cells.values()), [6])


def test_a_web_server_needs_no_ranges_and_one_that_is_down_is_named(cli, articles):
    pytest.importorskip("aiohttp", reason="needs the 's3' extra")
    articles.assign(padding=[os.urandom(30_000) for _ in range(400)]).to_parquet("a.parquet")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=cli.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        assert cli("score", f"{root}/a.parquet")["scored"] == 400
        assert "404" in cli.refusal("score", f"{root}/b.parquet")
        server.shutdown()
    for name in ("a.csv", "*.csv", "in/"):
        result = cli.attempt("score", f"http://127.0.0.1:{free_port()}/{name}")
        assert (result.status, "Cannot reach" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("wrapped.json", 5),
        ("chat.json", 2),
        ("posts.csv.zip", 5),
        ("long-window.jsonl.zst", 5),
        ("cells.csv", 5),
    ],
)
def test_reported_cases(cli, name, rows):
    more = ["--set=input.updated=updated", "--set=routing.impact=views"] * (name == "cells.csv")
    assert cli("score", shared(f"cases/{name}"), *more)["scored"] == rows
