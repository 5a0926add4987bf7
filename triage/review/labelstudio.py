"""Label Studio's formats: tasks and a labelling config out, annotations back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from triage.settings import GRADES, Settings
from triage.tables import CONFIRM_BAD, CONFIRM_GOOD

FILE_BYTES = 45_000_000  # Label Studio imports 50 MB a file
# A Text tag shows its value as plain text, never as HTML.
CONFIG = """\
<View>
  <Choices name="verdict" toName="text" choice="single-radio" showInline="true" required="true">
{grades}  </Choices>
{grounds}  <TextArea name="note" toName="text" placeholder="Note" maxSubmissions="1"/>
  <View style="color: #666; margin-bottom: 1em">
    <Text name="reasons" value="$reasons"/>
  </View>
  <Labels name="highlight" toName="text">
    <Label value="reason" background="#ffd43b" hotkey="r"/>
  </Labels>
  <Text name="text" value="$text"/>
</View>
"""
GROUNDS = """\
  <Choices name="ground" toName="text" choice="single-radio" showInline="true"
    visibleWhen="choice-selected" whenTagName="verdict" whenChoiceValue="bad">
{}  </Choices>
"""
EXPECTED = {CONFIRM_GOOD: "good", CONFIRM_BAD: "bad"}
ANSWERS = ("verdict", "reviewer", "ground", "note")  # the columns that a reviewer fills in


def config(settings: Settings) -> str:
    grades = "".join(
        f'    <Choice value="{grade}" hotkey="{[*GRADES].index(grade) + 1}"/>\n'
        for grade in settings.labels.in_use
    )
    # It would read a dollar sign as naming a field. The full-width one counts as the same ground.
    names = (quoteattr(ground.replace("$", "＄")) for ground in settings.review.grounds)
    grounds = "".join(f"    <Choice value={name}/>\n" for name in names)
    return CONFIG.format(grades=grades, grounds=grounds and GROUNDS.format(grounds))


def _result(name: str, kind: str, **value: Any) -> dict[str, Any]:
    return {"from_name": name, "to_name": "text", "type": kind, "value": value}


def _task(row: dict[str, Any], grades: Sequence[str]) -> bytes:
    # Its flat exports would mix up an empty `verdict` with the real one.
    data = {name: value for name, value in row.items() if name not in ANSWERS}
    # PostgreSQL, which Label Studio may run on, has no room for NUL.
    data = {n: v.replace("\0", " ") if isinstance(v, str) else v for n, v in data.items()}
    choice, score = EXPECTED.get(row["queue"]), row["score"]
    results = [_result("verdict", "choices", choices=[choice])] * (choice in grades)
    for span in row.get("highlights") or ():
        phrase = data["text"][span["start"] : span["end"]]
        results.append(_result("highlight", "labels", **span, text=phrase, labels=["reason"]))
    prediction: dict[str, Any] = {"model_version": "triage", "result": results}
    if score is not None:
        prediction["score"] = score if choice == "good" else 1 - score
    task = {
        "data": data | {"reasons": data["reasons"] or ""},
        "predictions": [prediction] * bool(results),
    }
    return json.dumps(task, ensure_ascii=False).encode()


def write_tasks(rows: Iterable[dict[str, Any]], settings: Settings, path: Path) -> None:
    """If they do not fit one file, the files are called `-part1`, `-part2` and so on."""
    parts, tasks, size = list[Path](), list[bytes](), 0

    def flush() -> None:
        parts.append(path.with_stem(f"{path.stem}-part{len(parts) + 1}"))
        parts[-1].write_bytes(b"[\n" + b",\n".join(tasks) + b"\n]\n")

    for task in (_task(row, settings.labels.in_use) for row in rows):
        if tasks and size + len(task) > FILE_BYTES:
            flush()
            tasks, size = [], 0
        tasks.append(task)
        size += len(task) + 2
    flush()
    if len(parts) == 1:
        parts[0].rename(path)


def annotator(who: object) -> str:
    """One name for a user, whether an export gives a number or an object."""
    who = who.get("id") or who.get("email") if isinstance(who, dict) else who
    return f"label-studio-{who}" if str(who).isdigit() else str(who or "")


def answers(annotations: str) -> Iterator[dict[str, str]]:
    """Each annotation in a task of the full JSON export, as the ANSWERS."""
    for annotation in json.loads(annotations):
        if not annotation.get("was_cancelled"):
            yield {"reviewer": annotator(annotation.get("completed_by"))} | {
                name: " ".join(result["value"]["text" if name == "note" else "choices"])
                for result in annotation.get("result") or ()
                if (name := result.get("from_name")) in ANSWERS
            }
