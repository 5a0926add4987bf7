"""The errors that are reported without a traceback."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

LONGEST_QUOTE = 40
# The names of columns are from the settings, and follow one of a few words.
_QUOTED = re.compile(
    r"""(?P<name>\b(?:column|called|field|in) )?(?<!\w)(?P<mark>['"])(?:\\.|.)*?(?P=mark)""", re.I
)


class InputError(Exception):
    """The input, the settings or the workspace is at fault. Trying again will not help."""

    full_message: str | None = None  # see `hiding_cells`


class FileError(InputError):
    """One input file cannot be used. A run leaves it out whole and goes on with the others."""


class TransientError(Exception):
    """Something changed or broke off while we worked. Trying again may help."""


# The system's errors that mean a path is wrong, and not that the system is in trouble.
WRONG_PATH = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError)


def can_pass(error: BaseException) -> bool:
    """Whether trying again may help. It will not with wrong input, or with a bug of ours."""
    return isinstance(error, TransientError | OSError) and not isinstance(error, WRONG_PATH)


def quoted(value: object) -> str:
    """A value from a user's file, for a message. A long one may be an article, and is withheld."""
    text = str(value)
    return repr(text) if len(text) <= LONGEST_QUOTE else f"<{len(text):,} characters>"


def without_cells(message: str) -> str:
    """For storing, where `triage erase` could not reach them: without what `quoted` put in."""
    return _QUOTED.sub(lambda found: found[0] if found["name"] else "'…'", message)


@contextmanager
def hiding_cells() -> Iterator[None]:
    """An InputError leaves without its cells, since Prefect stores it. `in_full` still has them."""
    try:
        yield
    except InputError as error:
        error.full_message, error.args = in_full(error), (without_cells(str(error)),)
        raise


def in_full(error: BaseException) -> str:
    return getattr(error, "full_message", None) or str(error)


def listed(values: Iterable[object], most: int = 20) -> str:
    names = [quoted(value) for value in values]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"{what} needs the '{extra}' extra. In your clone of content-triage, run: "
        f"pip install '.[{extra}]'"
    )


def first_line(error: BaseException) -> str:
    """For logs and notes. Further lines may show articles."""
    return in_full(error).partition("\n")[0]
