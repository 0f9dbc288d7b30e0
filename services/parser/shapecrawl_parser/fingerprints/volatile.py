"""Text and URLs without what differs from one request to the next: clocks, counters and tokens.

Two visits that differ only in the forms known here give the same result, which is for comparing and is
never shown. A date stays unless it is today's, is labelled as the present or has a time with seconds.
A time of day stays if it is part of a schedule or a range.

One pass of `_SUSPECT` finds the candidates, and `_volatile_lead` judges each by the text before it.
"""

import re
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_CLOCK = r":\d\d(?::\d\d(?:[.,]\d+)?)?(?:[ ]?[ap]\.?m\b)?(?:z\b|\+\d\d:?\d\d)?"
_COUNTED = "(?:page ?)?views?|visits?|visitors?|hits?|(?:users?|guests?|members?|people) online|online"
_COUNTER_LABELS = (
    *("views", "visits", "visitors", "visitor", "hits", "online", "counter", "viewed", "visited"),
    *("visitor number", "visitor no.", "generated in", "rendered in", "served in", "loaded in"),
)
_LEADS = [label + gap for label in _COUNTER_LABELS for gap in (" ", ": ", " #")]
# One look at the last three characters spares most numbers a look for each label.
_AFTER_LABEL = "(?<=(?:{}).)(?:{})".format(
    "|".join(sorted({re.escape(lead[-3:]) for lead in _LEADS})),
    "|".join(f"(?<={re.escape(lead)}.)" for lead in _LEADS),
)
# It starts with a number's first digit, so that the search skips all other text quickly.
_SUSPECT = re.compile(
    rf"""[0-9](?<![0-9]{{2}})(?:
        (?P<date> (?: \d{{3}}[-/.]\d\d?[-/.]\d\d? | \d?[-/.]\d\d?[-/.]\d{{4}} | \d{{3}}年\d\d?月\d\d?日
                    | \d?(?:st|nd|rd|th)?(?:[ ](?:of[ ])?{_MONTH})?,?[ ]20\d\d )(?!\d)
                  (?P<timed>(?:t|,?[ ](?:at[ ])?)\d\d?{_CLOCK})? )
      | (?P<clock> \d?{_CLOCK} )
      | (?P<counter> [\d,.]{{0,15}}+k?[ ](?:(?:{_COUNTED.replace(" ", "[ ]")})\b
                                     | (?:sec|min|hour|day|week)[a-z]*[ ]ago)
                   | (?:{_AFTER_LABEL})(?:[,.]?\d)*+ )
      | (?P<token> [a-z0-9_-]{{5,}} ))""",
    re.VERBOSE,
)
_DATE_START = re.compile(rf"(?:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},? )?(?:\b{_MONTH} )?$")
_SAYS_NOW = re.compile(r"\b(?:today|now|current (?:date|time)|generated|rendered|server time)\b.{0,12}$")
_SCHEDULED = re.compile(r"(?:\b(?:opens?|closes?|starts?|begins?|ends?|from|until|to)(?: at)? |\d ?[-–] ?)$")
_RANGE_END = re.compile(r" ?(?:[-–]|to) ?\d\d?:")
_WORD_START = re.compile(r"[a-z0-9_-]*$")
_TOKEN = re.compile(
    r"(?=.*[a-f])[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|1[5-9]\d{8}(?:\d{3})?"
    r"|(?=.{20})[a-z]*(?:\d+[a-z]+){2,}\d*"
)
_LABELLED_TOKENS = [
    re.compile(rf"{label}(?: ?[:=#] ?[\w+/=-]+| (?=[a-z]*\d)\w{{6,}})")
    for label in ("token", "nonce", "request id", "session id")
]
_BUSTER = re.compile(
    r"(?:_+|cb|ts|rnd|rand|random|nocache|cache_?bust\w*|bust|timestamp|\w*nonce|\w*token|csrf\w*|sig"
    r"|signature|expires|x-amz-[\w-]+)=.*|(?:(?:t|v|r|time)=)?(?:1\d{9}(?:\d{3})?(?:\.\d+)?|0\.\d+)",
    re.IGNORECASE,
)
# In a link these may choose a forum's topic or a video.
_IMAGE_BUSTER = re.compile(r"(?:t|v|ver)=.*")
_LOOK_BACK = 40


def steady_text(text: str, now: float | None) -> str:
    # This one letter grows in lower case, which would shift the positions.
    lowered = text.replace("İ", "i").lower()
    kept, position = [], 0
    for found in _SUSPECT.finditer(lowered):
        before = lowered[max(position, found.start() - _LOOK_BACK) : found.start()]
        lead = _volatile_lead(found, before, now)
        if lead is not None:
            kept.append(text[position : found.start() - len(lead)])
            position = found.end()
    text = "0".join([*kept, text[position:]])
    for token in _LABELLED_TOKENS:
        if token.search(lowered):
            text = re.sub(token.pattern, "", text, flags=re.IGNORECASE)
    return text


def steady_url(url: str, *, image: bool = False) -> str:
    path, _, query = url.partition("?")
    pairs = [
        pair
        for pair in query.split("&")
        if not _BUSTER.fullmatch(pair) and not (image and _IMAGE_BUSTER.fullmatch(pair))
    ]
    return f"{path}?{'&'.join(pairs)}" if any(pairs) else path


def _volatile_lead(found: re.Match[str], before: str, now: float | None) -> str | None:
    """None if the match is lasting text. Else the part of `before` that goes with it."""
    if found["date"]:
        lead = _ending(_DATE_START, before)
        stamped = (found["timed"] or "").count(":") > 1
        current = stamped or _SAYS_NOW.search(before.removesuffix(lead)) or _is_today(lead + found[0], now)
        return lead if current else None
    if found["clock"]:
        return None if _SCHEDULED.search(before) or _RANGE_END.match(found.string, found.end()) else ""
    if found["token"]:
        lead = _ending(_WORD_START, before)
        return lead if len(found[0]) <= 200 and _TOKEN.fullmatch(lead + found[0]) else None
    return ""


def _ending(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return found[0] if found else ""


def _is_today(date: str, now: float | None) -> bool:
    """In any time zone, and in any order of day, month and year."""
    if now is None:
        return False
    numbers = [number for number, month in enumerate(_MONTHS, 1) if month in date]
    numbers += map(int, re.findall(r"\d+", date))
    days = (datetime.fromtimestamp(now, UTC) + timedelta(hours=hours) for hours in (-12, 0, 14))
    return any(sorted(numbers[:3]) == sorted((day.year, day.month, day.day)) for day in days)
