"""What a command is: a dataclass whose fields are its arguments and options.

Commands share a group of options by inheriting it. Every command's module is loaded at each start,
so it imports anything heavy inside `run`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import typer

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


def option(flag: str, help: str, **details: Any) -> Any:
    """An option with its variable: `--max-pages` is also SHAPECRAWL_MAX_PAGES."""
    variable = "SHAPECRAWL_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=variable, show_envvar=False, **details)


@dataclass(kw_only=True)
class Command:
    log_level: ClassVar[str] = "warning"

    def fixed_settings(self) -> dict[str, Any]:
        """Settings that the environment has no say in."""
        return {}

    async def run(self, settings: "Settings") -> int:
        """Returns the exit status. Ctrl-C and SIGTERM arrive as a cancellation."""
        raise NotImplementedError

    def farewell(self, settings: "Settings") -> str:
        """What to say when the first of those signals comes."""
        return ""


@dataclass(kw_only=True)
class JsonOption:
    json: Annotated[bool, option("--json", "Print one JSON object a line.")] = False
