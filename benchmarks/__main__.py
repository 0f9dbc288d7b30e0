import ast
import importlib
import sys
from pathlib import Path


def summaries() -> dict[str, str]:
    """The modules that have a `main`, read without importing them."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("[!_]*.py")):
        module = ast.parse(path.read_text())
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in module.body):
            found[path.stem.replace("_", "-")] = (ast.get_docstring(module) or "").partition("\n")[0]
    return found


if __name__ == "__main__":
    known = summaries()
    if len(sys.argv) < 2 or sys.argv[1] not in known:
        listing = "\n".join(f"  {name:<12} {summary}" for name, summary in known.items())
        sys.exit(f"Usage: python -m benchmarks NAME [OPTIONS]\n\n{listing}")
    importlib.import_module(f"benchmarks.{sys.argv.pop(1).replace('-', '_')}").main()
