"""Finds the files that a path, a folder, a glob or a URL names."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from triage.errors import InputError
from triage.ingest import remote, sources
from triage.ingest.sources import FORMATS, UNKNOWN_SIZE, Source, format_of
from triage.progress import log

# Hidden files, Spark's markers, Excel's lock files and what a Mac adds to a zip file.
NOT_DATA = (".", "_SUCCESS", "_temporary", "_metadata", "_common_metadata", "~$", "__MACOSX")
NOTES = ("readme", "license", "licence")
DELTA_LOG = "_delta_log"
IS_DELTA = (
    "is a Delta Lake table, whose files still hold deleted rows. Export it to plain Parquet first."
)


def _in_natural_order(names: Iterable[str]) -> list[str]:
    """So that day9 comes before day10."""

    def key(name: str) -> list[str | int]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]

    return sorted(names, key=key)


def visible(names: Iterable[str]) -> list[str]:
    """Of relative paths, in order."""
    return _in_natural_order(
        name for name in names if not any(part.startswith(NOT_DATA) for part in name.split("/"))
    )


def data_files(paths: Sequence[str], place: str) -> list[str]:
    """Those of a folder's, a glob's or an archive's files that hold articles."""
    has_tables = any(format_of(path) not in (None, "document") for path in paths)

    def is_note(path: str) -> bool:
        return format_of(path) == "document" and PurePath(path).name.split(".")[0].lower() in NOTES

    kept = [path for path in paths if format_of(path) and not (has_tables and is_note(path))]
    if others := sorted(set(paths) - set(kept)):
        example = sources.printable(PurePath(others[0]).name)
        log.warning("Passed over other files in %s (%d), such as %s.", place, len(others), example)
    return kept


def _without_delta(
    paths: Sequence[str], has_log: Callable[[str], bool]
) -> tuple[list[str], list[Source]]:
    """The paths that are in no Delta Lake table, and a refusal for each table."""
    folders = {path.rpartition("/")[0] for path in paths}
    above = {folder.rsplit("/", up)[0] for folder in folders for up in range(folder.count("/") + 1)}
    tables = tuple(f"{folder}/" for folder in sorted(above) if has_log(folder))
    refusals = [sources.refused(table.rstrip("/"), IS_DELTA) for table in tables]
    return [path for path in paths if not path.startswith(tables)], refusals


def _expand_url(place: str) -> Iterator[Source]:
    top, files = remote.listing(place)
    # A store has no empty folders, so only a name with an extension can be told to be missing.
    if not files and format_of(place) and not glob.has_magic(place):
        raise InputError(f"There is no object {place}.")
    urls = list(files)
    if top:
        logs = {url.partition(f"/{DELTA_LOG}/")[0] for url in files if f"/{DELTA_LOG}/" in url}
        if glob.has_magic(place) and files and remote.listing(top + DELTA_LOG, is_sure=True)[1]:
            logs.add(top.rstrip("/"))
        shown = [top + name for name in visible(url.removeprefix(top) for url in files)]
        urls, refusals = _without_delta(shown, logs.__contains__)
        yield from refusals
    for url in data_files(urls, place) if top else urls:
        details, path = files[url], remote.shown(url)
        name = url.removeprefix(top) if top else PurePath(path).name
        size = UNKNOWN_SIZE if details["size"] is None else details["size"]
        yield Source(path, name, size, remote.stamp(details), remote.modified(details), url)


def _unreadable(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.")


def _walk(folder: Path, met: set[Path]) -> Iterator[Path]:
    """Links are followed, but not into a folder that has been `met`."""
    for parent, folders, files in os.walk(folder, onerror=_unreadable, followlinks=True):
        if (real := Path(parent).resolve()) in met:
            folders.clear()
            continue
        met.add(real)
        folders[:] = visible(folders)
        yield from (Path(parent, name) for name in visible(files))


def _expand(place: str, workspace: Path | None) -> Iterator[Source]:
    path, met = Path(place).expanduser().resolve(), {workspace} if workspace else set()
    if path.is_file():
        yield sources.local(str(path), path.name)
        return
    if path.is_dir():
        top, files = path, list(_walk(path, met - {path}))
    elif glob.has_magic(place):
        top, files = next(parent for parent in path.parents if parent.is_dir()), []
        matches = glob.glob(str(path.relative_to(top)), root_dir=top, recursive=True)  # noqa: PTH207
        for found in (top / match for match in _in_natural_order(matches)):
            if workspace not in (found, *found.parents) and not found.name.startswith(NOT_DATA):
                files += _walk(found, met) if found.is_dir() else [found]
    else:
        raise InputError(f"There is no file or folder {place}.")
    for link in (file for file in files if not file.exists()):
        log.warning("Passed over %s, which leads nowhere.", sources.printable(str(link)))
    present = [file.as_posix() for file in files if file.is_file()]
    kept, refusals = _without_delta(
        present, lambda folder: Path(folder, DELTA_LOG).is_dir() and bool(folder)
    )
    yield from refusals
    for file in map(Path, data_files(kept, place)):
        yield sources.local(str(file), file.relative_to(top).as_posix())


def find(
    places: Sequence[str], workspace: Path | None = None, *, missing_ok: bool = False
) -> list[Source]:
    """Each file once, in the order named. `missing_ok` allows an empty folder or glob."""
    found: dict[str, Source] = {}
    for place in map(remote.plain, places):
        here = list(_expand_url(place) if remote.is_url(place) else _expand(place, workspace))
        if not here and not missing_ok:
            raise InputError(
                f"{remote.shown(place)} has no file of a known format ({', '.join(FORMATS)})."
            )
        for source in here:
            found.setdefault(source.path, source)
    return list(found.values())
