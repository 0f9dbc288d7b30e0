import ast
import importlib
import sys
from pathlib import Path


def benchmarks() -> dict[str, tuple[str, str]]:
    """Each name's subject and summary. A benchmark is a module with a `main`, found without importing it."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("*/[!_]*.py")):
        module = ast.parse(path.read_text())
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in module.body):
            summary = (ast.get_docstring(module) or "").partition("\n")[0]
            found[path.stem.replace("_", "-")] = path.parent.name, summary
    return found


if __name__ == "__main__":
    known = benchmarks()
    if len(sys.argv) < 2 or sys.argv[1] not in known:
        lines = [f"  {name:<12} {summary}" for name, (_, summary) in known.items()]
        sys.exit("\n".join(["Usage: python -m benchmarks NAME [OPTIONS]", "", *lines]))
    name = sys.argv.pop(1)
    subject, _ = known[name]
    importlib.import_module(f"benchmarks.{subject}.{name.replace('-', '_')}").main()
