"""The layout of the `sequence` columns, which order rows without a clock.

A scored row's is its run's number, its shard's and its own place there, in one integer. A
verdict's is its file's number and its place there.
"""

ROW_BITS = SHARD_BITS = 20
VERDICT_BITS = 24

# The same layout, for the state's SQL.
MACROS = f"""
    CREATE MACRO run_of(sequence) AS sequence >> {SHARD_BITS + ROW_BITS};
    CREATE MACRO last_of_run(number) AS ((number::BIGINT + 1) << {SHARD_BITS + ROW_BITS}) - 1;
    CREATE MACRO shard_of(sequence) AS sequence >> {ROW_BITS};
    CREATE MACRO verdict_file_of(sequence) AS sequence >> {VERDICT_BITS};
"""


def first_of_shard(run: int, shard: int) -> int:
    return (run << SHARD_BITS | shard) << ROW_BITS


def last_of_run(run: int) -> int:
    return first_of_shard(run + 1, 0) - 1


def run_and_shard(sequence: int) -> tuple[int, int]:
    return divmod(sequence >> ROW_BITS, 1 << SHARD_BITS)


def first_of_verdict_file(number: int) -> int:
    return number << VERDICT_BITS
