"""Run each page's `python` and `sh` examples in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(python|sh|c)\n(.*?)^```", page.read_text())


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    script = ["import subprocess"]
    for language, code in examples(page):
        if language == "python":
            script.append(code)
        elif language == "sh":
            script.append(f"subprocess.run(['bash', '-ec', {code!r}], check=True)")
        elif named := re.match(r"/\* (\S+\.c) \*/", code):
            (tmp_path / named[1]).write_text(code)
    (tmp_path / "examples.py").write_text("\n".join(script))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [sys.executable, "examples.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
