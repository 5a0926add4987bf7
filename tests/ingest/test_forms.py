"""Any table, in any form that people save it in, reads back the same."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import shared
from triage.ingest import headers, listing, reader, rows, streams
from triage.settings import Input

COLUMNS = ("id", "text")
IDS = st.sampled_from(["007", "NA", "null", "1" * 20, "1e5", "a b"])
TEXTS = st.text(st.sampled_from("ab ,;\t|\"\n\r'好é😀\\{["), min_size=1).filter(str.strip)
TABLES = st.lists(st.tuples(IDS, TEXTS), min_size=1, max_size=8)


def read(path, columns=COLUMNS, **options):
    [source] = listing.find([str(path)])
    request = headers.ColumnRequest(dict.fromkeys(columns, ""))
    found = [
        row for table in reader.read(source, request, Input(**options)) for row in table.to_pylist()
    ]
    return [row[rows.PROBLEM] or tuple(row[name] for name in columns) for row in found]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("forms")


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def long_window(data):
    packer = streams.zstd.ZstdCompressor(options={streams.zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".zst": long_window}
PACKERS[".xz"] = lambda data: lzma.compress(data, preset=0)


def save(path, data, packing=""):
    path = path.with_name(path.name + packing)
    path.write_bytes(PACKERS[packing](data) if packing != ".zip" else zipped({path.stem: data}))
    return path


@given(
    TABLES,
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Export, of 2 May"], []]]),
    st.sampled_from([*PACKERS, ".zip"]),
    st.sampled_from([80, 97, 1 << 20]),
)
@settings(max_examples=300)
def test_delimited_text(folder, table, mark, ending, encoding, quoting, title, packing, chunk):
    lines = []
    for row in [
        *title,
        [" ID ", "n", "Text"],
        *((key, 1, text) for key, text in table),
        ["", "", ""],
    ]:
        csv.writer(out := io.StringIO(), delimiter=mark, quoting=quoting).writerow(row)
        lines.append(out.getvalue().removesuffix("\r\n") + ending)
    path = save(folder / "t.csv", "".join(lines).encode(encoding), packing)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "CHUNK_BYTES", chunk)
        assert read(path) == table


@given(TABLES, st.booleans(), st.booleans(), st.sampled_from(["", ".gz"]), st.integers(9, 200))
def test_json(folder, table, as_array, ascii_only, packing, chunk):
    records = [
        {"Id": int(key) if len(key) == 20 else key, "post": {"text": text}} for key, text in table
    ]
    text = "\r\n\n".join(json.dumps(record, ensure_ascii=ascii_only) for record in records)
    if as_array:
        text = json.dumps(records, indent=1, ensure_ascii=ascii_only)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "CHUNK_BYTES", chunk)
        assert read(save(folder / "t.json", text.encode(), packing), ("id", "post.text")) == table


@given(
    TABLES,
    st.sampled_from(
        [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
    ),
)
@settings(max_examples=30)
def test_parquet(folder, table, kind):
    columns = [pa.array(cells).cast(kind) for cells in zip(*table, strict=True)]
    pq.write_table(pa.table(columns, COLUMNS), folder / "t.parquet", row_group_size=3)
    assert read(folder / "t.parquet") == table


@given(TABLES)
@settings(max_examples=20)
def test_workbooks(folder, table):
    with xlsxwriter.Workbook(folder / "t.xlsx", {"strings_to_formulas": False}) as book:
        hidden, sheet = book.add_worksheet(), book.add_worksheet()
        hidden.write_row(0, 0, COLUMNS)
        sheet.activate()
        hidden.hide()
        sheet.write(1, 1, "A title")
        for place, row in enumerate([COLUMNS, *table, (12, 3.5)]):
            sheet.write_row(3 + 2 * place, 1, row)
    assert read(folder / "t.xlsx") == [*table, ("12", "3.5")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "三位独立学者核实了有关河流污染的结论。"),
        ("cp1252", "She said “it’s the best café in town” – and a coffee there costs €5. " * 10),
        ("gbk", "<meta charset=iso-8859-1>三位独立学者核实了有关河流污染的结论。"),
        ("big5", "三位獨立學者核實了有關河流污染的結論。"),
        ("shift_jis", "新しい橋は金曜日に開通します。図書館は遅くまで開いています。"),
        ("iso2022_jp", "新しい橋は金曜日に開通します。図書館は遅くまで開いています。"),
    ],
)
def test_a_legacy_encoding_is_found_behind_a_long_ascii_head(folder, encoding, text):
    table = [(str(n), "plain") for n in range(40_000)] + [("x", text)] * 3
    pd.DataFrame(table, columns=COLUMNS).to_csv(folder / "t.csv", index=False, encoding=encoding)
    assert read(folder / "t.csv") == table


def test_unbalanced_quotes_in_a_tsv_are_text(folder):
    table = [
        ("1", '"Hello" she said'),
        ("2", '"open'),
        ("3", "plain"),
        ("4", 'shut"'),
        ("5", '"all of it"'),
    ]
    text = "".join(f"{key}\t{cell}\n" for key, cell in [COLUMNS, *table])
    assert read(save(folder / "t.tsv", text.encode())) == table


def test_json_fields_may_change_type_and_hold_half_an_emoji(folder):
    lines = [
        '{"id": 1, "text": 5}',
        '{"ID": "b", "text": "half \\ud83d\\u0000"}',
        '{"id": 2.0, "text": ["a", "b"]}',
    ]
    found = read(save(folder / "t.jsonl", "\n".join(lines).encode()))
    assert found == [("1", "5"), ("b", "half \ufffd\0"), ("2", "a\nb")]


def test_documents_and_partitions(cli):
    for name, content in {
        "a/1.txt": b"one",
        "a/2.md.gz": gzip.compress(b"two"),
        "3.html": b"<p>3",
    }.items():
        (path := Path("docs", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    found = cli.table("audit", cli("score", "docs"))
    assert dict(zip(found.article_id, found.text, strict=True)) == {
        "a/1.txt": "one",
        "a/2.md.gz": "two",
        "3.html": "<p>3",
    }
    pd.DataFrame({"text": ["x", "y"], "site": ["a b", "c"]}).to_parquet(
        "parts", partition_cols=["site"]
    )
    assert cli.table("scores", cli("score", "parts", "--set", "input.keep=site")).site.tolist() == [
        "a b",
        "c",
    ]


def test_real_exports():
    assert len(read(shared("exports/semicolon_ethos.csv"), ["comment", "isHate"])) == 998
    levels = read(shared("exports/cp1252_multiline_onestop.csv"), ["elementary"])
    assert (len(levels), {type(row) for row in levels}) == (15, {tuple})
    assert any("’" in row[0] for row in levels)
    news = read(shared("exports/excel_fakenews_es.xlsx"), ["category", "id", "text"])
    assert pd.Series(row[0].lower() for row in news).value_counts().to_dict() == {
        "true": 153,
        "fake": 142,
    }
    for path in shared("exports/csv-spectrum/csvs").iterdir():
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        assert read(path, list(expected[0])) == [tuple(row.values()) for row in expected], path.name


def test_a_workbooks_error_cell_reads_as_it_would_in_csv(folder):
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", "a", "b"])
        sheet.write_column(0, 1, ["views", 3])
        sheet.write_formula(2, 1, "=1/0", None, "#DIV/0!")
    assert read(folder / "t.xlsx", ("id", "views")) == [("a", "3"), ("b", "#DIV/0!")]
