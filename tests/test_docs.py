"""The manual's code runs, its links lead somewhere, and it lists every public name."""

import re
import runpy
import subprocess
import sys

import pytest

import pydsl
from support import ROOT

PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize(
    "page",
    sorted(path for path, text in PAGES.items() if "```python" in text),
    ids=lambda p: p.stem,
)
def test_a_pages_code_runs_as_one_script(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), "utf-8"
    )
    command = [sys.executable, script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
            ]
            assert not anchor or anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_every_public_name_is_listed():
    for name in pydsl.__all__:
        assert f"`{name}`" in PAGES[ROOT / "docs/api.md"]
        assert getattr(pydsl, name) is not None


def test_the_tour_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_tour.py"))
    assert PAGES[generator["PAGE"]] == generator["page"](), "run `python docs/generate_tour.py`"
