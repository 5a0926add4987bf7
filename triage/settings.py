"""The settings: parsed once, frozen, with unknown keys refused. triage.toml explains each."""

import difflib
import re
import unicodedata
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

SQLITE = "sqlite:///"
PASSWORD_IN_URL = "the URL holds a password. Put it in the environment."
NAME = re.compile(r"^\S(.{0,58}\S)?$")  # of a rule or a ground
GRADES = {"good": 1.0, "ordinary": 0.5, "bad": 0.0}


def label_key(label: object) -> str:
    """The form in which labels are compared: ` Good `, `good`; 1, 1.0 and "1"."""
    text = str(label).strip().casefold()
    try:
        return f"{float(text.replace(',', '.')) + 0:.15g}"
    except ValueError:
        return text


def ground_key(ground: str) -> str:
    """The form in which grounds are compared."""
    return label_key(unicodedata.normalize("NFKC", ground).lstrip("'"))


def _as_list(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    values = [str(one).lower() if isinstance(one, bool) else one for one in values]
    return [str(one) if isinstance(one, int | float | Path) else one for one in values]


def holds_password(url: str) -> bool:
    """Unlike a URL parser, it also sees a password with a slash in it."""
    return bool(re.search(r"://[^/:@\[]*:(?!\d+/)[^@]*@", url))


def _located(place: str, info: ValidationInfo) -> str:
    if holds_password(place):
        raise ValueError(PASSWORD_IN_URL)
    return place if "://" in place else str((info.context or Path.cwd()) / Path(place).expanduser())


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Place = Annotated[str, AfterValidator(_located)]
Places = Annotated[tuple[Place, ...], BeforeValidator(_as_list)]
Share = Annotated[float, Field(ge=0, le=1)]
DecimalMark = Literal[".", ","]
Action = Literal["review", "pass", "count"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting '{name}'. {_nearest(name, cls)}")
        return values


def _nearest(name: str, section: type[Section]) -> str:
    elsewhere = {
        inner: f"{outer}.{inner}"
        for outer, field in Settings.model_fields.items()
        for inner in getattr(field.annotation, "model_fields", ())
    }
    known = elsewhere | {own: own for own in section.model_fields}
    close = difflib.get_close_matches(name.lower(), known, n=1)
    if close:
        return f"Did you mean '{known[close[0]]}'?"
    return f"The settings here are: {', '.join(section.model_fields)}."


class Files(Section):
    """How to read a file. Each is found out if it is not set."""

    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    columns: Annotated[Names, Field(min_length=1)] | None = None  # of tables without a header

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"'{name}' is no encoding. Try utf-8, gb18030 or cp1252.") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, mark: str | None) -> str | None:
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise ValueError('give one ASCII character, such as ";" or "\\t".')
        return mark


class Database(Section):
    url: str = Field(repr=False)
    query: str
    cursor: str
    lookback: float = Field(default=600, ge=0)
    password_env: str = "TRIAGE_DATABASE_PASSWORD"

    @field_validator("url")
    @classmethod
    def _located_file(cls, url: str, info: ValidationInfo) -> str:
        path = url.removeprefix(SQLITE)
        return url if path == url or path.startswith("file:") else SQLITE + _located(path, info)

    @model_validator(mode="after")
    def _no_password(self) -> Self:
        if holds_password(self.url) or re.search(r"[?&][^=]*(pass|pwd)", self.url, re.I):
            raise ValueError(f"url holds a password. Put it in ${self.password_env}.")
        return self


class Input(Files):
    labelled: Places = ()
    articles: Places = ()
    database: Database | None = None
    id: Annotated[Names, Field(min_length=1)] = ("id",)
    text: Names = ("text",)
    label: str = "label"
    category: str = "category"
    keep: Names = ()
    author: str | None = None
    updated: str | None = None
    decimal: DecimalMark | None = None

    @property
    def kept(self) -> tuple[str, ...]:
        return (*self.keep, self.author) if self.author else self.keep


