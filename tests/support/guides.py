"""Extracts the code blocks of docs/guides, runs them, and records which of them have a test."""

import functools
import os
import re
from dataclasses import dataclass

import pytest

from support.deployment.tools import PATH, check_output
from support.exporter import BUILD, ROOT

GUIDE_DIRECTORY = ROOT / "docs/guides"
# The blocks of all sections that an imported test names in @follows_guide.
tested_blocks = set()

_HEADING_OR_BLOCK = re.compile(
    r"^#+ (?:(?P<step>\d+)\. )?(?P<title>[^\n]*)"
    r"|^ *(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<text>.*?)^ *(?P=fence)"
    r"|(?<=\n\n)(?P<indented_text> {4}[^\n]*)",
    re.M | re.S,
)


@dataclass(frozen=True)
class CodeBlock:
    page: str
    section: int | str  # The step's number, or else the heading.
    language: str
    text: str


def parse_blocks(page, markdown):
    blocks, section = [], ""
    for match in _HEADING_OR_BLOCK.finditer(markdown):
        if match["title"]:
            section = int(match["step"]) if match["step"] else match["title"]
        else:
            text = match["indented_text"] or match["text"]
            blocks.append(CodeBlock(page, section, match["language"] or "", text))
    return blocks


def read_blocks(page):
    return parse_blocks(page, (GUIDE_DIRECTORY / f"{page}.md").read_text())


class Guide:
    """Some sections of a page. Each key of `placeholders` is replaced by its value in a block."""

    def __init__(self, page, sections):
        self.blocks = [block for block in read_blocks(page) if block.section in sections]
        self.unused_blocks = set(self.blocks)
        self.placeholders = {}

    def get_texts(self, section, language):
        blocks = [b for b in self.blocks if (b.section, b.language) == (section, language)]
        assert blocks, f"section {section!r} has no {language} block"
        self.unused_blocks -= set(blocks)
        return [self._replace_placeholders(block.text) for block in blocks]

    def _replace_placeholders(self, text):
        for placeholder, value in self.placeholders.items():
            text = text.replace(placeholder, str(value))
        return text

    def run_queries(self, section, prometheus, timestamp):
        """A list of (labels, value) pairs for each query of the section, by descending value."""
        results = []
        for query in self.get_texts(section, "promql"):
            vector = prometheus.call_api("query", {"query": query, "time": timestamp})["result"]
            rows = [(row["metric"], float(row["value"][1])) for row in vector]
            results.append(sorted(rows, key=lambda row: row[1], reverse=True))
        return results

    def run_query(self, section, prometheus, timestamp, label):
        """The result of the section's only query, as {value of `label`: value}, descending."""
        (rows,) = self.run_queries(section, prometheus, timestamp)
        values = {labels.get(label): value for labels, value in rows if label in labels}
        assert len(values) == sum(label in labels for labels, _ in rows), rows
        return values

    def run_commands(self, *sections, env=None):
        """Runs the sections' commands in one shell, in the repository root. Returns its stdout."""
        script = "".join(text for section in sections for text in self.get_texts(section, "sh"))
        env = {"PATH": f"{BUILD}{os.pathsep}{PATH}", "no_proxy": "*", **(env or {})}
        return check_output("bash", "-euo", "pipefail", "-c", script, env=env, cwd=ROOT)


def follows_guide(page, *sections):
    """Passes a Guide as the test's `guide`. The test fails unless it uses every block of it."""

    def decorate(test):
        guide = Guide(page, sections)
        tested_blocks.update(guide.blocks)

        @pytest.mark.parametrize("guide", [guide], ids=[page])
        @functools.wraps(test)
        def run_test(*arguments, **fixtures):
            test(*arguments, **fixtures)
            assert not guide.unused_blocks, f"the test did not run {guide.unused_blocks}"

        return run_test

    return decorate


def get_last_scrape_time(prometheus):
    """Evaluated at this timestamp, increase() does not extrapolate past the last sample."""
    ((_, timestamp),) = prometheus.wait_for('timestamp(up{job="hwperf-exporter"})')
    return timestamp


def parse_report(output):
    """The percentage of all samples for each executable, library or function of `report`."""
    rows = re.findall(r"^ *[\d,]+ +([\d.]+)% +(?:[\d.]+% +)?(\S.*)", output, re.M)
    return {name: float(percentage) for percentage, name in reversed(rows)}
