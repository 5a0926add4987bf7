"""Tells which of a returned file's votes are news. Reading a file again is not."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pyarrow as pa
import xxhash

from triage import tables
from triage.ingest.headers import name_key
from triage.review.returns import Returned, Vote
from triage.state import votes
from triage.state.snapshot import State
from triage.state.votes import HandedOut, Reading, Verdict

ANONYMOUS = "anonymous"


def _gist(vote: Verdict) -> str:
    """What it says. This is stored, out of an erasure's reach, so a note is only its hash."""
    if not vote.ground and not vote.note:
        return vote.verdict
    return f"{vote.verdict} {xxhash.xxh32_hexdigest(repr((vote.ground, vote.note)).encode())}"


class Sifter:
    """Takes files in the order that they were saved, and gathers what is to be recorded."""

    def __init__(self, state: State, review_ids: Sequence[str]) -> None:
        handed_out, known = votes.of_reviews(state, review_ids)
        self.items: Mapping[str, HandedOut] = {item.review_id: item for item in handed_out}
        self._votes = defaultdict[str | None, list[Verdict]](list)
        for old in known:
            self._votes[old.review_id].append(old)
        self._readings = votes.readings(state, review_ids)
        self._stored = len(self._readings)
        self.news: list[Verdict] = []

    def _as_verdict(self, vote: Vote, returned: Returned) -> Verdict:
        """A row without a name is from the one person who has signed for its item, if any."""
        item = self.items[vote.review_id]
        signed = {old.reviewer for old in self._votes[vote.review_id] if not old.unsigned}
        reviewer = vote.reviewer or (signed.pop() if len(signed) == 1 else None)
        return Verdict(
            **item.fields("assigned", "is_erased"),
            verdict=vote.verdict,
            reviewer=reviewer or name_key(item.assigned or ANONYMOUS),
            unsigned=not reviewer,
            override=False,
            saved_at=vote.decided_at or returned.saved_at,
            ground=vote.ground,
            note=None if item.is_erased else vote.note,
        )

    def _is_repeated(self, vote: Verdict, reading: Reading) -> bool:
        """Whether this is an old file's word: the row stands as it did when its path was last read,
        or the file has all that another one said."""
        said = (vote.review_id, _gist(vote))
        for earlier in reversed(self._readings):
            if earlier.file == reading.file and any(
                vote.review_id == one for one, _ in earlier.said
            ):
                return said in earlier.said
        return any(
            said in earlier.said and earlier.said <= reading.said for earlier in self._readings
        )

    def _is_news(self, vote: Verdict, reading: Reading, *, is_dated: bool) -> bool:
        """A vote `is_dated` if its time is its own, and not just that of its file."""
        others = self._votes[vote.review_id]
        is_first_name = all(old.unsigned or old.reviewer == vote.reviewer for old in others)
        own = [
            old
            for old in others
            if old.reviewer == vote.reviewer or (old.unsigned and is_first_name)
        ]
        # A file that was cut down to its verdicts takes back no ground or note.
        is_bare = not is_dated and _gist(vote) == vote.verdict
        same = [_gist(vote) == (old.verdict if is_bare else _gist(old)) for old in own]
        if not own or not (is_dated or any(same)):
            return True
        if same[-1]:
            return vote.reviewer != own[-1].reviewer
        # It may go back to an earlier verdict, or be an old file's.
        assert vote.saved_at and own[-1].saved_at
        is_later = vote.saved_at > own[-1].saved_at
        return is_later and (is_dated or not self._is_repeated(vote, reading))

    def take(self, returned: Returned) -> int:
        """Returns how many of its votes are on known items. The others are left alone."""
        sound = [vote for vote in returned.votes if vote.review_id in self.items]
        reading = Reading(
            returned.path,
            frozenset((v.review_id, _gist(self._as_verdict(v, returned))) for v in sound),
        )
        for vote in {(vote.review_id, vote.reviewer): vote for vote in sound}.values():
            verdict = self._as_verdict(vote, returned)
            if self._is_news(verdict, reading, is_dated=bool(vote.decided_at)):
                self._votes[vote.review_id].append(verdict)
                self.news.append(verdict)
        at_its_path = [earlier for earlier in self._readings if earlier.file == reading.file]
        if sound and at_its_path[-1:] != [reading]:
            self._readings.append(reading)
        return len(sound)

    def new_readings(self, first: int) -> pa.Table:
        """As `tables.RETURNS`, numbered from `first`."""
        rows = [
            {"reading": number, "file": reading.file, "review_id": review_id, "verdict": verdict}
            for number, reading in enumerate(self._readings[self._stored :], first)
            for review_id, verdict in sorted(reading.said)
        ]
        return pa.Table.from_pylist(rows, tables.RETURNS)
