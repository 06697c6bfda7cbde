"""Every code block of the README and the docs runs, page by page, in an empty folder.

A block whose info string has ``file=NAME`` is written to that file. Python blocks of a page share one
process. A ``text`` block that follows a block must appear in that block's output.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fsframework
import fsframework.extend
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def shell_line(line):
    """Point a line at this interpreter. Installs go to a folder of the test, and set-up that made the
    environment which runs these tests is not repeated."""
    line = re.sub(r"^python3\S* -m venv \.venv && \.venv/bin/pip install [^&]*&& \.venv/bin/", "", line)
    line = re.sub(r"^pytest -n \d", "pytest --version", line)
    return re.sub(r"^pip install ", 'pip install -q --no-index --no-build-isolation --target "$PYTHONPATH" ', line)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


# The examples of the release must keep running. Those that today's pages still hold need not run twice.
CURRENT = [blocks(page) for page in PAGES]
RELEASED = [page for page in sorted((ROOT / "tests/released/docs").glob("*.md")) if blocks(page) not in CURRENT]


@pytest.mark.parametrize("page", PAGES + RELEASED, ids=lambda page: "released-" * (page in RELEASED) + page.name)
def test_every_block_runs(page, tmp_path):
    steps, python, expected = ["set -e"], [], []
    for language, info, code in blocks(page):
        if name := re.search(r"file=(\S+)", info):
            steps += [f"mkdir -p {Path(name[1]).parent}", f"printf %s {shlex.quote(code)} > {name[1]}"]
        elif language == "sh":
            steps += map(shell_line, code.splitlines())
        elif language == "python":
            python.append(code)
        else:
            assert language == "text", f"a {language or 'bare'} block cannot be run: give it a file= name"
            expected += code.splitlines()
    steps += [f"cd {tmp_path}", f"python -c {shlex.quote(chr(10).join(python))}"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(tmp_path / ".site"), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        ["bash", "-c", "\n".join(steps)], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line for line in expected if line not in done.stdout] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("module", [fsframework, fsframework.extend], ids=lambda module: module.__name__)
def test_every_public_name_is_documented(module):
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES if page.name != "changelog.md")
    code = "\n".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    assert set(module.__all__) - set(re.findall(r"\w+", code)) == set()
