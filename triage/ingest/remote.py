"""Object storage and other URLs, through fsspec. Credentials come from the environment."""

import glob
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, BinaryIO

from triage.errors import InputError, TransientError, missing_extra
from triage.settings import PASSWORD_IN_URL, holds_password

BLOCK_BYTES = 8 << 20
WITH_BUCKETS = ("s3", "gs", "gcs", "az", "abfs")
VERSION_KEYS = ("ETag", "etag", "generation", "LastModified", "mtime", "created", "Last-Modified")


def is_url(place: str) -> bool:
    return "://" in plain(place)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def plain(place: str) -> str:
    """A file:// URL is a path, so that a file has one name."""
    return place.removeprefix("file://")


def shown(url: str) -> str:
    """Without the query of a signed link, which is a credential."""
    return url.partition("?")[0] if url.startswith("http") else url


def _located(url: str) -> tuple[Any, str]:
    import fsspec

    scheme = url.partition(":")[0]
    if holds_password(url):
        raise InputError(f"Cannot use {scheme}://...: {PASSWORD_IN_URL}")
    try:
        system, path = fsspec.url_to_fs(url.replace("::", "\0"))  # which fsspec takes for a chain
    except ImportError as error:
        if scheme in ("s3", "s3a"):
            raise missing_extra("Object storage", "s3") from None
        raise InputError(f"{scheme}:// needs a further package: {error}") from None
    except ValueError:
        raise InputError(f"{shown(url)} is no kind of URL that fsspec knows.") from None
    system.invalidate_cache()
    return system, path.replace("\0", "::")


def _cause(error: Exception, url: str) -> str:
    # Each store's client has errors of its own, and some repeat the URL.
    words = (shown(word.strip("'\"")) if "://" in word else word for word in str(error).split())
    return f"{type(error).__name__}: {' '.join(words)}".replace(url, shown(url)).rstrip(".: ")


@contextmanager
def _reaching(url: str) -> Iterator[tuple[Any, str]]:
    located = _located(url)
    try:
        yield located
    except Exception as error:
        # fsspec reports any failure of a web server as a missing file.
        cause = error.__cause__ if is_web(url) and isinstance(error.__cause__, Exception) else error
        ours = isinstance(cause, FileNotFoundError | PermissionError)
        ours |= "Credential" in repr(type(cause)) or 400 <= getattr(cause, "status", 0) < 500
        kind = InputError if ours else TransientError
        raise kind(f"Cannot reach {shown(url)} ({_cause(cause, url)}).") from None


def stamp(details: dict[str, Any]) -> str:
    version = next((details[key] for key in VERSION_KEYS if details.get(key)), "")
    return f"{details['size']}-{version}"


def modified(details: dict[str, Any]) -> float:
    time = details.get("LastModified") or details.get("mtime") or 0
    return (
        time.timestamp() if isinstance(time, datetime) else time if isinstance(time, float) else 0
    )


def listing(url: str, *, is_sure: bool = False) -> tuple[str | None, dict[str, dict[str, Any]]]:
    """The folder that `url` names, or None for one file, and each file's details by URL. Unless it
    `is_sure` that the store is there, an empty answer is checked: fsspec hides most failures."""
    with _reaching(url) as (system, path):
        is_pattern = glob.has_magic(shown(url))
        if not (is_web(url) and (is_pattern or url.endswith("/"))) and system.isfile(path):
            return None, {url: system.info(path)}
        if is_pattern:
            found, top = (
                system.glob(path, detail=True),
                path[: min(map((path + "*?[").find, "*?["))],
            )
        else:
            found, top = system.find(path, detail=True), path.rstrip("/") + "/"
        files = {
            system.unstrip_protocol(name): one
            for name, one in found.items()
            if one["type"] == "file" and not name.endswith("/")
        }
        top = top[: top.rfind("/") + 1]
        if not files and not is_sure:
            if is_web(url):
                system.info(top if is_pattern else path)
            elif url.startswith(WITH_BUCKETS) and not system.exists(bucket := top.split("/")[0]):
                raise FileNotFoundError(f"there is no bucket {bucket}")
        return system.unstrip_protocol(top), dict(sorted(files.items()))


class _Download(io.RawIOBase):
    """Reports any failure as an OSError, as a local file would."""

    def __init__(self, url: str, expected_stamp: str, exactly: bool) -> None:
        self._url, (system, path) = url, _located(url)
        options = {"cache_type": "none"} if exactly else {"block_size": BLOCK_BYTES}
        self._file = self._guarded(lambda: system.open(path, "rb", **options))
        details = getattr(self._file, "details", {})
        if "ETag" in details and stamp(details) != expected_stamp:
            raise OSError(0, "it was replaced while it was read")

    def _guarded(self, call: Any) -> Any:
        try:
            return call()
        except Exception as error:
            raise ConnectionError(0, _cause(error, self._url)) from None

    def read(self, size: int = -1) -> bytes:
        return self._guarded(lambda: self._file.read(size))

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()


def download(url: str, expected_stamp: str, *, exactly: bool) -> BinaryIO:
    """`exactly` fetches only what is asked for, and does not read ahead."""
    return _Download(url, expected_stamp, exactly)  # type: ignore[return-value]


def check_store(url: str) -> None:
    """Raises TransientError if the store itself is away, and not just this object."""
    with suppress(InputError), _reaching(url) as (system, path):
        system.info(path)


def content(url: str) -> bytes:
    with _reaching(url) as (system, path):
        return system.cat_file(path)


def save(url: str, local: str) -> None:
    """A failure is an OSError, as if the file were read."""
    try:
        with _reaching(url) as (system, path):
            system.get_file(path, local)
    except (InputError, TransientError) as error:
        raise ConnectionError(0, str(error).rstrip(".")) from None


def remove(url: str) -> None:
    with _reaching(url) as (system, path):
        system.rm_file(path)


def exists(url: str) -> bool:
    with _reaching(url) as (system, path):
        return system.isfile(path)


def upload(local: str, url: str) -> None:
    """An object store shows an object whole or not at all."""
    with _reaching(url) as (system, path):
        system.put_file(local, path)
