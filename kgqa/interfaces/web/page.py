"""The page, as one self-contained HTML text. Its parts are in `views`."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template

from kgqa.results import Result

_VIEWS = Path(__file__).with_name("views")
_FIRST, _LAST = "dom.js", "main.js"  # The scripts share one scope. Those between these two only define things.


def render_page(results: list[Result] | None = None) -> str:
    """The server's page or, given results, a page that shows them and needs no server."""
    between = sorted({path.name for path in _VIEWS.glob("*.js")} - {_FIRST, _LAST})
    style, script = _read("page.css"), "\n".join(['"use strict";', *map(_read, [_FIRST, *between, _LAST])])
    style_hash, script_hash = (base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in (style, script))
    data = json.dumps(results and [result.to_dict() for result in results]).replace("<", "\\u003c")
    return Template(_read("page.html")).substitute(
        style=style, script=script, style_hash=style_hash, script_hash=script_hash, results=data
    )


def _read(name: str) -> str:
    return (_VIEWS / name).read_text(encoding="utf-8")
