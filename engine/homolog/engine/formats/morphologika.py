"""Morphologika's text files: many specimens, in sections such as [names] and [rawpoints]."""

import re
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import parse_points
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import Landmarks

SECTION = re.compile(r"\[([A-Za-z ]+)\](.*)")


def read(path: Path, name: str) -> list[Landmarks]:
    sections: dict[str, dict[int, str]] = {}
    lines: dict[int, str] = {}
    with open_text(path) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if heading := SECTION.match(line):
                lines, line = sections.setdefault(heading[1].strip().lower(), {}), heading[2].strip()
            if line:
                lines[number] = line
    count, size, dimensions = (_count(sections, title) for title in ("individuals", "landmarks", "dimensions"))
    words = [(number, word) for number, line in _content(sections, "rawpoints").items() for word in line.split()]
    if len(words) != count * size * dimensions:
        raise InputError(
            f"is truncated or damaged: {count:,} individuals with {size:,} landmarks need "
            f"{count * size * dimensions:,} numbers under [rawpoints], and it has {len(words):,}"
        )
    names = list(_content(sections, "names").values())
    if names and len(names) != count:
        raise InputError(f"has {len(names):,} lines under [names] for {count:,} individuals")
    titles = [line.lstrip("'# ") for line in sections.get("rawpoints", {}).values() if line.startswith("'")]
    names = names or (titles if len(titles) == count else [""] * count)
    points = parse_points(words, dimensions).reshape(count, size, 3)
    return [Landmarks.from_rows(None, own, None, title) for own, title in zip(points, names, strict=True)]


def _content(sections: dict[str, dict[int, str]], title: str) -> dict[int, str]:
    """An apostrophe begins a comment."""
    return {number: line for number, line in sections.get(title, {}).items() if not line.startswith("'")}


def _count(sections: dict[str, dict[int, str]], title: str) -> int:
    words = " ".join(_content(sections, title).values()).split()
    if not words or not words[0].isdecimal() or not int(words[0]):
        raise InputError(f"is a Morphologika file without a number under [{title}]")
    return int(words[0])
