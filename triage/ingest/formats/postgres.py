"""What PostgreSQL can hold and its driver cannot: infinite times, and text of no encoding."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from triage.ingest import streams
from triage.ingest.cells import Cells

# A database in SQL_ASCII converts nothing, and refuses a client any text that is not valid for it.
# Every byte is valid in this encoding, so with it the bytes come through as they are.
RAW = "latin1"


def _finite(loader: Any) -> Any:
    class Finite(loader):  # type: ignore[misc]
        def load(self, data: Any) -> Any:
            return None if bytes(data).endswith(b"infinity") else super().load(data)

    return Finite


def prepare(connection: Any) -> bool:
    """Infinite times become missing ones. Returns whether text comes as RAW."""
    from psycopg.types.datetime import DateLoader, TimestampLoader, TimestamptzLoader

    driver = connection.connection.driver_connection
    loaders = {"date": DateLoader, "timestamp": TimestampLoader, "timestamptz": TimestamptzLoader}
    for name, loader in loaders.items():
        driver.adapters.register_loader(name, _finite(loader))
    if driver.info.parameter_status("server_encoding") != "SQL_ASCII":
        return False
    connection.exec_driver_sql(f"SET client_encoding = '{RAW}'")
    return True


def recoded(cells: Sequence[Any], encoding: str) -> Cells:
    """RAW text as UTF-8, in which what does not decode stays invalid."""
    if not {type(cell) for cell in cells} <= {str, type(None)}:
        return cells
    texts = (cell and cell.encode(RAW).decode(encoding, streams.MARKING) for cell in cells)
    found = [None if text is None else text.encode(errors="surrogateescape") for text in texts]
    return pa.array(found, pa.binary()).view(pa.string())
