"""Fill in the listings of tour.md: `python docs/generate_tour.py`.

A listing follows a comment that names a stage, and the texts in its first and last lines.
"""

import re
import textwrap
from pathlib import Path

import pydsl
from pydsl.backend.target import CpuTarget
from pydsl.driver import Compilation, lower
from pydsl.language.types import DTYPES, INT, ArrayType
from pydsl.pipeline import FRONTEND, Pipeline

PAGE = Path(__file__).with_name("tour.md")
TARGET = CpuTarget("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma")
LISTING = re.compile(r"(<!-- (\S+): (.+?) \.\.\. (.+?) -->\n```\w+\n).*?(?=```)", re.DOTALL)


def stage_texts(source: str) -> dict[str, str]:
    kernel = pydsl.from_source(source)
    types = (ArrayType(DTYPES["f64"], (None,)), INT)
    compilation = Compilation(kernel.py_func, types, kernel._settings)
    texts = {FRONTEND: str(compilation.module()), "mlir": str(compilation.tidied())}
    unit = lower(
        compilation.module,
        Pipeline(threaded=False, target=TARGET),
        observer=lambda stage, module: texts.update({stage.name: str(module)}),
    )
    return texts | {"llvm-ir": unit.text}


def excerpt(text: str, first: str, last: str) -> str:
    start = text.rfind("\n", 0, text.index(first)) + 1
    stop = text.index("\n", text.index(last, start)) + 1
    return re.sub(r"llvm.loop_annotation = \S+ .*>>", "...", textwrap.dedent(text[start:stop]))


def page() -> str:
    text = PAGE.read_text(encoding="utf-8")
    texts = stage_texts(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0])
    return LISTING.sub(lambda found: found[1] + excerpt(texts[found[2]], found[3], found[4]), text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
