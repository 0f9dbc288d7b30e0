from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    message: str
    """Of a fault: what is wrong, and what to do."""


def verdict(check: str, faults: Iterable[str], all_well: str) -> list[Finding]:
    return [Finding(check, False, fault) for fault in faults] or [Finding(check, True, all_well)]
