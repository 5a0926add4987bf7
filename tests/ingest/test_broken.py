import gzip
import io
import json
import os
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from triage.ingest import dates
from triage.scoring import first_pass

CSV = b"id,text\n" + b"".join(b"%d,text %d\n" % (n, n) for n in range(3))
LINES = b"".join(b'{"id": %d, "text": "a"}\n' % n for n in range(3))


def parquet():
    return pd.DataFrame({"id": range(3), "text": "a"}).to_parquet()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.csv", CSV + b'x,"never closed\n8,b\n9,c\n', "malformed row"),
        ("a.csv", CSV + b'x,"never closed\n8,"b"\n9,c\n', "malformed row"),
        ("a.csv", CSV + b'x,"two\nlines",extra\n8,b\n9,c', "malformed row"),
        ("a.csv", CSV + b"8,b\n9,c\nragged\n", "malformed row"),
        ("a.csv", CSV + b"id,text\n8,b\n9,c\n", "malformed row"),
        ("a.csv", CSV + b"x,caf\xe9\n8,b\n9,c\n", "invalid encoding"),
        ("a.csv", CSV + b"1.23457E+19,a\n8,b\n9,c\n", "rounded id"),
        (
            "a.jsonl",
            LINES + b'{"id": 7, "te\n{"id": 8, "text": "b"}\n{"id": 9, "text": "c"}',
            "malformed row",
        ),
        (
            "a.jsonl",
            LINES + b'{"id": 8, "text": "b"}\n{"id": 9, "text": "c"}\n{"id": 5}, 0, {"id": 6}\n',
            "malformed row",
        ),
        (
            "a.jsonl",
            b"[1]\n" + LINES + b'{"id": 8, "text": "b"}\n{"id": 9, "text": "c"}',
            "malformed row",
        ),
    ],
)
def test_a_broken_row_never_takes_its_neighbours(cli, name, content, reason):
    Path(name).write_bytes(content)
    run = cli("score", name, "--set", "input.encoding=utf-8")
    assert cli.table("scores").article_id.tolist() == list("01289")
    assert run["rejected_by_reason"] == {reason: 1}


def test_invalid_bytes_in_parquet_cost_their_row(cli):
    pq.write_table(
        pa.table({"text": pa.array([b"a", b"\xff", b"b"]).view(pa.string())}), "a.parquet"
    )
    assert cli("score", "a.parquet")["rejected_by_reason"] == {"invalid encoding": 1}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CSV + b'4,"one line\nand, then', "cut short"),
        ("a.csv", CSV + b'4,"one line\ntwo lines\n', "cut short"),
        ("a.csv", CSV + b"4", "cut short"),
        ("a.csv", CSV + b"a,b,c\n" * 4, "mostly broken: 4 of 7"),
        ("a.csv", CSV + "4,好书好书\n".encode() * 9 + b"5,caf\xe9\n", "input.encoding"),
        ("a.csv", b"id,text,text\n1,a,b\n", "2 columns called"),
        ("a.csv.gz", gzip.compress(CSV * 99, mtime=0)[:-12], "cut short"),
        ("a.jsonl", LINES + b'{"id": 4, "te', "cut short"),
        ("a.json", b'[{"text": "a"}, {"text": "b"}', "cut short"),
        ("a.json", b'{"text": {"0": "a", "1": "b"}}', "one record for each"),
        ("a.json", b'{\n "articles": [\n', "cut short"),
        ("a.parquet", parquet()[:-20], "cut short"),
        ("a.xlsx", b"PK\x03\x04 and no more", "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_left_out_whole_and_tried_again(cli, name, content, cause):
    Path(name).write_bytes(content)
    Path("z.csv").write_bytes(b"id,text\nz,fine\n")
    for _ in range(2):
        error = cli.refusal("score", name, "z.csv")
        assert name in error
        assert cause in error
    assert cli.table("scores").article_id.tolist() == ["z"]
    assert cli.table("rejected").empty


def test_a_file_that_grows_while_it_is_read_waits_for_the_next_run(cli, monkeypatch):
    def grow(*arguments, real=first_pass.score, **options):
        with Path("a.csv").open("ab") as file:
            file.write(b"9,more\n")
        return real(*arguments, **options)

    Path("a.csv").write_bytes(CSV)
    with monkeypatch.context() as patch:
        patch.setattr(first_pass, "score", grow)
        assert "still being written" in cli.refusal("score", "a.csv")
    assert cli("score", "a.csv")["scored"] == 4


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", b""), ("a.csv", b"id,text"), ("a.json", b"[ ]"), ("a.jsonl", b"\n")],
)
def test_an_empty_file_is_an_empty_run(cli, name, content):
    Path(name).write_bytes(content)
    run = cli("score", name)
    assert (bool(run["run_id"]), run["rows"]) == (True, 0)


def test_times_in_any_notation_agree():
    forms = [
        "2027-01-05",
        "20270105",
        "20270105000000",
        "2027/01/05 08:00+08:00",
        "1799107200",
        "1799107200000",
    ]
    assert len(set(map(dates.time, forms))) == 1


def workbook_bomb():
    with (
        zipfile.ZipFile(
            packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(40):
            member.write(b" " * 2**24)
    return packed.getvalue()


def far_corner():
    with xlsxwriter.Workbook(packed := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "x")
    return packed.getvalue()


@pytest.mark.slow
def test_input_past_a_limit_is_refused_in_little_memory_and_time(cli):
    block = gzip.compress(b"1," + b"a" * (2**23) + b"\n")
    odd = [
        "😀" * 10**6,
        "word " * 10**6,
        "x" * 5 * 10**6,
        "<div>" * 10**6,
        "a\0\x01b",
        "y" * (2**24 + 1),
    ]
    deep = '{"text": "a", "x": ' + "[" * 10**5 + "]" * 10**5 + "}\n"
    Path("in").mkdir()
    for name, content in {
        "bomb.csv.gz": gzip.compress(b"id,text\n") + block * 1000,
        "line.jsonl.gz": gzip.compress(b"a" * 2**24) * 20,
        "bomb.xlsx": workbook_bomb(),
        "corner.xlsx": far_corner(),
        "odd.jsonl": (deep + "".join(json.dumps({"text": text}) + "\n" for text in odd)).encode(),
    }.items():
        Path("in", name).write_bytes(content)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    run = cli.process("score", "in", "--json", preexec_fn=cap).data
    assert (run["scored"], run["rejected_by_reason"]) == (5, {"too large": 1, "malformed row": 1})
    assert ["limit" in file["reason"] for file in run["left_out"]] == [True] * 4


def test_broken_json_lines_do_not_mend_one_another(cli):
    broken = b'{"id": 4, "text": "a", "x": [{}\n{}]}\n{"id": 5}, 0, {"id": 6}\n'
    Path("a.jsonl").write_bytes(LINES + broken + LINES)
    run = cli("score", "a.jsonl")
    assert (run["scored"], cli.table("rejected", run).row.tolist()) == (6, [4, 5, 6])


@pytest.mark.slow
def test_the_kernels_stay_inside_their_buffers(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("random_bytes.py")
    shown = subprocess.check_output([sys.executable, script], env=environment, text=True)
    assert shown.split() == ["checked", "3000"]
