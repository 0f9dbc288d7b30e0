"""Other people's programs, each installed from PyPI into an environment of its own."""

import os
import sys
from pathlib import Path

from scripts.cache import cached, run_program

# Scrapy's ImagesPipeline needs Pillow.
REQUIREMENTS = {"scrapy": ("scrapy==2.19.0", "pillow"), "img2dataset": ("img2dataset==1.47.0",)}
FOLDER = Path(__file__).parent


def installed(name: str) -> Path:
    """Its command."""

    def install(folder: Path) -> None:
        run_program(sys.executable, "-m", "venv", folder)
        run_program(folder / "bin" / "pip", "install", "--quiet", *REQUIREMENTS[name])

    return cached("-".join(REQUIREMENTS[name]).replace("==", "-"), install) / "bin" / name


def environment() -> dict[str, str]:
    others = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    # Or one of img2dataset's libraries asks the internet for a newer version of itself.
    return others | {"NO_ALBUMENTATIONS_UPDATE": "1", "OMP_NUM_THREADS": "1", "WANDB_MODE": "disabled"}
