"""Zip files, which are read like folders and count as one file."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO

from triage.errors import FileError
from triage.ingest import listing, streams
from triage.ingest.sources import FORMATS, Source, format_of

ERRORS = (zipfile.BadZipFile, zlib.error, NotImplementedError)
ENCRYPTED = 1  # among a member's flags


@dataclass(frozen=True)
class Member(Source):
    """Its `path` is the archive's, and its `name` its own."""

    opener: Callable[[], Any] = field(kw_only=True)

    @property
    def own_path(self) -> str:
        return self.name

    @property
    def can_seek(self) -> bool:
        return False

    def open(self) -> BinaryIO:
        return self.opener()


def members(source: Source) -> Iterator[Member]:
    """The zip module never unpacks more than a member's stated size."""
    with source.open() as file, zipfile.ZipFile(file) as archive:
        found = {one.filename: one for one in archive.infolist() if not one.is_dir()}
        if sum(one.file_size for one in found.values()) > streams.most_unpacked(source):
            raise streams.expands_too_far(source)
        if any(listing.DELTA_LOG in name.split("/") for name in found):
            raise FileError(f"{source.path} {listing.IS_DELTA}")
        if not (names := listing.data_files(listing.visible(found), source.path)):
            raise FileError(f"{source.path} has no file of a known format ({', '.join(FORMATS)}).")
        for name in names:
            if found[name].flag_bits & ENCRYPTED:
                raise FileError(f"{source.path} has a password. Unpack it first.")
            if format_of(name) == "archive":
                raise FileError(f"{source.path} holds the archive {name}. Unpack it first.")
            yield Member(
                source.path,
                name,
                # Packed twice, it may grow only as far as the archive itself may.
                min(found[name].file_size, source.size),
                source.stamp,
                source.modified,
                title_rows=source.title_rows,
                opener=partial(archive.open, name),
            )
