"""A file's bytes: unpacked, and for text formats decoded to UTF-8."""

import codecs
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits
from triage.ingest.sources import Source
from triage.progress import warn_once

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 4 * limits.MB
SAMPLE_BYTES = 200_000
# chardet stays under this for a lone word. It also does for much English with curly quotes, where
# it names Windows-1252 all the same, and rightly once it has a few characters to go by.
LEAST_CONFIDENCE, WESTERN, LEAST_WESTERN_WORDS = 0.15, "Windows-1252", 3
# Decoding marks each bad byte with one that UTF-8 never uses, so that its row can be rejected.
BAD_BYTE, MARKING = b"\xff", "triage-mark"
codecs.register_error(MARKING, lambda error: ("\udcff", error.end))

_LONG_WINDOW: Any = {zstd.DecompressionParameter.window_log_max: 31}
UNPACKERS: dict[str | None, Callable[[BinaryIO], Any]] = {
    None: lambda file: file,
    "gzip": lambda file: pa.CompressedInputStream(file, "gzip"),
    "bz2": lambda file: pa.CompressedInputStream(file, "bz2"),
    "xz": lzma.LZMAFile,
    "zstd": lambda file: zstd.ZstdFile(file, options=_LONG_WINDOW),
}
UNPACKING_ERRORS = (EOFError, lzma.LZMAError, zstd.ZstdError)


def most_unpacked(source: Source) -> int:
    return max(limits.EXPANSION_FREE_BYTES, limits.EXPANSION_RATIO * source.size)


def expands_too_far(source: Source) -> FileError:
    return FileError(
        f"{source.path} expands to more than the limit of {limits.EXPANSION_RATIO} "
        "times its size. If it is sound, unpack it first."
    )


def chunks(source: Source) -> Iterator[bytes]:
    left = most_unpacked(source)
    with source.open() as file:
        stream = UNPACKERS[source.compression](file)
        while chunk := stream.read(CHUNK_BYTES):
            if (left := left - len(chunk)) < 0:
                raise expands_too_far(source)
            yield chunk


def whole(source: Source, parts: Iterator[bytes] | None = None) -> bytes:
    """The file's `chunks`, or `parts` that were made from them."""
    found, size = [], 0
    for chunk in parts or chunks(source):
        found.append(chunk)
        if (size := size + len(chunk)) > limits.UNPACKED_BYTES:
            most = limits.UNPACKED_BYTES // limits.MB
            raise FileError(f"{source.path} is larger than the limit of {most} MB.")
    return b"".join(found)


def _is_telling(text: bytes) -> bool:
    return not text.isascii() or b"\x1b$" in text  # the escape of ISO 2022


def _sample(source: Source) -> bytes:
    """The lines that say something about the encoding."""
    sample, rest = b"", b""
    for chunk in chunks(source):
        if b"\0" in chunk[:64] and not sample + rest:
            return chunk  # UTF-16 or UTF-32, whose lines do not end at a byte
        block, end, rest = (rest[-SAMPLE_BYTES:] + chunk).rpartition(b"\n")
        if _is_telling(block):
            sample += b"".join(line for line in (block + end).splitlines(True) if _is_telling(line))
        if len(sample) + len(rest) * _is_telling(rest) > SAMPLE_BYTES:
            break
    return sample + rest * _is_telling(rest)


def encoding_of(source: Source) -> str:
    import chardet

    # What one article says of its own charset must not decide for the file.
    sample = re.sub(rb"(?i)charset|coding", b"", _sample(source))
    found = chardet.detect(sample, prefer_superset=True, max_bytes=SAMPLE_BYTES)
    if (name := found["encoding"] or "utf-8").lower().startswith("utf"):
        return name
    # Given one bad byte, chardet names some other encoding for UTF-8.
    as_utf8 = sample.decode(errors="replace")
    is_utf8 = len(re.findall(r"[^\0-\x7f\ufffd]", as_utf8)) > as_utf8.count("\ufffd")
    is_western = name == WESTERN and len(re.findall(rb"[^\0-\x7f]+", sample)) >= LEAST_WESTERN_WORDS
    if is_utf8 or not (is_western or found["confidence"] >= LEAST_CONFIDENCE):
        likely = "utf-8, with bad bytes" if is_utf8 else name + ", or cp1252" * (name != WESTERN)
        raise FileError(
            f"The bytes of {source.path} do not settle its encoding. It may be {likely}. Set "
            "input.encoding; rows that do not decode are then rejected, and the others read."
        )
    where = source.folder if source.format == "document" else source.path
    warn_once(f"Reading {where} as {name}. If that is wrong, set input.encoding.")
    return name


def utf8_chunks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """The text as UTF-8 without a byte order mark. Bytes that do not decode stay invalid."""
    codec = codecs.lookup(encoding or encoding_of(source))
    decoder = codec.incrementaldecoder(MARKING)
    recode = not codec.name.startswith("utf-8")
    mark = codecs.BOM_UTF8
    try:
        for chunk in chunks(source):
            data = decoder.decode(chunk).encode(errors="surrogateescape") if recode else chunk
            yield data.removeprefix(mark)
            mark = b""
        if decoder.decode(b"", final=True):
            yield BAD_BYTE
    except UnicodeError as error:
        raise FileError(
            f"{source.path} is not {codec.name}: {error}. Set input.encoding."
        ) from None


def cut_short(source: Source) -> FileError:
    return FileError(f"{source.path} ends in mid-row: it is cut short or still being written.")


def row_too_long(source: Source) -> FileError:
    most = limits.RECORD_BYTES // limits.MB
    return FileError(f"{source.path} has a row longer than the limit of {most} MB.")
