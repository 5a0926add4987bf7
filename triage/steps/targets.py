"""Files written for others to pick up. Each appears whole or not at all."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from triage.errors import InputError
from triage.ingest import remote
from triage.workspace import files


def _path(place: str) -> Path:
    return Path(remote.plain(place))


def name(place: str) -> str:
    return _path(place).name


def beside(place: str, other: str) -> str:
    return place.removesuffix(name(place)) + other


def exists(place: str) -> bool:
    if remote.is_url(place):
        return remote.exists(place)
    return _path(place).exists() and _path(place).stat().st_size > 0


def check(place: str) -> None:
    if remote.is_url(place):
        return
    if _path(place).is_dir():
        raise InputError(f"{place} is a folder. Name a file.")
    if not _path(place).parent.is_dir():
        raise InputError(f"Cannot write {place}: there is no folder {_path(place).parent}.")


@contextmanager
def delivering(places: Mapping[str, Path]) -> Iterator[None]:
    """Move finished files next to their places, run the block, then put them in place."""
    with ExitStack() as stack:
        for place, built in places.items():
            if not remote.is_url(place):
                shutil.move(built, stack.enter_context(files.replacing(_path(place))))
        yield
    for url in filter(remote.is_url, places):
        remote.upload(str(places[url]), url)


def deliver(place: str, built: Path) -> None:
    with delivering({place: built}):
        pass


def within(folder: str, file: str) -> str:
    return f"{folder.rstrip('/')}/{file}"


def make_folder(folder: str) -> None:
    if not remote.is_url(folder):
        _path(folder).mkdir(parents=True, exist_ok=True)
