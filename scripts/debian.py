"""Unpack Debian packages into the cache without installing them: real sites and drawings for tests.

`python -m scripts.debian PACKAGE...` prints the folder of each.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from scripts.cache import Unavailable, cached, find_program, run_program


def unpacked(package: str) -> Path:
    """The folder that stands for `/` in the package's paths."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", package):
        raise Unavailable(f"{package!r} is not the name of a Debian package")

    def unpack(folder: Path) -> None:
        purpose = f"Unpacking Debian's {package}"
        apt, dpkg = find_program("apt-get", purpose=purpose), find_program("dpkg-deb", purpose=purpose)
        with tempfile.TemporaryDirectory() as downloads:
            run_program(apt, "download", package, cwd=Path(downloads))
            for archive in Path(downloads).glob("*.deb"):
                run_program(dpkg, "--extract", archive, folder)

    return cached(f"debian-{package}", unpack)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.debian", description=__doc__)
    parser.add_argument("packages", nargs="+", metavar="PACKAGE")
    try:
        for package in parser.parse_args().packages:
            print(unpacked(package))
    except Unavailable as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
