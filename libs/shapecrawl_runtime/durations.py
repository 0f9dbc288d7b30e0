"""Lengths of time, for people."""

_UNITS = (("years", 365 * 86_400), ("days", 86_400), ("h", 3600), ("min", 60))


def duration(seconds: float) -> str:
    name, size = next(((name, size) for name, size in _UNITS if seconds >= 2 * size), ("s", 1))
    amount = seconds / size
    return f"{amount:,.0f} {name}" if amount >= 9.95 or amount < 0.005 else f"{amount:.2g} {name}"