class ListFile(Section):
    """A text file with an entry on each line."""

    file: Place


Entries = Annotated[
    Annotated[Names, Tag("list")] | Annotated[ListFile, Tag("table")],
    Discriminator(lambda value: "table" if isinstance(value, dict | ListFile) else "list"),
]


class Labels(Section):
    good: Names = ("good",)
    ordinary: Names = ("ordinary",)
    bad: Names = ("bad",)

    def grades(self) -> dict[str, str]:
        """Each label's grade. The user's lists beat the defaults and the grades' own names."""
        order = sorted(GRADES, key=lambda grade: grade in self.model_fields_set)
        listed = {label_key(label): grade for grade in order for label in getattr(self, grade)}
        return {grade: grade for grade in GRADES} | listed

    @property
    def in_use(self) -> list[str]:
        """The grades that reviewers are offered."""
        return [grade for grade in GRADES if getattr(self, grade)] or list(GRADES)

    @model_validator(mode="after")
    def _one_grade_each(self) -> Self:
        grades = self.grades()
        for grade in self.model_fields_set:
            for label in getattr(self, grade):
                if (other := grades[label_key(label)]) != grade:
                    raise ValueError(f"'{label}' is listed as both {grade} and {other}.")
        return self


class Features(Section):
    numeric: Names = ()
    categorical: Names = ()
    crosses: tuple[Names, ...] = ()
    ignore: Entries = ()

    @property
    def ignored(self) -> tuple[str, ...]:
        """Once `lists.with_ignored` has read them."""
        assert not isinstance(self.ignore, ListFile)
        return self.ignore

    @property
    def columns(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    @model_validator(mode="after")
    def _declared(self) -> Self:
        for name in self.columns:
            if self.columns.count(name) > 1:
                raise ValueError(f"'{name}' is listed twice in numeric and categorical.")
        for cross in self.crosses:
            if len(set(cross)) < 2:
                raise ValueError('a cross needs two or more columns: crosses = [["a", "b"]].')
            if missing := [name for name in cross if name not in self.columns]:
                raise ValueError(f"list the crossed '{missing[0]}' in numeric or categorical too.")
        return self


class LiveShares(Section):
    """Grades left out divide what remains as they do among the labels."""

    good: Annotated[float, Field(gt=0, lt=1)] | None = None
    ordinary: Annotated[float, Field(ge=0, lt=1)] | None = None
    bad: Annotated[float, Field(gt=0, lt=1)] | None = None


class Training(Section):
    resampling: Literal["auto", "up", "down", "none"] = "auto"
    solver: Literal["auto", "batch", "adam", "sgd"] = "auto"
    seed: int = Field(default=0, ge=0, lt=2**32)
    live_shares: LiveShares = LiveShares()


class Goal(Section):
    """What a threshold should achieve. The two costs go together; each other goal stands alone."""

    share: Share | None = None
    count: Annotated[int, Field(ge=0)] | None = None
    per_day: Annotated[int, Field(ge=0)] | None = None
    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    recall: Annotated[float, Field(gt=0, le=1)] | None = None
    miss_cost: Annotated[float, Field(gt=0)] | None = None
    false_alarm_cost: Annotated[float, Field(gt=0)] | None = None

    @property
    def is_quota(self) -> bool:
        return (self.share, self.count, self.per_day) != (None, None, None)

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        given, costs = set(self.model_dump(exclude_none=True)), {"miss_cost", "false_alarm_cost"}
        if given != costs and (len(given) != 1 or given & costs):
            raise ValueError(
                "give one of share, count, per_day, precision and recall, or miss_cost and "
                "false_alarm_cost."
            )
        return self


class Routing(Section):
    high: float | Goal = 0.9
    low: float | Goal = 0.1
    impact: str | None = None

    @field_validator("high", "low", mode="before")
    @classmethod
    def _end(cls, value: Any, info: ValidationInfo) -> float | Goal:
        if value is False or value == "off":
            return float(info.field_name == "high")  # no score is above 1 or below 0
        if isinstance(value, dict | Goal):
            return Goal.model_validate(value)
        if value is True or not isinstance(value, int | float) or not 0 <= value <= 1:
            raise ValueError(
                f'give a number from 0 to 1, "off" or a goal such as {{ count = 2000 }}, '
                f"not {value!r}."
            )
        return value

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if isinstance(self.low, float) and isinstance(self.high, float) and self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high}).")
        return self


