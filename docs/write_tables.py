"""Writes the column reference at the end of tables.md from the schemas. A test holds it current."""

from pathlib import Path

import pyarrow as pa

from triage import tables
from triage.dashboard.schemas import TABLES

PAGE, HEADING = Path(__file__).with_name("tables.md"), "## Columns\n"
TYPES = {tables.TEXT: "string", tables.TIME: "timestamp", tables.NUMBER: "float64"}


def section(title: str, schema: pa.Schema) -> str:
    fields, intro = list(schema), ""
    if schema is not tables.SCORES and set(tables.SCORES.names) <= set(schema.names):
        fields, intro = fields[len(tables.SCORES) :], "The columns of `scores`, and:\n\n"
    rows = (
        f"| `{field.name}` | {TYPES.get(field.type, field.type)} "
        f"| {field.metadata[b'meaning'].decode()} |\n"
        for field in fields
    )
    return f"\n### {title}\n\n{intro}| Column | Type | Meaning |\n|---|---|---|\n{''.join(rows)}"


def page() -> str:
    schemas = {
        "scores": tables.SCORES,
        "queues": tables.QUEUE,
        **{name: tables.RUN_TABLES[name] for name in ("audit", "held", "rejected")},
        "reviews/batches": tables.BATCH,
        "reviews/verdicts": tables.VERDICTS,
        "reviews/erased": tables.ERASED,
        **{f"dashboard/{name}": schema for name, schema in TABLES.items()},
    }
    prose = PAGE.read_text("utf-8").partition(HEADING)[0]
    return prose + HEADING + "".join(section(title, schema) for title, schema in schemas.items())


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
