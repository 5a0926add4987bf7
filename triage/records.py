"""The base of the records that cross modules, are stored as JSON, or are a command's result."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

AS_PASS = Field(alias="pass")  # the route's name is a keyword in Python
Passed = Annotated[int, AS_PASS]


class Record(BaseModel):
    """Typed and frozen. A field that has a default is in the JSON only once it has been set."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, defer_build=True)

    def plain(self) -> dict[str, Any]:
        """As users see it, in dictionaries and lists."""
        return self.model_dump(by_alias=True, exclude_unset=True)

    def fields(self, *without: str) -> dict[str, Any]:
        """The fields that are set, to build a wider record from."""
        wanted = self.model_fields_set.difference(without)
        return {name: value for name, value in vars(self).items() if name in wanted}

    def changed(self, **fields: Any) -> Self:
        return type(self)(**self.fields() | fields)


class FileRecord(Record):
    """An input file, as it was when a run or a training read it."""

    path: str
    stamp: str  # changes whenever the file may have
    digest: str  # changes when its bytes do
