"""Guesses from a sample which columns are the id, the text and the label, and what labels mean."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from triage.ingest.headers import name_key

ID_NAMES = "id article_id post_id comment_id uuid guid 编号"
TEXT_NAMES = "title headline 标题 text body content comment comment_text 正文 内容 文本"
LABEL_NAMES = (
    "label labels grade verdict class target quality rating y gold sentiment annotation 标签"
)
NOT_LABELS = "lang language locale country split fold source topic channel gender sex 语言"
# As labels, and in the names of yes/no columns. The more general come first.
WORDS = {
    "bad": "bad spam toxic toxicity offensive abuse abusive removed deleted rejected banned "
    "flagged fake clickbait hate hateful sexist negative 差 坏 垃圾 违规 删除",
    "good": "good ham safe ok clean real genuine positive featured promoted 好 优质 正常 精选 加精",
    "ordinary": "ordinary neutral average medium kept approved published 一般 普通 保留 通过",
}
NEGATIONS = frozenset({"not", "non", "no"})
FILLERS = frozenset({"is", "was", "has", "label", "flag"})
YES, NO = ("1", "true", "yes", "positive", "是"), ("0", "false", "no", "negative", "否")
# What was not removed, or not featured, is merely ordinary.
ACTIONS = "removed deleted rejected banned flagged featured promoted 删除 精选 加精"
OPPOSITE = {"good": "bad", "bad": "good"}
MOST_LABELS = 20
PROSE_BYTES = 15  # the mean length from which a column may be the text

_GRADES = {word: grade for grade, words in WORDS.items() for word in words.split()}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).removeprefix("是否")
    return [word for word in re.findall(r"[^\W_]+", spaced.casefold()) if word not in FILLERS]


def _opposite(word: str) -> str | None:
    if word in ("kept", "approved", "保留"):
        return "bad"
    return "ordinary" if word in ACTIONS.split() else OPPOSITE.get(_GRADES.get(word, ""))


def _meaning(name: str, *, negated: bool = False) -> str | None:
    """The grade that a name such as `is_spam` or `not-offensive` plainly stands for."""
    words = _words(name)
    if len(words) == 2 and words[0] in NEGATIONS:
        words, negated = words[1:], not negated
    return (_opposite if negated else _GRADES.get)(words[0]) if len(words) == 1 else None


def grades(column: str, labels: Collection[str]) -> dict[str, str]:
    """Those of the labels whose grade is plain. A yes or a no has one only by the column's name."""
    known = {label: grade for label in labels if (grade := _meaning(label))}
    yes, no = _meaning(column), _meaning(column, negated=True)
    if yes and no and {*labels} <= {*YES, *NO}:
        known |= dict.fromkeys(YES, yes) | dict.fromkeys(NO, no)
    return known


def columns(cells: dict[str, list[str]]) -> dict[str, Any]:
    """Settings for `[input]`, from each column's cells."""

    def named(names: str) -> list[str]:
        return [column for name in names.split() for column in cells if name_key(column) == name]

    def length(name: str) -> float:
        return sum(len(cell.encode()) for cell in cells[name]) / len(cells[name])

    def first(*candidates: Iterable[str]) -> list[str]:
        return [name for names in candidates for name in names][:1]

    kinds = {name: len(set(column)) for name, column in cells.items()}
    few = [n for n in reversed(cells) if 1 < kinds[n] <= MOST_LABELS and length(n) < 40]
    few = sorted((name for name in few if name not in named(NOT_LABELS)), key=kinds.__getitem__)
    flags = [
        name
        for word in _GRADES
        for name in few
        if _meaning(name, negated=True) and word in _words(name)
    ]
    telling = (name for name in few if all(map(_meaning, set(cells[name]))))
    label = first(named(LABEL_NAMES), flags, telling)
    unique = (name for name in cells if kinds[name] == len(cells[name]))
    ids = first(named(ID_NAMES), (name for name in unique if name.lower().endswith("id")))
    prose = [
        name
        for name in cells
        if name not in label + ids
        and length(name) >= PROSE_BYTES
        and kinds[name] > min(MOST_LABELS, len(cells[name]) / 2)
    ]
    text = list(dict.fromkeys(named(TEXT_NAMES) + sorted(prose, key=length)[-1:]))
    return {"text": text} | {key: name[0] for key, name in (("id", ids), ("label", label)) if name}
