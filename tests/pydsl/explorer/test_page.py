"""The explorer's page, as a file and in a browser."""

import io
import json
import re
import runpy

import numpy as np
import pytest

from pydsl import compile
from pydsl.cli import main
from support.browser import emulate, start_chromium
from support.commands import pydsl_command

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

ODD_COMMENT = (
    """# </script><script>document.title = "lost"</script> <!-- &amp; 'é' $data \u2028 🐍"""
)
ODD_SOURCE = f"""
def größe(x, y):
    {ODD_COMMENT}
    assert x > 0, "</script><img src=x> `${{name}}` \\ud800"
    return x
"""


def square(v):
    return v * v


@compile
def add_squares(x, y):
    for i in range(len(x)):
        y[i] += square(x[i])
    return len(x)


@pytest.fixture(scope="module")
def version():
    return add_squares.specialize(np.ones(4), np.ones(4))


@pytest.fixture(scope="module")
def document(version):
    return version.html()


@pytest.fixture(scope="module")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


class Page:
    def __init__(self, driver, path):
        self.driver, self.path = driver, path

    def open(self, document, **device):
        self.path.write_text(document, encoding="utf-8")
        emulate(self.driver, **device)
        self.driver.get(self.path.as_uri())
        return self

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def texts(self, selector):
        """Of the visible elements, less any line number."""
        return self.run(
            """return [...document.querySelectorAll(arguments[0])]
                 .filter((found) => found.checkVisibility())
                 .map((found) => found.textContent.replace(/^\\d+/, "").trim())""",
            selector,
        )

    def text(self, selector):
        return " ".join(self.texts(selector))

    def click(self, holder, text):
        path = f"//*[@id='{holder}']//*[@role='option' or @role='tab'][contains(., '{text}')]"
        self.driver.find_element("xpath", path).click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        return self.driver.switch_to.active_element


@pytest.fixture
def blank(chromium, tmp_path):
    yield Page(chromium, tmp_path / "page.html")
    # Errors of the script, refusals by the security policy and failed loads all end up here.
    assert chromium.get_log("browser") == []


@pytest.fixture
def page(blank, document):
    return blank.open(document)


def stages_in(document):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', document)[1])
    return {stage["name"]: [data["texts"][n] for n in stage["lines"]] for stage in data["stages"]}


def test_it_shows_the_real_stages_and_instructions(version, document):
    shown = stages_in(document)
    assert list(shown) == [*version.stages, "translated", "llvm-ir", "assembly"]
    for name, text in version.stages.items():
        assert shown[name] == text.splitlines()

    def instructions(lines):
        return [line.split() for line in lines if re.match(r"\s+[a-z]", line)]

    assert instructions(shown["assembly"]) == instructions(version.assembly().splitlines())
    assert not any("!dbg" in line or "!DI" in line for line in shown["llvm-ir"])


def test_it_refers_to_nothing_outside(document):
    assert "default-src 'none'" in document
    assert not re.search(r"unsafe-|https?:|\b(src|href)=|url\(|@import", document)


@pytest.mark.parametrize(
    ("stage", "product"),
    [("ast", "Mult"), ("frontend", "arith.mulf"), ("llvm-ir", "fmul"), ("assembly", "mul")],
)
def test_a_line_lights_what_came_from_it(page, stage, product):
    page.click("stages", stage)
    page.click("source", "def add_squares")
    assert product not in page.text("#listing .lit")
    page.click("source", "y[i] +=" if stage == "ast" else "return v * v")
    assert ("AugAssign" if stage == "ast" else product) in page.text("#listing .lit")


def test_an_instruction_lights_its_line_and_the_call(page):
    page.click("stages", "llvm-ir")
    page.click("listing", "fmul")
    assert page.texts("#source .lit") == ["y[i] += square(x[i])", "return v * v"]
    assert page.text("#notes-title").endswith("of square")


def test_a_line_shows_its_notes(page):
    page.click("source", "y[i] +=")
    assert "x[i]: no bounds check needed" in page.texts("#notes dd")


def test_a_diff_has_only_the_real_changes(page, document):
    page.click("stages", "hoist-checks")
    page.press("d")
    assert any("check_index" in line for line in page.texts("#listing .removed"))
    assert not any("func.func" in line for line in page.texts("#listing .added"))
    kept = [line.strip() for line in stages_in(document)["hoist-checks"]]
    assert page.texts("#listing .row:not(.removed)") == kept
    page.click("stages", "assembly")
    assert page.texts("#listing .added") == []


def test_a_diff_of_long_texts_loses_no_line(page):
    sides = page.run(
        """const text = (step) => Array.from({length: 7000}, (_, n) => `line ${n * step % 9001}`);
        const pairs = diff(text(2).slice(1), text(3));
        return [0, 1].map((side) => pairs.map((pair) => pair[side]).filter((n) => n !== null))"""
    )
    assert sides == [list(range(6999)), list(range(7000))]


