"""The page, as one self-contained HTML text."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template

from kgqa.results import Result


def render_page(results: list[Result] | None = None) -> str:
    """The server's page or, given results, a page that shows them and needs no server."""
    html, style, script = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8") for suffix in (".html", ".css", ".js")
    )
    style_hash, script_hash = (base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in (style, script))
    data = json.dumps(results and [result.to_dict() for result in results]).replace("<", "\\u003c")
    return Template(html).substitute(
        style=style, script=script, style_hash=style_hash, script_hash=script_hash, results=data
    )
