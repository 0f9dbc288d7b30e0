"""Logs on standard error, as text or as one JSON object a line, without secrets or signed queries."""

import logging
import math
import os
import sys
import time
import traceback
from typing import Any, TextIO

import structlog
from pydantic import SecretStr

from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.redaction import hide, redacted

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()

_OUR_WORDS = frozenset({"level", "timestamp", "stage", "task", "exc_info"})
_QUIET_SECONDS = 5
_warned_at: dict[tuple[str, object], float] = {}


class _CurrentStderr(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        # The live progress display replaces sys.stderr so that lines appear above it.
        self.stream = sys.stderr
        super().emit(record)


def _write_traceback(out: TextIO, exc_info: structlog.typing.ExcInfo) -> None:
    # An exception's message may quote a page.
    text = redacted("".join(traceback.format_exception(*exc_info)).rstrip())
    out.write(
        "\n" + "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    )


def _redact(_logger: object, _method: str, line: structlog.typing.EventDict) -> structlog.typing.EventDict:
    for name, value in line.items():
        if name not in _OUR_WORDS and not isinstance(value, int | float | None):
            line[name] = redacted(value if isinstance(value, str) else repr(value))
    return line


def warn_seldom(event: str, **fields: object) -> None:
    """For what hundreds of tasks meet at once, such as an outage."""
    key, now = (event, fields.get("stage")), time.monotonic()
    if now - _warned_at.get(key, -math.inf) >= _QUIET_SECONDS:
        _warned_at[key] = now
        log.warning(event, **fields)


def configure_logs(settings: Settings, default_level: str) -> None:
    secrets = [value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)]
    hide(
        secrets
        + [os.environ.get(name, "").strip() for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")]
    )
    level = logging.getLevelNamesMapping()[(settings.log_level or default_level).upper()]
    stamps: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    rendering: list[Any] = (
        [structlog.processors.format_exc_info, _redact, structlog.processors.JSONRenderer()]
        if settings.log_format == "json"
        # repr keeps control characters in crawled text away from the terminal.
        else [
            _redact,
            structlog.dev.ConsoleRenderer(
                colors=False, repr_native_str=True, exception_formatter=_write_traceback
            ),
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
    # Python's own reports would be neither redacted nor JSON.
    logging.captureWarnings(True)
    sys.excepthook = lambda *exc_info: log.error("stopped by a fault", exc_info=exc_info)
    # The clients log each retry, and we report the faults that matter in our own words.
    for library in ("aiokafka", "aiohttp", "pymongo"):
        logging.getLogger(library).setLevel(logging.INFO if level == logging.DEBUG else logging.CRITICAL)