def test_everything_works_by_keyboard(page):
    page.press(Keys.TAB * 3)
    assert page.focused().text == "frontend"
    page.press(Keys.RIGHT)
    assert page.focused().text == page.text("#stage-title") == "checks"
    page.press(Keys.TAB, Keys.DOWN * 4)
    assert page.texts("#source [aria-selected]") == ["y[i] += square(x[i])"]
    page.press("[", "o")
    assert page.text("#stage-title") == "frontend"
    assert 0 < len(page.texts("#listing .lit")) == len(page.texts("#listing .row"))
    page.press("o", Keys.TAB * 6)
    assert page.focused().accessible_name == "Stage frontend"
    page.press(Keys.HOME, Keys.DOWN)
    assert page.texts("#source .lit") == ["def add_squares(x, y):"]
    before = page.focused().get_attribute("aria-activedescendant")
    page.press("n")
    assert page.focused().get_attribute("aria-activedescendant") != before
    page.press("?")
    assert page.texts("dialog h2") == ["Keys"]
    page.press(Keys.ESCAPE)
    assert page.texts("dialog h2") == []
    page.press(Keys.ESCAPE)
    assert page.texts(".lit") == []


def test_a_screen_reader_has_a_name_for_every_control(page):
    nodes = page.driver.execute_cdp_cmd("Accessibility.getFullAXTree", {})["nodes"]
    roles = {"button", "tab", "tablist", "tabpanel", "listbox", "option", "group", "region"}
    named = [(n["role"]["value"], n["name"]["value"]) for n in nodes if not n["ignored"]]
    assert roles <= {role for role, _ in named}
    assert all(name for role, name in named if role in roles)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_system_theme_until_told_otherwise(blank, document, scheme):
    def is_dark():
        colour = blank.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    blank.open(document, scheme=scheme)
    assert is_dark() == (scheme == "dark")
    blank.press("t")
    assert is_dark() != (scheme == "dark")


def test_it_fits_a_narrow_screen(blank, document):
    page = blank.open(document, width=320, height=640)
    page.click("stages", "llvm-ir")
    page.click("source", "y[i] +=")
    assert page.run("const e = document.documentElement; return e.scrollWidth <= e.clientWidth")
    assert page.texts("#listing .lit")


def test_odd_text_is_shown_as_it_is(blank, tmp_path):
    path = tmp_path / "<b>'é\" &lt; $x.py"
    path.write_text(ODD_SOURCE, encoding="utf-8")
    function = runpy.run_path(str(path))["größe"]
    function.__qualname__ = '</title><i>"größe"'
    page = blank.open(compile(function).specialize(1, "</h1><u>").html())
    assert page.driver.title == '</title><i>"größe" - pydsl explorer'
    assert page.text(".signature") == "(int, '</h1><u>') -> int"
    assert page.text(".file") == path.name
    assert ODD_COMMENT in page.texts("#source .row")
    page.click("source", "assert")
    assert "</script><img src=x>" in page.text("#notes dd")
    assert page.run("return document.querySelectorAll('b, i, u, img').length") == 0


def test_several_in_a_notebook_keep_apart(blank, version):
    frame = version._repr_html_()
    page = blank.open(f"<!doctype html><style>div {{ display: none }}</style>{frame}{frame}")
    for number, lit in enumerate([["return v * v"], []]):
        page.driver.switch_to.frame(number)
        if lit:
            page.click("source", lit[0])
        assert page.texts("#source .lit") == lit
        assert page.texts("#listing .row")
        assert page.run("return origin") == "null"
        page.driver.switch_to.default_content()


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text("def half(x):\n    return x / 2\n")
    command = "explore", "model.py:half", "--args", "f32"
    assert pydsl_command(*command) == (0, "wrote half.html\n", "")
    written = (tmp_path / "half.html").read_text(encoding="ascii")
    assert any("arith." in line for line in stages_in(written)["frontend"])
    assert pydsl_command(*command, "-o", "-") == (0, written, "")
    assert pydsl_command(*command, "--explain")[1].startswith("half(float32) -> float32\n")
    status, _, errors = pydsl_command(*command, "-o", "nowhere/page.html")
    assert status == 1
    assert "cannot open 'nowhere/page.html'" in errors


def test_a_terminal_that_knows_only_ascii(tmp_path, monkeypatch):
    (tmp_path / "same.py").write_text("def same(é):\n    return é\n", encoding="utf-8")
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", terminal)
    assert main(["explore", f"{tmp_path}/same.py:same", "--args", "int", "--explain"]) == 0
    assert rb"\xe9: int" in terminal.buffer.getvalue()
