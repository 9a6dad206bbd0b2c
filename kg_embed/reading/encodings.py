"""The encoding of some text, where chardet is sure enough of it. benchmarks/code_pages.py measures the outcome."""

import re

from kg_embed.errors import KgqaError

_ASCII = bytes(range(128))
_WESTERN = "windows-1252"  # Excel's in the West, and by far the commonest after UTF-8.
# Another reading is a rival if it has this share of the best one's confidence. chardet underrates East Asian names.
_RIVAL, _RIVAL_OF_WESTERN, _MULTIBYTE_RIVAL = 0.8, 0.99, 0.33
_TELLING_BYTES = 3  # With fewer different ones beyond ASCII, no lead rules out the Western reading.


def detect_encoding(name: str, sample: bytes) -> str:
    """The file called `name` is refused if another encoding, which gives other words, is nearly as likely."""
    import chardet  # Here, since a question that reads no file need not wait for it.

    cells, context = _excerpt(sample)
    guesses = chardet.detect_all(cells + context, ignore_threshold=True)
    ranked = {str(guess["encoding"]).lower(): guess["confidence"] for guess in guesses}
    beyond_ascii, of_utf8 = (data.translate(None, _ASCII) for data in (cells, cells.decode(errors="ignore").encode()))
    if len(of_utf8) > len(beyond_ascii) / 2 and "utf-8-sig" not in ranked:
        return "utf-8"  # Most of it is, so a line that is not will be named.
    if len(ranked) == 1:
        return "utf-8" if (only := next(iter(ranked))) in ("none", "ascii") else only
    readings = _likely_readings(sample, cells, ranked)
    if len(readings) == 1:
        return readings.popitem()[1]
    words = zip(*(re.findall(r"[^\t\r\n ,;]+", text) for text in readings), strict=False)
    differing = max(words, key=lambda spellings: len(set(spellings)), default=())
    shown = [f"--encoding {how} reads {word[:60]!r}" for how, word in zip(readings.values(), differing, strict=True)]
    raise KgqaError(f"{name}: its encoding is unclear. Save it as UTF-8, or give the right one: {'; '.join(shown)}.")


def _likely_readings(sample: bytes, cells: bytes, ranked: dict[str, float]) -> dict[str, str]:
    """The best text and a few of its rivals, each with the likeliest encoding that gives it."""
    western, best, share = sample.decode(_WESTERN, "replace"), 0.0, _RIVAL
    readings: dict[str, str] = {}
    for encoding, confidence in ranked.items():
        is_multibyte = len(cells.decode(encoding, "replace")) < len(cells)
        if len(readings) < 4 and confidence >= best * (_MULTIBYTE_RIVAL if is_multibyte else share):
            if re.search("[\x80-\x9f]", text := sample.decode(encoding, "replace")):
                continue  # No one types these control characters.
            if not readings:
                best, share = confidence, _RIVAL_OF_WESTERN if text == western else _RIVAL
            readings.setdefault(text, _WESTERN if text == western else encoding)
    is_unsettled = len(readings) != 1 or len(set(cells) - set(_ASCII)) < _TELLING_BYTES
    return {western: _WESTERN} | readings if is_unsettled and "\ufffd" not in western else readings


def _excerpt(sample: bytes) -> tuple[bytes, bytes]:
    """The cells that are not ASCII, and the first lines. More of what all encodings share would drown those cells."""
    if sample.isascii() or b"\0" in sample:  # UTF-16 cannot be cut at single bytes.
        return b"", sample
    lines = sample.splitlines()
    cells = re.split(rb"[\t,;]", b",".join([line for line in lines if not line.isascii()][:1000]))
    return b"".join(cell + b" " for cell in cells if not cell.isascii()), b"\n".join([*lines[:20], b""])
