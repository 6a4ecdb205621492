"""The explorer's page: `page.html`, with the style, the script and the data put in."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template
from typing import Any

from pydsl.driver import Compilation
from pydsl.explorer.trace import Trace

_FRAME_STYLE = "width: 100%; height: 640px; border: 1px solid #8886; border-radius: 6px"


def page(source: Compilation) -> str:
    trace = Trace(source, listed=True)
    style, script = _asset("page.css"), _asset("highlight.js", "diff.js", "page.js")
    return Template(_asset("page.html")).substitute(
        name=_escaped(trace.name),
        signature=_escaped(trace.signature),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # Without a `<`, nothing in the data can end its element or open a comment.
        data=json.dumps(_data(trace), separators=(",", ":")).replace("<", "\\u003c"),
    )


def framed(document: str, name: str) -> str:
    """A page in a sandboxed iframe, for a notebook."""
    return (
        f'<iframe sandbox="allow-scripts" title="pydsl explorer: {_escaped(name)}" '
        f'style="{_FRAME_STYLE}" srcdoc="{html.escape(document)}"></iframe>'
    )


def _data(trace: Trace) -> dict[str, Any]:
    """The page's JSON. Stages share most lines, so each is an index into tables."""
    excerpts = trace.excerpts()
    places = [(excerpt.file, line.number) for excerpt in excerpts for line in excerpt.lines]
    rows = {place: row for row, place in enumerate(places)}
    texts: dict[str, int] = {}
    origins: dict[tuple[int, ...], int] = {}
    stages = []
    for listing in trace.listings():
        stage: dict[str, Any] = {**listing._asdict(), "lines": [], "origins": []}
        for text, sources in listing.lines:
            origin = tuple(dict.fromkeys(rows[place] for place in sources if place in rows))
            stage["lines"].append(texts.setdefault(text, len(texts)))
            stage["origins"].append(origins.setdefault(origin, len(origins)))
        stages.append(stage)
    functions = [
        {
            "name": excerpt.name,
            "file": excerpt.file,
            "lines": [
                {**vars(line), "entries": [entry._asdict() for entry in line.entries]}
                for line in excerpt.lines
            ],
        }
        for excerpt in excerpts
    ]
    return {"functions": functions, "stages": stages, "texts": [*texts], "origins": [*origins]}


def _asset(*names: str) -> str:
    folder = resources.files(__package__)
    return "\n".join(folder.joinpath(name).read_text(encoding="utf-8") for name in names)


def _escaped(text: str) -> str:
    return html.escape(text).encode("ascii", "xmlcharrefreplace").decode()


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
