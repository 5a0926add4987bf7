"""Review ids, such as r12-7-3f9a0c51be77d2e4a1c9: the batch, the place in it, and a code.

The code has the start of the content hash, a random part, and a check on the article and its queue.
So no id is issued twice, and a verdict finds its article even if a restore has lost the batch. The
letter keeps a spreadsheet from reading a number or a date into it.
"""

import re
import secrets

import xxhash

CONTENT_DIGITS, RANDOM_DIGITS, CHECK_DIGITS = 10, 4, 6
_FORM = re.compile(
    rf"r\d+-\d+-([0-9a-f]{{{CONTENT_DIGITS}}})[0-9a-f]{{{RANDOM_DIGITS + CHECK_DIGITS}}}"
)


def _checked(start: str, article_id: str, queue: str) -> str:
    return start + xxhash.xxh3_64_hexdigest(f"{start} {queue} {article_id}".encode())[:CHECK_DIGITS]


def new(batch: int, place: int, article_id: str, content_hash: str, queue: str) -> str:
    code = content_hash[:CONTENT_DIGITS] + secrets.token_hex(RANDOM_DIGITS // 2)
    return _checked(f"r{batch}-{place}-{code}", article_id, queue)


def content_of(review_id: str) -> str | None:
    """The start of the content hash, if it is a review id."""
    found = _FORM.fullmatch(review_id)
    return found[1] if found else None


def is_for(review_id: str, article_id: str, queue: str) -> bool:
    return review_id == _checked(review_id[:-CHECK_DIGITS], article_id, queue)
