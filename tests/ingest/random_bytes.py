"""Feeds the kernels random bytes in buffers of the exact size. Run it with bounds checks on."""

import random

import numpy as np
import pyarrow as pa
import pytest

from triage.features import alphabet, markup, scratch, strings, text
from triage.features.alphabet import NEWEST
from triage.ingest.formats import delimited
from triage.ingest.formats.splitter import Dialect

PIECES = [b'"', b",", b"\n", b"\r", b"a", b" ", b"\xf4", b"\xff", b"\xe2", b"\x80", b"\xc3"]
PIECES += [char.encode() for char in "ß…\u0301好😀ΐﷺ"] + [b"a run of ASCII"]
PIECES += [b"<", b"</", b"<p", b"<p>", b"<br", b"/", b">", b"<a ", b"=", b"&"]
PIECES += [b"<!--", b"-->", b"<title>", b"&amp;", b"a.", b"b ", b"1", b"$", b"*", "éกั".encode()]
rng, table = (
    random.Random(0),
    text.WeightTable(np.ones((scratch.TEXT_BUCKETS, 6), np.float32), alphabet.load(NEWEST)),
)
scratch.USUAL_BYTES = -1
with pytest.raises(IndexError):  # or this script would prove nothing
    text.list_features(
        (np.frombuffer(b"a", np.uint8), np.array([0, 9])), alphabet.load(NEWEST), True
    )
for count in range(1, 3001):
    data = b"".join(rng.choices(PIECES, k=rng.randint(1, 40))) if count % 3 else rng.randbytes(140)
    cuts = sorted(rng.choices(range(len(data)), k=2))
    texts = np.frombuffer(data, np.uint8), np.array([*cuts, len(data)])
    text.list_features(texts, alphabet.load(NEWEST), True)
    list(table.running_sums(texts, np.arange(2), 0, 5))
    table.sum(texts)
    markup.rendered(texts, NEWEST)
    strings.digests(
        pa.StringArray.from_buffers(2, pa.py_buffer(texts[1].astype(np.int32)), pa.py_buffer(data))
    )
    dialect = Dialect(ord(","), True, count % 2 == 0, 2, 2)
    delimited._split(data, cuts[0], count % 4 < 2, dialect, np.array([0, 1]))
print("checked", count)
