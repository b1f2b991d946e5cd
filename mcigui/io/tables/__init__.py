"""Read tables as people save them, and write them so that text stays text."""

from mcigui.io.tables.roles import Columns, Row, read_dates, read_table, rows_by_role
from mcigui.io.tables.table import Table, open_table, plain
from mcigui.io.tables.write import aligned_text, encode_table, write_table

__all__ = [
    "Columns",
    "Row",
    "Table",
    "aligned_text",
    "encode_table",
    "open_table",
    "plain",
    "read_dates",
    "read_table",
    "rows_by_role",
    "write_table",
]
