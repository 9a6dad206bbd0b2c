"""The encoding of some text, where chardet is sure enough of it. benchmarks/code_pages.py measures the outcome."""

import codecs
import re

from kg_embed.errors import KgqaError

_ASCII = bytes(range(128))
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
_WESTERN = "windows-1252"  # Excel's in the West, and by far the commonest after UTF-8.
_RIVAL = 0.8  # Another reading is a rival if chardet gives it this share of the best one's confidence.
_RIVAL_OF_WESTERN = 0.99  # The share that it needs if the best reading is the Western one, which is seldom wrong then.
_MULTIBYTE_RIVAL = 0.33  # The share that an East Asian encoding needs, since chardet underrates those in names.
_TELLING_BYTES = 3  # With fewer distinct bytes beyond ASCII, the Western reading is a rival however chardet ranks it.
# Nobody types these control characters, or a Latin word with a superscript, a symbol or another script inside it.
_GARBLED = re.compile("[\x80-\x9f]|[A-Za-z][¹²³ⁿ\u0370-\u06ff\u0e00-\u0e7f\u2200-\u25ff]+[a-z]")


def evident_encoding(sample: bytes) -> str | None:
    """That of a byte-order mark, or UTF-8 if the sample goes beyond ASCII and is valid. Neither is chance."""
    if marked := next((encoding for mark, encoding in _MARKS.items() if sample.startswith(mark)), None):
        return marked
    try:
        return None if codecs.getincrementaldecoder("utf-8")().decode(sample).isascii() else "utf-8"
    except UnicodeDecodeError:
        return None


def detect_encoding(name: str, sample: bytes) -> str:
    """The file called `name` is refused if another encoding, which gives other words, is nearly as likely."""
    if sample.isascii() and b"\0" not in sample and b"\x1b$" not in sample:  # Those mark UTF-16 and ISO 2022.
        return "utf-8"
    import chardet  # Here, since a question that reads no file need not wait for it.

    cells, context = _excerpt(sample)
    guesses = chardet.detect_all(cells + context, ignore_threshold=True)
    ranked = {str(guess["encoding"]).lower(): guess["confidence"] for guess in guesses}
    beyond_ascii, of_utf8 = (data.translate(None, _ASCII) for data in (cells, cells.decode(errors="ignore").encode()))
    if len(of_utf8) > len(beyond_ascii) / 2:
        return "utf-8"  # Most of it is, so a line that is not will be named.
    if len(ranked) == 1:
        return "utf-8" if (only := next(iter(ranked))) in ("none", "ascii") else only
    readings = _likely_readings(sample, cells, ranked)
    if len(readings) == 1:
        return readings.popitem()[1]
    choices = zip(readings.values(), _telling_words(list(readings)), strict=True)
    shown = "; ".join(f"--encoding {encoding} reads {words!r}" for encoding, words in choices) or "--encoding NAME"
    raise KgqaError(f"{name}: its encoding is unclear. Save it as UTF-8, or give the right one: {shown}.")


def _telling_words(texts: list[str]) -> list[str]:
    """The same few words of each text, which are enough to tell all the texts apart."""
    words = zip(*(re.findall(r"[^\t\r\n ,;]+", text) for text in texts), strict=False)
    shown = [""] * len(texts)
    for spellings in sorted(dict.fromkeys(words), key=lambda spellings: -len(set(spellings))):
        longer = [f"{before} {word[:60]}".strip() for before, word in zip(shown, spellings, strict=True)]
        shown = longer if len(set(longer)) > len(set(shown)) else shown
    return shown


def _likely_readings(sample: bytes, cells: bytes, ranked: dict[str, float]) -> dict[str, str]:
    """The best text and a few of its rivals, each with the likeliest encoding that gives it."""
    western, best, share = sample.decode(_WESTERN, "replace"), 0.0, _RIVAL
    readings: dict[str, str] = {}
    for encoding, confidence in ranked.items():
        is_multibyte = len(cells.decode(encoding, "replace")) < len(cells)
        if len(readings) < 4 and confidence >= best * (_MULTIBYTE_RIVAL if is_multibyte else share):
            if _GARBLED.search(text := sample.decode(encoding, "replace")):
                continue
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
