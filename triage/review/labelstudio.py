"""Label Studio's formats: tasks and a labelling config out, annotations back."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from triage.tables import CONFIRM_BAD, CONFIRM_GOOD

FILE_BYTES = 45_000_000  # Label Studio imports 50 MB a file
# A Text tag shows its value as plain text, never as HTML.
CONFIG = """\
<View>
  <Choices name="verdict" toName="text" choice="single-radio" showInline="true" required="true">
    <Choice value="good" hotkey="1"/>
    <Choice value="ordinary" hotkey="2"/>
    <Choice value="bad" hotkey="3"/>
  </Choices>
  <View style="color: #666; margin-bottom: 1em">
    <Text name="reasons" value="$reasons"/>
  </View>
  <Text name="text" value="$text"/>
</View>
"""
EXPECTED = {CONFIRM_GOOD: "good", CONFIRM_BAD: "bad"}


def _task(row: dict[str, Any]) -> bytes:
    # Its flat exports would mix up an empty `verdict` with the real one.
    data = {name: value for name, value in row.items() if name not in ("verdict", "reviewer")}
    # PostgreSQL, which Label Studio may run on, has no room for NUL.
    data = {n: v.replace("\0", " ") if isinstance(v, str) else v for n, v in data.items()}
    predictions = []
    if (choice := EXPECTED.get(row["queue"])) and row["score"] is not None:
        result = {"from_name": "verdict", "to_name": "text", "type": "choices"}
        predictions.append(
            {
                "model_version": "triage",
                "score": row["score"] if choice == "good" else 1 - row["score"],
                "result": [result | {"value": {"choices": [choice]}}],
            }
        )
    task = {"data": data | {"reasons": data["reasons"] or ""}, "predictions": predictions}
    return json.dumps(task, ensure_ascii=False).encode()


def write_tasks(rows: Iterable[dict[str, Any]], path: Path) -> None:
    """If they do not fit one file, the files are called `-part1`, `-part2` and so on."""
    parts, tasks, size = list[Path](), list[bytes](), 0

    def flush() -> None:
        parts.append(path.with_stem(f"{path.stem}-part{len(parts) + 1}"))
        parts[-1].write_bytes(b"[\n" + b",\n".join(tasks) + b"\n]\n")

    for task in map(_task, rows):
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


def votes(annotations: str) -> Iterator[tuple[str, str]]:
    """The verdict and the reviewer of each annotation in a task of the full JSON export."""
    for annotation in json.loads(annotations):
        if not annotation.get("was_cancelled"):
            for result in annotation.get("result") or ():
                if result.get("from_name") == "verdict":
                    yield (
                        " ".join(result["value"]["choices"]),
                        annotator(annotation.get("completed_by")),
                    )
