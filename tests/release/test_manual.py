"""The code and the commands of a release's manual, and its examples, run on the current tree."""

import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

from releases import STORED


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def pages(release):
    return [release.root / "README.md", *sorted(release.root.glob("docs/*.md"))]


def run_scripts(tree, scripts):
    assert scripts
    with ThreadPoolExecutor(2) as pool:
        return [done.stdout for done in pool.map(tree.python, scripts)]


def test_each_pages_code_runs_as_one_script(release, current):
    scripts = []
    for page in pages(release):
        if code := blocks(page, "python"):
            scripts.append(current.folder / f"page_{page.stem}.py")
            scripts[-1].write_text("\n".join(code), encoding="utf-8")
    run_scripts(current, scripts)


def test_the_examples_run(release, current):
    assert all(run_scripts(current, sorted(release.root.glob("examples/*.py"))))


def test_the_commands_run(release, current):
    shutil.copytree(release.root / "examples/export", current.folder, dirs_exist_ok=True)
    shutil.copy(STORED / "libm.frontend.mlir", current.folder / "kernel.mlir")
    text = "".join(block for page in pages(release) for block in blocks(page, "sh"))
    emit = "pydsl emit model.py:softmax --args 'f32[?,?]' --stage"
    stages = [f"{emit} {stage}" for stage in ("ast", "frontend", "llvm-ir")]
    printed = current.ask("run_commands.py", *stages, *re.findall("^pydsl .*", text, re.MULTILINE))
    (softmax,) = (output for line, output in printed.items() if line.startswith("pydsl run"))
    assert re.findall(r"0\.\d{4}", softmax) == ["0.2689", "0.7310"] * 2

    (link,) = re.findall("^gcc .*", text, re.MULTILINE)
    current.run(*shlex.split(link))
    assert current.run("./main").stdout.startswith(current.python("model.py").stdout)
