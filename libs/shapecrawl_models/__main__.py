"""`python -m shapecrawl_models` downloads and converts the models that the settings name, for use offline."""

import sys

from shapecrawl_models.hub import fetch, prepare
from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.errors import ShapecrawlError


def main() -> None:
    announced: set[str] = set()

    def show(what: str, done: int, total: int) -> None:
        if what not in announced:
            announced.add(what)
            print(f"{what} ({total / 1e6:,.0f} MB)" if total else what, flush=True)

    try:
        settings = load_settings()
        for name in (settings.subject_model, settings.edge_model, settings.embedding_model):
            prepare(settings, [name], show)
            print(f"{name} is ready in {fetch(name)}")
    except ShapecrawlError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
