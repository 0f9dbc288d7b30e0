"""The commands under `shapecrawl dead-letters`."""

import base64
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.commands.request_base import RequestCommand
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_control.dead_letters import Letter, Verdict
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_store.interface import Store

_URL_CHARACTERS = 100
_VALUE_BYTES = 2000


@dataclass(kw_only=True)
class _Filters(JsonOption):
    # SHAPECRAWL_TOPIC is the subject of a crawl.
    topic: Annotated[
        str | None,
        typer.Option(
            "--topic",
            help="Only records from this topic, such as pages.raw.",
            metavar="TOPIC",
            envvar="SHAPECRAWL_DEAD_LETTER_TOPIC",
            show_envvar=False,
        ),
    ] = None
    reason: Annotated[
        str | None, option("--reason", "Only those with this reason, such as worker_lost.", metavar="REASON")
    ] = None

    def note_none(self) -> None:
        terminal.note(
            "No dead letter matches." if self.topic or self.reason else "There are no dead letters."
        )


@dataclass(kw_only=True)
class List(Command, _Filters):
    """List the records that a service could not handle, oldest first."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.dead_letters import read_letters

        rows = []
        async for letter in read_letters(settings, (), self.topic, self.reason):
            if self.json:
                terminal.show_json(letter.document())
                continue
            event, url = letter.event, letter.subject
            url = url if len(url) <= _URL_CHARACTERS else url[: _URL_CHARACTERS - 3] + "..."
            rows.append((letter.id, _moment(event.at), event.topic, event.service, event.reason, url))
        if rows:
            terminal.show_table([("id", "time (UTC)", "topic", "service", "reason", "URL"), *rows])
        elif not self.json:
            self.note_none()
        return 0


@dataclass(kw_only=True)
class Show(Command, JsonOption):
    """Show why a record could not be handled, and what it held."""

    id: Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")]
    raw: Annotated[bool, option("--raw", "Write only the record's value, byte for byte.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.dead_letters import read_letters

        if self.raw and self.json:
            raise ShapecrawlError("Give --raw or --json, not both. The JSON has the value in value_base64.")
        if self.raw and sys.stdout.isatty():
            raise ShapecrawlError("--raw does not write to a terminal. Redirect it, as in `--raw > FILE`.")
        (letter,) = [letter async for letter in read_letters(settings, [self.id])]
        document, headers, value = letter.document(), letter.event.headers, letter.value
        if self.raw:
            sys.stdout.buffer.write(value)
            sys.stdout.buffer.flush()
        elif self.json:
            terminal.show_json(
                document | {"headers": headers, "value_base64": base64.b64encode(value).decode()}
            )
        else:
            document["at"] = f"{_moment(letter.event.at)} UTC"
            for name, fact in document.items():
                if fact not in (None, ""):
                    terminal.show(f"{name:<10} {fact}")
            for name, text in headers.items():
                terminal.show(f"{'header':<10} {name}: {text}")
            for line in value[:_VALUE_BYTES].splitlines():
                terminal.show(f"{'value':<10} {line.decode(errors='backslashreplace')}")
            if len(value) > _VALUE_BYTES:
                terminal.note(f"Those are the first {_VALUE_BYTES:,} bytes. --raw writes them all.")
        return 0


@dataclass(kw_only=True)
class Replay(RequestCommand, _Filters):
    """Queue the URLs of dead letters again. Doing so twice fetches nothing twice."""

    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="As `list` shows them.")] = None
    all: Annotated[bool, option("--all", "Every dead letter.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.dead_letters import read_letters
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control import requests

        if not (self.ids or self.topic or self.reason or self.all):
            raise ShapecrawlError("Say which to replay: give ids, --topic, --reason or --all.")
        reports, events = [], []
        async with reading_store(settings) as store:
            async for letter in read_letters(settings, self.ids or (), self.topic, self.reason):
                verdict = await _verdict_on(letter, store)
                events += [verdict.event] if verdict.event else []
                report = {name: letter.document()[name] for name in ("id", "url", "crawl")}
                reports.append(report | {"outcome": verdict.outcome, "explanation": verdict.explanation})
        waits = await self.send(settings, requests.Replay(events=events)) if events else 0
        self._report(reports)
        if events and not settings.clustered:
            terminal.note("They are fetched while their crawl runs, under `shapecrawl crawl` or `serve`.")
        return waits or int(any(report["outcome"] == "impossible" for report in reports))

    def _report(self, reports: Sequence[dict[str, str]]) -> None:
        for report in reports:
            if self.json:
                terminal.show_json(report)
            else:
                terminal.show(f"{report['id']}  {report['explanation']}  {report['url'] or ''}".rstrip())
        if not reports:
            self.note_none()


async def _verdict_on(letter: "Letter", store: "Store") -> "Verdict":
    from shapecrawl_control.dead_letters import judge, judge_job, url_of
    from shapecrawl_control.progress import read_config
    from shapecrawl_schemas.base import DEFAULT_CRAWL
    from shapecrawl_store.tables import JOBS, URLS, job_id, url_id

    if letter.is_of_job:
        job = letter.job
        row_id = job_id(job.sha256, job.job, job.version) if job else ""
        return judge_job(letter, (await store.get(JOBS, [row_id])).get(row_id))
    crawl = letter.about.crawl if letter.about else DEFAULT_CRAWL
    row_id = url_id(crawl, url_of(letter) or "")
    row = (await store.get(URLS, [row_id])).get(row_id)
    return judge(letter, await read_config(store, crawl), row, time.time())


def _moment(at: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at))
    except (OverflowError, OSError):
        return str(at)
