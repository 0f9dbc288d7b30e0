"""Write the files that are generated from the code. A test fails when one is out of date."""

from pathlib import Path

from scripts.chart_schema import chart_schema
from scripts.dashboards import dashboards
from scripts.metrics_page import metrics_page
from shapecrawl_runtime.settings import ENV_PREFIX, Settings
from shapecrawl_schemas.docstrings import field_docstrings

ROOT = Path(__file__).parent.parent


def _as_typed(default: object) -> str:
    if isinstance(default, list):
        return ",".join(default)
    if isinstance(default, bool):
        return str(default).lower()
    return "" if default is None else str(default)


def settings_page() -> str:
    lines = [
        "# Settings",
        "",
        "Each process reads these variables at its start, and refuses a value that makes no sense.",
        "The options of [the command](command.md) have variables too.",
        "`python -m scripts.reference` writes this page.",
        "",
        "| variable | default | meaning |",
        "|---|---|---|",
    ]
    for name, field in Settings.model_fields.items():
        typed = _as_typed(field.default)
        shown = f"`{typed}`" if typed else ""
        meaning = " ".join(field_docstrings(Settings).get(name, "").split())
        lines.append(f"| `{ENV_PREFIX}{name.upper()}` | {shown} | {meaning} |")
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    return {
        ROOT / "docs" / "reference" / "settings.md": settings_page(),
        ROOT / "docs" / "reference" / "metrics.md": metrics_page(),
        ROOT / "deploy" / "helm" / "shapecrawl" / "values.schema.json": chart_schema(),
        **{ROOT / "deploy" / "grafana" / name: text for name, text in dashboards().items()},
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
