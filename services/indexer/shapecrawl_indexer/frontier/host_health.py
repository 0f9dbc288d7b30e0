"""Whether a host is ailing, and whether it blocks us. No I/O, and the time is handed in.

A host is ailing when much of it answers badly at once. It is judged by its latest answers about URLs that
we hold, one for each URL. A URL in doubt is asked again sooner than the rest, so its repeats add no weight.

A host blocks us when it gives a run of 403s or bot challenges. Runs go by the time of each request, since a
page's result takes longer to reach the indexer than a refusal does.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from shapecrawl_indexer.frontier.pace import LONGEST_HOLD, PARKED_SECONDS
from shapecrawl_schemas.urls import Kind, UrlStatus
from shapecrawl_store.tables import Answer, HostRow, UrlRow
from shapecrawl_web.urls import host_of

AILING, DENIED = "ailing", "denied"

_MOST_ANSWERS = 24
_LEAST_LOSSES = 3
_SHARE_TO_FALL_ILL, _SHARE_TO_STAY_ILL = 0.4, 0.2
_LONGEST_AILING_HOLD = 600

# A block is 5 challenges, 10 403s, or 30 403s for a page's own images, which are often only protected.
_BLOCK, _CHALLENGE, _FORBIDDEN, _FORBIDDEN_OWN_IMAGE = 60, 12, 6, 2


def with_answer(host: HostRow, answer: Answer, *, repeated: bool, forget_before: float) -> HostRow:
    """`repeated` says that the URL's previous answer was bad too."""
    if not (answer.loss or host.answers):
        return host
    if answer.loss and repeated:
        answers = [replace(answer, at=one.at) if one.url_id == answer.url_id else one for one in host.answers]
    else:
        answers = [*(one for one in host.answers if one.url_id != answer.url_id), answer]
    recent = [one for one in answers[-_MOST_ANSWERS:] if one.at >= forget_before]
    return _judged(host, recent, answer.at)


def without_answers(host: HostRow, url_ids: Collection[str], now: float) -> HostRow:
    """We no longer hold these URLs as they were, so they say nothing of the host any more."""
    return _judged(host, [one for one in host.answers if one.url_id not in url_ids], now)


def ails(host: HostRow, kind: Kind) -> bool:
    """Whether the host's bad answers for this kind of URL are not to be believed."""
    if kind == "sitemap":
        return ails(host, "page") or ails(host, "image")
    bad = _bad(host.answers)
    if len(bad) == len(host.answers) and len({one.loss for one in bad}) > 1:
        return True
    bad = [one for one in bad if one.kind == kind]
    if len(bad) < _LEAST_LOSSES:
        return False
    share = len(bad) / sum(one.kind == kind for one in host.answers)
    if kind == "image" and share == 1:
        return True
    least_share = _SHARE_TO_STAY_ILL if host.ailing_since else _SHARE_TO_FALL_ILL
    return len({one.loss for one in bad}) >= _LEAST_LOSSES and share >= least_share


def backed_off(host: HostRow, now: float, first_wait: float) -> HostRow:
    """After a bad answer of an ailing host. The longer it has been ailing, the longer it is left alone."""
    wait = min(max((now - host.ailing_since) / 8, first_wait), _LONGEST_AILING_HOLD)
    return replace(host, held_until=now + wait, held_for=AILING) if now + wait > host.held_until else host


def _judged(host: HostRow, answers: list[Answer], now: float) -> HostRow:
    host = replace(host, answers=answers if any(one.loss for one in answers) else [])
    if ails(host, "page") or ails(host, "image"):
        return replace(host, ailing_since=host.ailing_since or now)
    return replace(_released(host, AILING), ailing_since=0)


def _bad(answers: Sequence[Answer]) -> list[Answer]:
    """Content of a URL's own in place of the old is a change. The same content at several is a notice."""
    offers = Counter(one.instead for one in answers)
    return [one for one in answers if one.loss and (not one.instead or offers[one.instead] > 1)]


def denial_weight(row: UrlRow, status: UrlStatus) -> int:
    """0 if the answer is no denial."""
    if status.outcome != "failed":
        return 0
    if status.reason == "challenge":
        return _CHALLENGE
    if status.fetch is None or status.fetch.http_status != 403:
        return 0
    own_image = row.kind == "image" and host_of(row.page or "") == row.host
    return _FORBIDDEN_OWN_IMAGE if own_image else _FORBIDDEN


def after_denial(host: HostRow, at: float, weight: int) -> HostRow:
    host = replace(host, denials=[*host.denials, (at, weight)][-_BLOCK:])
    if not _is_block(host):
        return host
    since = host.denied_since or min(host.denials)[0]
    wait = min(max(at - since, PARKED_SECONDS), LONGEST_HOLD)
    if at + wait > host.held_until:
        host = replace(host, held_until=at + wait, held_for=DENIED)
    return replace(host, denied_since=since)


def after_access(host: HostRow, at: float) -> HostRow:
    """A request at this time was let through, so the denials before it are no part of a run."""
    host = replace(host, denials=[denial for denial in host.denials if denial[0] > at])
    return host if _is_block(host) else replace(_released(host, DENIED), denied_since=0)


def _is_block(host: HostRow) -> bool:
    return sum(weight for _, weight in host.denials) >= _BLOCK


def _released(host: HostRow, cause: str) -> HostRow:
    return replace(host, held_until=0, held_for="") if host.held_for == cause else host
