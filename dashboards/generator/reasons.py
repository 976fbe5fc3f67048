"""Reads the reason codes from the exporter's kReasonTable."""

import json
import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
_BEGIN_MARKER = "<!-- Start of the table that scripts/generate derives from reason_table.h -->"
_END_MARKER = "<!-- End of the generated table -->"


class Reason(NamedTuple):
    code: str
    cause: str
    remedy: str


def load_reasons() -> list[Reason]:
    """Raises an exception unless each line of kReasonTable is a row of three string literals."""
    header = (ROOT / "core/diagnostics/reason_table.h").read_text()
    (rows,) = re.findall(r"kReasonTable\[\] = \{\n(.*?)\n\};", header, re.DOTALL)
    return [Reason(*json.loads(f"[{row.strip(' {},')}]")) for row in rows.splitlines()]


def replace_reason_table(page: str) -> str:
    """Returns the Markdown `page` with the current table between its two markers."""
    before, rest = page.split(_BEGIN_MARKER)
    _, after = rest.split(_END_MARKER)
    table = "| Reason | Cause | Remedy |\n|---|---|---|\n" + "".join(
        f"| `{code}` | {cause} | {remedy} |\n" for code, cause, remedy in load_reasons()
    )
    return f"{before}{_BEGIN_MARKER}\n\n{table}\n{_END_MARKER}{after}"
