"""Checks the manual against the binary, and the layering of the source tree."""

import re
import subprocess
import sys

from support.accelerators import FakeAccelerators
from support.exporter import ROOT, run_binary, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


def test_the_metrics_pages_agree_with_a_real_scrape(root):
    flags = ("--process=a=b", "--sample=cpu-clock", "--event=page-faults")
    with FakeAccelerators() as fakes, fakes.run_exporter(*flags) as exporter:
        fakes.start_steady_load()
        wait_until(lambda: "_process_busy_" in exporter.scrape().text, "the processes")
        wait_until(lambda: "hwperf_library_" in exporter.scrape().text, "a sample")
        scrape = exporter.scrape()
    served = {
        re.sub("page_faults|clock_seconds", "<event>", family): {n for row in rows for n in row[0]}
        for family, rows in scrape.families.items()
    }
    for family in served:
        assert f"`{family.removeprefix('hwperf_accelerator_')}`" in TEXT, family

    table = re.findall(
        r"^\| (`(?:hwperf|process)_\w.*?) \|(.*?)\|", (ROOT / "docs/metrics.md").read_text(), re.M
    )
    assert len(table) > 20
    for families, labels in table:
        for family in re.findall("`(.*?)`", families):
            optional = {"core_type", "namespace", "pod", "container", "job_id"}
            assert (
                set(re.findall("`(.*?)`", labels)) - optional == served[family] - optional
            ), family


def test_every_flag_is_documented():
    flags = re.findall(r"^  --(?:\[no-\])?([\w.-]+)", run_binary("--help").stdout, re.M)
    assert len(flags) > 30
    assert [flag for flag in flags if f"--{flag}" not in TEXT] == []


def test_the_example_configuration_is_accepted(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.S)
    (tmp_path / "config.yml").write_text(example[1])
    result = run_binary("doctor", f"--config.file={tmp_path}/config.yml")
    assert "collector process" in result.stdout, result.stderr


def test_the_dashboards_and_the_reason_table_are_current(tmp_path):
    command = [sys.executable, "-B", "-m", "dashboards.generator", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    files = [ROOT / "docs/troubleshooting.md", ROOT / "deploy/rules/topdown.yml"]
    for path in [*files, *ROOT.glob("dashboards/*.json")]:
        expected = (tmp_path / path.relative_to(ROOT)).read_text()
        assert path.read_text() == expected, f"{path} is stale; run scripts/generate"


def read_prose(page):
    """The page without its code blocks, in which # starts a comment and not a heading."""
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def list_links(page):
    """(path, anchor) for each relative link and image."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in links]


def is_valid_link(path, anchor):
    if not anchor or not path.is_file():
        return path.exists() and not anchor
    headings = re.findall(r"^#+ (.*)", read_prose(path).lower(), re.M)
    return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_links_between_pages_are_valid():
    links = [(page, *link) for page in [*PAGES, ROOT / "CHANGELOG.md"] for link in list_links(page)]
    assert len(links) > 200
    assert [link for link in links if not is_valid_link(*link[1:])] == []


def test_references_to_the_manual_in_rules_messages_and_comments_are_valid():
    directories = ("cmake", "collectors", "core", "dashboards", "deploy", "exporter", "scripts")
    references = [
        (file, ROOT / page, anchor)
        for directory in directories
        for file in (ROOT / directory).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
        # The manual's file names are in lower case, unlike those cited from other projects.
        for page, anchor in re.findall(
            r"\b(docs/[a-z0-9/-]+\.md)#?([\w-]*)", file.read_text(errors="replace")
        )
    ]
    assert (ROOT / "docs/runbook.md", "hwperfexporterdown") in [item[1:] for item in references]
    assert [item for item in references if not is_valid_link(*item[1:])] == []


def test_every_page_is_reachable_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        for path, _ in list_links(page):
            target = path / "README.md" if path.is_dir() else path
            if target in PAGES and target not in reached:
                reached.append(target)
    assert sorted(reached) == sorted(PAGES)


def test_includes_follow_the_layer_order():
    layers = ["core", "collectors", "exporter"]
    for depth, layer in enumerate(layers):
        for file in (ROOT / layer).rglob("*"):
            if file.suffix not in (".h", ".cpp", ".c"):
                continue
            for included in re.findall(r'#include "(.*)"', file.read_text()):
                top, *rest = included.split("/")
                assert top in layers[: depth + 1] or top == "hwperf", (file, included)
                if layer == top == "collectors" and len(rest) > 1:
                    assert rest[0] == file.relative_to(ROOT).parts[1], (file, included)
