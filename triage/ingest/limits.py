"""Limits on input, all far above real use. docs/files.md states them."""

MB = 1 << 20

ARTICLE_BYTES = 16 * MB
RECORD_BYTES = 64 * MB  # one row of a CSV or JSON file, with its escapes and other columns
EXPANSION_RATIO = 200  # what a compressed file may grow by, once past EXPANSION_FREE_BYTES
EXPANSION_FREE_BYTES = 256 * MB
UNPACKED_BYTES = 512 * MB  # of a file that must be held whole, such as a workbook
WORKBOOK_CELLS = 20_000_000
TITLE_ROWS = 50  # rows that may stand above the header
