"""A file's bytes: unpacked, and for text formats decoded to UTF-8."""

import codecs
from collections.abc import Iterator

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits
from triage.ingest.sources import Source
from triage.progress import warn_once

CHUNK_BYTES = 4 * limits.MB
SAMPLE_BYTES = 200_000
# Decoding marks each bad byte with one that UTF-8 never uses, so that its row can be rejected.
BAD_BYTE = b"\xff"
_BAD_CHAR = "\udcff"
codecs.register_error("triage-mark", lambda error: (_BAD_CHAR, error.end))


def chunks(source: Source) -> Iterator[bytes]:
    most = max(limits.EXPANSION_FREE_BYTES, limits.EXPANSION_RATIO * source.size)
    with source.open() as file:
        stream = pa.CompressedInputStream(file, source.compression) if source.compression else file
        while chunk := stream.read(CHUNK_BYTES):
            most -= len(chunk)
            if most < 0:
                raise FileError(
                    f"{source.path} expands to more than the limit of {limits.EXPANSION_RATIO} "
                    "times its size. If it is sound, unpack it first."
                )
            yield chunk


def whole(source: Source, most: int = limits.UNPACKED_BYTES) -> bytes:
    parts, size = [], 0
    for chunk in chunks(source):
        parts.append(chunk)
        size += len(chunk)
        if size > most:
            raise FileError(f"{source.path} is larger than the limit of {most // limits.MB} MB.")
    return b"".join(parts)


def _telling_lines(source: Source) -> bytes:
    """The lines that are not plain ASCII, which alone say anything about the encoding."""
    sample, rest = bytearray(), b""
    for chunk in chunks(source):
        if chunk.isascii() and rest.isascii() and b"\0" not in chunk[:2]:
            continue
        block = rest + chunk
        cut = block.rfind(b"\n") + 1 or block.rfind(b" ") + 1 or len(block)
        block, rest = block[:cut], block[cut:]
        sample += _without_ascii_lines(block)
        if len(sample) > SAMPLE_BYTES:
            break
    return bytes(sample) + _without_ascii_lines(rest)


def _without_ascii_lines(block: bytes) -> bytes:
    if b"\0" in block[:4]:  # UTF-16 or UTF-32, which must not be cut at a byte
        return block
    return b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())


def _mostly_utf8(sample: bytes) -> bool:
    """One bad byte makes chardet name some other encoding, which would garble every row."""
    text = sample.decode(errors="replace")
    bad = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - bad > 2 * bad


def encoding_of(source: Source) -> str:
    import chardet

    sample = _telling_lines(source)
    name = chardet.detect(sample, prefer_superset=True, max_bytes=SAMPLE_BYTES)["encoding"]
    if name is None:
        raise FileError(f"{source.path} does not look like text. If it is, set input.encoding.")
    if not name.lower().startswith("utf") and _mostly_utf8(sample):
        raise FileError(
            f"{source.path} is partly UTF-8 and partly not. Set input.encoding; with utf-8, the "
            "rows that do not decode are rejected and the others scored."
        )
    if not name.lower().startswith("utf"):
        warn_once(f"Reading text as {name}. If that is wrong, set input.encoding.")
    return name


def utf8_chunks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """The text as UTF-8 without a byte order mark. Bytes that do not decode stay invalid."""
    codec = codecs.lookup(encoding or encoding_of(source))
    decoder = codec.incrementaldecoder("triage-mark")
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
