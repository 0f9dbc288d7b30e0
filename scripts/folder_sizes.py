"""Fail if a folder of a package holds more Python files than a reader can take in."""

import sys
import tomllib
from collections import Counter
from pathlib import Path

MOST_FILES = 20
# One file for each command.
_EXEMPT = Path("cli/shapecrawl/commands")


def crowded(root: Path) -> dict[Path, int]:
    project = tomllib.loads((root / "pyproject.toml").read_text())
    counts = Counter[Path]()
    for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        counts.update(path.parent.relative_to(root) for path in (root / package).rglob("*.py"))
    return {folder: count for folder, count in counts.items() if count > MOST_FILES and folder != _EXEMPT}


def main() -> None:
    complaints = [
        f"{folder} has {count} Python files, and {MOST_FILES} are allowed. Group them by concern."
        for folder, count in crowded(Path(__file__).parents[1]).items()
    ]
    if complaints:
        sys.exit("\n".join(complaints))


if __name__ == "__main__":
    main()
