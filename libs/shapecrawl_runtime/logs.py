"""Logs on standard error, as text or as one JSON object a line."""

import logging
import sys
import traceback
from typing import Any, TextIO

import structlog

from shapecrawl_runtime.settings import Settings

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


class _CurrentStderr(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        # The live progress display replaces sys.stderr so that lines appear above it.
        self.stream = sys.stderr
        super().emit(record)


def _write_traceback(out: TextIO, exc_info: structlog.typing.ExcInfo) -> None:
    # An exception's message may quote a page.
    text = "".join(traceback.format_exception(*exc_info)).rstrip()
    out.write(
        "\n" + "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    )


def configure_logs(settings: Settings, default_level: str) -> None:
    level = logging.getLevelNamesMapping()[(settings.log_level or default_level).upper()]
    stamps: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    rendering: list[Any] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if settings.log_format == "json"
        # repr keeps control characters in crawled text away from the terminal.
        else [
            structlog.dev.ConsoleRenderer(
                colors=False, repr_native_str=True, exception_formatter=_write_traceback
            )
        ]
    )
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = _CurrentStderr()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamps,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
        )
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    # The clients log each retry, and we report the faults that matter in our own words.
    for library in ("aiokafka", "aiohttp", "pymongo"):
        logging.getLogger(library).setLevel(logging.INFO if level == logging.DEBUG else logging.CRITICAL)
