"""Saying whether a figure meets its target."""


def verdict(claim: str, holds: bool) -> bool:
    print(f"{'met' if holds else 'MISSED'}: {claim}")
    return holds
