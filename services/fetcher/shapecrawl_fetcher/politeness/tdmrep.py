"""What a site's tdmrep.json says, by the TDM Reservation Protocol. No I/O."""

import json

from shapecrawl_fetcher.politeness.path_patterns import matches, normalised, path_of
from shapecrawl_web.usage import TDM_RESERVATION, reserves

PATH = "/.well-known/tdmrep.json"
_RULE_BYTES = 150


class TdmRules:
    def __init__(self, body: bytes = b"") -> None:
        """What is no list of rules, such as a site's page for unknown paths, reserves nothing."""
        try:
            listed = json.loads(body)
        except (ValueError, RecursionError):
            listed = []
        self._rules: list[tuple[str, bool]] = []
        for rule in listed if isinstance(listed, list) else [listed]:
            if isinstance(rule, dict) and isinstance(location := rule.get("location"), str):
                reserved = reserves([rule.get(TDM_RESERVATION)])
                if location and reserved is not None:
                    rooted = location if location.startswith(("/", "*")) else f"/{location}"
                    self._rules.append((normalised(rooted), reserved))
        self.weight = sum(_RULE_BYTES + len(pattern) for pattern, _ in self._rules)
        """About the bytes of memory that the rules take."""

    def reserves(self, url: str) -> bool:
        """The first rule that matches decides, where in robots.txt the longest does."""
        path = path_of(url) if self._rules else ""
        return next((reserved for pattern, reserved in self._rules if matches(pattern, path)), False)
