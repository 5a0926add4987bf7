"""Arrow's quick reading of JSON Lines against the general one."""

import random
from pathlib import Path

import pytest

from triage.errors import FileError
from triage.ingest import listing, reader, streams
from triage.ingest.formats import jsonflat
from triage.ingest.headers import ColumnRequest
from triage.settings import Files

REQUEST = ColumnRequest({"text": ""}, ("id", "views", "tag"), ("views",), ("id",))
USUAL = [
    b'{"id": %d, "text": "a \\u4e2d b", "views": 3}',
    b'{"text":"2020-01-01","id":%d,"x":[{}]}',
]
ODD = [
    *(
        b"",
        b" ",
        b"[1]",
        b"{}",
        b'{"text": "a"} {"text": "b"}',
        b'{"text":',
        b'"a"}',
        b'{"text": "a",}',
    ),
    *(b'{"text": "a", "text": "b"}', b'{"Text": "a"}', b'{"text": "a", " TAG ": "t"}'),
    *(
        b'{"text": "a", "tag": null}',
        b'{"text": "a", "tag": "t"}',
        b'{"text": null}',
        b'{"text": 1}',
    ),
    *(
        b'{"text": "\\udc00"}',
        b'{"text": "\\ud800"}',
        b'{"text": "\xff"}',
        b'{"text": "a", "x": "\xff"}',
    ),
    *(b'{"text": "\t"}', b'{"text":\r"a"}', b'{"text": "\\u0000"}', b'{"text": ["a", "b"]}'),
    *(
        b'{"text": "a", "id": %b}' % one
        for one in (b"-0", b"1.0", b"1e3", b"9" * 25, b'"7"', b"true", b"01")
    ),
    *(
        b'{"text": "a", "x": %b}' % one
        for one in (b"NaN", b"Inf", b"-Infinity", b"[" * 9999 + b"]" * 9999)
    ),
]


def read():
    [source] = listing.find(["a.jsonl"])
    try:
        return [
            row
            for t in reader.read(source, REQUEST, Files(encoding="utf-8"))
            for row in t.to_pylist()
        ]
    except FileError as error:
        return str(error)


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_the_quick_way_changes_no_row(bare, monkeypatch, end):
    rng, quick, taken = random.Random(0), jsonflat.table, []
    monkeypatch.setattr(streams, "CHUNK_BYTES", 150)
    for odd in ODD * 3:
        lines = [rng.choice(USUAL) % n for n in range(12)]
        lines.insert(rng.randint(2, 12), odd)
        Path("a.jsonl").write_bytes(end.join(lines) + end)
        monkeypatch.setattr(jsonflat, "table", lambda *_: None)
        expected = read()
        monkeypatch.setattr(
            jsonflat, "table", lambda *given: taken.append(quick(*given)) or taken[-1]
        )
        assert read() == expected, odd[:50]
    assert sum(map(bool, taken)) > len(ODD)
