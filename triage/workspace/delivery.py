"""Files written for others to pick up. Each appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from triage.errors import InputError, TransientError
from triage.ingest import remote
from triage.workspace import files


class PartlyDelivered(TransientError):
    """Some files reached a store, which then went away."""


def _path(place: str) -> Path:
    return Path(remote.plain(place))


def name(place: str) -> str:
    return _path(place).name


def full(place: str) -> str:
    """The same place from any folder."""
    return place if remote.is_url(place) else str(_path(place).absolute())


def beside(place: str, other: str) -> str:
    return place.removesuffix(name(place)) + other


def exists(place: str) -> bool:
    if remote.is_url(place):
        return remote.exists(place)
    return _path(place).exists() and _path(place).stat().st_size > 0


def check(place: str) -> None:
    local = not remote.is_url(place)
    if _path(place).is_dir() if local else place.endswith("/"):
        raise InputError(f"{place} is a folder. Name a file.")
    if local and not _path(place).parent.is_dir():
        raise InputError(f"Cannot write {place}: there is no folder {_path(place).parent}.")


@contextmanager
def delivering(places: Mapping[str, Path]) -> Iterator[None]:
    """Move finished files next to their places, run the block, then put them in place.
    If any of that fails, none of them is left, or else it raises PartlyDelivered."""
    drafts, uploaded = {}, []
    try:
        with ExitStack() as stack:
            for place in (place for place in places if not remote.is_url(place)):
                shutil.move(
                    places[place], draft := stack.enter_context(files.replacing(_path(place)))
                )
                drafts[_path(place)] = draft.stat()
            yield
        for url in filter(remote.is_url, places):
            remote.upload(str(places[url]), url)
            uploaded.append(url)
    except BaseException as error:
        for path, ours in drafts.items():
            if path.exists() and os.path.samestat(path.stat(), ours):
                path.unlink()
        try:
            for url in uploaded:
                remote.remove(url)
        except (InputError, TransientError):
            raise PartlyDelivered(f"{error} The next export or run writes the rest.") from None
        raise


def deliver(place: str, built: Path) -> None:
    with delivering({place: built}):
        pass


def within(folder: str, file: str) -> str:
    return f"{folder.rstrip('/')}/{file}"


def make_folder(folder: str) -> None:
    if not remote.is_url(folder):
        _path(folder).mkdir(parents=True, exist_ok=True)


def names(folder: str) -> list[str]:
    """Of the files in a folder, in order."""
    if remote.is_url(folder):
        return [name(url) for url in remote.listing(folder)[1]]
    return sorted(path.name for path in _path(folder).glob("*"))


def clear_drafts(folder: str, pattern: str) -> None:
    """Remove what killed commands left of the files that the glob `pattern` matches."""
    for draft in () if remote.is_url(folder) else _path(folder).glob(f".{pattern}.draft"):
        draft.unlink(missing_ok=True)


def start(place: str, size: int) -> bytes:
    if remote.is_url(place):
        return remote.content(place)[:size]
    with _path(place).open("rb") as file:
        return file.read(size)


def fetch(place: str, copy: Path) -> Path:
    copy.write_bytes(remote.content(place) if remote.is_url(place) else _path(place).read_bytes())
    return copy