class Rule(Section):
    name: Annotated[str, Field(pattern=NAME.pattern)]
    words: Entries | None = None
    pattern: Annotated[str, Field(min_length=1)] | None = None
    where: dict[str, Entries] = {}
    action: Action = "review"

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if self.words is None and self.pattern is None and not self.where:
            raise ValueError("give words, a pattern or where.")
        return self


class Review(Section):
    capacity: int = Field(default=3000, ge=1)
    audit_share: Share = 0.1
    expire_days: float = Field(default=14, gt=0, le=36500)
    return_days: float = Field(default=3, gt=0, le=36500)
    good_share: Share = 0.5
    grounds: Names = ()
    reviewers: Names = ()
    overlap: float = Field(default=0.05, ge=0, le=0.5)
    inbox: Place | None = None
    outbox: Place | None = None
    format: Literal["xlsx", "html", "csv", "jsonl", "parquet", "json"] = "xlsx"

    @field_validator("grounds")
    @classmethod
    def _short_and_distinct(cls, grounds: tuple[str, ...]) -> tuple[str, ...]:
        if len({*map(ground_key, grounds)}) < len(grounds) or not all(map(NAME.match, grounds)):
            raise ValueError("give different names, of up to 60 characters.")
        return grounds


class Dashboard(Section):
    by: str | None = None
    target: Place | None = None


class Cluster(Section):
    address: str | None = None

    @field_validator("address")
    @classmethod
    def _host_and_port(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"((tcp|tls|wss?)://)?[^/\s]+:\d+", address):
            raise ValueError("give the Dask scheduler's address, such as tcp://host:8786.")
        return address


class Schedule(Section):
    cron: str = "0 2 * * *"
    timezone: str = "UTC"
    name: str = Field(default="triage", pattern=r"^[\w-]+$")
    port: int = Field(default=4200, ge=1, le=65535)

    def midnight_before(self, time: datetime) -> datetime:
        local = time.astimezone(ZoneInfo(self.timezone))
        return local.replace(hour=0, minute=0, second=0, microsecond=0)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"'{name}' is no time zone. Try UTC or Asia/Shanghai.") from None
        return name


class Settings(Section):
    workspace: Place = Field(default="workspace", validate_default=True)
    threads: int | None = Field(default=None, ge=1)
    input: Input = Input()
    labels: Labels = Labels()
    features: Features = Features()
    training: Training = Training()
    routing: Routing = Routing()
    rules: tuple[Rule, ...] = ()
    review: Review = Review()
    dashboard: Dashboard = Dashboard()
    cluster: Cluster = Cluster()
    schedule: Schedule = Schedule()

    @model_validator(mode="after")
    def _by_is_kept(self) -> Self:
        if self.dashboard.by not in (None, *self.input.kept):
            raise ValueError(f"dashboard.by is '{self.dashboard.by}'. List it in input.keep too.")
        return self

    @field_validator("rules")
    @classmethod
    def _names_differ(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        for name, count in Counter(rule.name for rule in rules).items():
            if count > 1:
                raise ValueError(f"{count} rules are called '{name}'. Rename one.")
        return rules

    @field_validator("workspace")
    @classmethod
    def _local(cls, place: str) -> str:
        if "://" in place:
            raise ValueError("it must be a folder on a local or shared file system, not a URL.")
        return place

    def rule_columns(self) -> dict[str, str]:
        """Those that the rules need, each with what to do if it is missing."""
        needed = ((name, rule.name) for rule in reversed(self.rules) for name in rule.where)
        return {name: f"The rule '{rule}' needs it." for name, rule in needed}
