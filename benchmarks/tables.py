"""Long tables are CSV: on standard output, or in docs/results."""

import csv
import sys
from collections.abc import Iterable
from typing import TextIO

Row = list[object]


def write_rows(rows: Iterable[Row], file: TextIO | None = None) -> None:
    file = file or sys.stdout
    csv.writer(file, lineterminator="\n").writerows(rows)
    file.flush()
