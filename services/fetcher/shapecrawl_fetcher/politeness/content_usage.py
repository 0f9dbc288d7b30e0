"""The `Content-Signal` and `Content-Usage` lines of a group in robots.txt. No I/O."""

from collections.abc import Iterable

from shapecrawl_fetcher.politeness.path_patterns import matches, normalised, path_of
from shapecrawl_web.usage import preferences, refused_uses


class UsageRules:
    def __init__(self, lines: Iterable[tuple[str, str]] = ()) -> None:
        """Each is a line's name and its value, as in `/photos/ train-ai=n`."""
        self._rules: dict[str, dict[str, dict[str, bool]]] = {}
        for name, value in lines:
            path = value.split()[0] if value.startswith(("/", "*")) else ""
            allowed = self._rules.setdefault(name, {}).setdefault(normalised(path), {})
            for label, allows in preferences(value[len(path) :]).items():
                allowed[label] = allows and allowed.get(label, True)

    def refusals(self, url: str) -> set[str]:
        """In each kind of line the longest path decides. A refusal in either kind holds."""
        words: set[str] = set()
        for rules in self._rules.values():
            path = path_of(url)
            matching = [pattern for pattern in rules if matches(pattern, path)]
            longest = max(map(len, matching), default=0)
            words.update(*(refused_uses(rules[pattern]) for pattern in matching if len(pattern) == longest))
        return words
