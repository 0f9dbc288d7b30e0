"""The table of commands."""

import importlib
import inspect
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command
from shapecrawl.base.help import CONTEXT_SETTINGS, HelpCommand, HelpGroup
from shapecrawl.commands import crawls, dead_letters, host, token, watch
from shapecrawl.commands.add import Add
from shapecrawl.commands.audit import Audit
from shapecrawl.commands.bandwidth import Bandwidth
from shapecrawl.commands.crawl import Crawl
from shapecrawl.commands.demo import Demo
from shapecrawl.commands.doctor import Doctor
from shapecrawl.commands.export import Export
from shapecrawl.commands.import_list import Import
from shapecrawl.commands.move_originals import MoveOriginals
from shapecrawl.commands.outline import Outline
from shapecrawl.commands.pause import Pause, Resume
from shapecrawl.commands.rank import Rank
from shapecrawl.commands.remove import Remove
from shapecrawl.commands.reprocess import Reprocess
from shapecrawl.commands.run import Run
from shapecrawl.commands.search import Search
from shapecrawl.commands.serve import Serve
from shapecrawl.commands.setup import Setup
from shapecrawl.commands.status import Status
from shapecrawl.commands.topics import Topics
from shapecrawl.commands.why import Why

COMMANDS: tuple[type[Command], ...] = (
    Demo,
    Serve,
    Crawl,
    Import,
    Add,
    Remove,
    Reprocess,
    Outline,
    Search,
    Export,
    Status,
    Why,
    Rank,
    Pause,
    Resume,
    Bandwidth,
    Audit,
    Run,
    Setup,
    MoveOriginals,
    Topics,
    Doctor,
)
GROUPS: dict[str, tuple[str, tuple[type[Command], ...]]] = {
    "watch": (
        "Be told of new images that match a search.",
        (watch.Add, watch.List, watch.Remove, watch.Matches),
    ),
    "host": (
        "List, block, slow, speed up or purge hosts.",
        (host.List, host.Block, host.Unblock, host.Slow, host.Parallel, host.Purge),
    ),
    "crawls": (
        "List, change, stop or delete crawls.",
        (crawls.List, crawls.Change, crawls.Stop, crawls.Delete),
    ),
    "token": (
        "Make, list or revoke named tokens for the API and the pages.",
        (token.Add, token.List, token.Revoke),
    ),
    "dead-letters": (
        "List, show or replay records that could not be handled.",
        (dead_letters.List, dead_letters.Show, dead_letters.Replay),
    ),
}


def build_app() -> typer.Typer:
    app = _group(COMMANDS, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name, (help, commands) in GROUPS.items():
        app.add_typer(_group(commands, help=help), name=name)
    return app


def option_variables() -> set[str]:
    grouped = [command for _, commands in GROUPS.values() for command in commands]
    return {
        declaration.envvar
        for command in (*COMMANDS, *grouped)
        for hint in get_type_hints(command, include_extras=True).values()
        for declaration in getattr(hint, "__metadata__", ())
        if declaration.envvar
    }


def _group(commands: tuple[type[Command], ...], **details: Any) -> typer.Typer:
    group = typer.Typer(
        cls=HelpGroup,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings=CONTEXT_SETTINGS,
        **details,
    )
    for command in commands:
        name = re.sub("(?<=.)(?=[A-Z])", "-", command.__name__).lower()
        register = group.command(name, cls=HelpCommand, help=inspect.getdoc(command))
        register(_as_function(command))
    return group


def _as_function(command: type[Command]) -> Callable[..., None]:
    """Typer reads a function's signature, so this one takes the dataclass's."""

    def invoke(**options: Any) -> None:
        _import_plain_structlog()
        from shapecrawl.runner import execute

        raise typer.Exit(execute(command(**options), option_variables()))

    invoke.__signature__ = inspect.signature(command)  # type: ignore[attr-defined]
    invoke.__annotations__ = get_type_hints(command.__init__, include_extras=True)
    return invoke


def _import_plain_structlog() -> None:
    """It would spend a tenth of a command's start on loading rich, for tracebacks that we write ourselves."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("structlog")
        finally:
            del sys.modules["rich"]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        terminal.show(f"shapecrawl {version('shapecrawl')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Crawl the web politely, trace the outlines in its images, and find them by shape.

    Start with `shapecrawl demo`.

    Data goes to ./shapecrawl-data, or to SHAPECRAWL_DATA.
    Set SHAPECRAWL_KAFKA and SHAPECRAWL_MONGO to use a cluster instead.

    Each option has a variable: --max-pages is SHAPECRAWL_MAX_PAGES.
    """
