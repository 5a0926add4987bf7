"""Which columns to read, and where they are in a file's header."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from triage.errors import FileError, listed


def name_key(name: object) -> str:
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


@dataclass(frozen=True)
class ColumnRequest:
    """The columns to read. Each required one comes with what to do if it is missing."""

    required: Mapping[str, str] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()  # those of them that will be read as numbers
    ids: tuple[str, ...] = ()  # those whose bytes are written in hexadecimal
    everything: bool = False  # also every other column, under its own name

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional]))

    def fits(self, header: Sequence[object]) -> bool:
        return {name_key(name) for name in self.required} <= {name_key(cell) for cell in header}

    def locate(self, header: Sequence[str], where: str) -> dict[str, int]:
        """The place of each wanted column in `header`, whatever its case and spacing."""
        keys = [name_key(cell) for cell in header]
        places = {}
        for name in self.names:
            exact = [place for place, cell in enumerate(header) if cell == name]
            matches = exact or [place for place, key in enumerate(keys) if key == name_key(name)]
            if len(matches) > 1:
                raise FileError(f"{where} has {len(matches)} columns called '{name}'. Rename one.")
            if matches:
                places[name] = matches[0]
            elif name in self.required:
                raise self.missing(name, header, where)
        if self.everything:
            others = {cell.strip(): n for n, cell in enumerate(header) if n not in places.values()}
            places |= {name: place for name, place in others.items() if name}
        return places

    def missing(self, name: str, header: Iterable[str], where: str) -> FileError:
        found = listed(cell for cell in header if cell)
        return FileError(f"{where} has no column '{name}' (it has: {found}). {self.required[name]}")
