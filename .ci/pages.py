"""The Markdown pages of a checkout, and the Swift examples in them."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parent.parent

BLOCK: re.Pattern[str] = re.compile(r"^( *)```swift\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
LINK_BEFORE_COPY: re.Pattern[str] = re.compile(r"\]\(([^)]+\.swift)\):\n\n\Z")


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    text: str
    original: Path | None
    """The file of which this is a copy. The sentence before a copy ends with a link to that file, and a colon."""


def pages_in(checkout: Path) -> list[Path]:
    patterns = ["*.md", "docs/**/*.md", "Sources/**/*.docc/**/*.md"]
    return [page for pattern in patterns for page in sorted(checkout.glob(pattern))]


def examples_in(pages: list[Path]) -> Iterator[Example]:
    for page in pages:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            link = LINK_BEFORE_COPY.search(text, 0, block.start())
            line = text.count("\n", 0, block.start(2)) + 1
            yield Example(page, line, textwrap.dedent(block[2]), (page.parent / link[1]).resolve() if link else None)
