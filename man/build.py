"""Refresh the generated blocks in the manual's Markdown, and render it to roff.

python man/build.py [SOURCE...]
"""

import sys
from pathlib import Path

import blocks
import roff

from idemrun import __version__

DATE = "2026-12-29"  # of the release; the clock's would make every build differ


def build(source: Path) -> None:
    markdown = blocks.refresh(source.read_text(encoding="utf-8"))
    page = roff.render(markdown, source.name, DATE, f"idemrun {__version__}")
    for path, text in ((source, markdown), (source.with_suffix(""), page)):
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"wrote {path}")


if __name__ == "__main__":
    for source in map(Path, sys.argv[1:] or sorted(Path(__file__).parent.glob("*.[1-9].md"))):
        try:
            build(source)
        except ValueError as error:
            sys.exit(f"{source}: {error}")
