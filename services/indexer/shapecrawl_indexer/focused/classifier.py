"""Learning what sets a crawl's example pages apart from a sample of its other pages. No I/O.

Rocchio's method: a term's weight is its mean in the examples less its mean in the sample, times how
rare it is in the sample. Nobody has labelled the sample, so pages of it that are like the examples
are taken out before the weights are final.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from shapecrawl_schemas.crawls import MAX_CLASSIFIER_TERMS, Classifier
from shapecrawl_web.relevance import score_of, term_vector

Vector = dict[str, float]

_MOST_CHARACTERS = 20_000
_MOST_HELD_OUT = 5
# From the score of a usual page to that of an example which the weights have not seen.
_THRESHOLD_AT = 0.5
# An example scores far higher under its own weights than its kin do.
_KIN_SHARE = 0.3


def train(examples: Sequence[str], sample: Sequence[str]) -> Classifier:
    liked, others = _vectors(examples), _vectors(sample)
    if not liked:
        return Classifier()
    usual = []
    for number, page in enumerate(others):
        weights = _weights(liked, others[:number] + others[number + 1 :])
        usual.append(score_of(page, weights))
    # The lower half, as up to half the sample may be on the subject.
    low = max(0.0, median(sorted(usual)[: (len(usual) + 1) // 2])) if usual else 0.0
    bar = _threshold(liked, others, low)
    unlike = [page for page, score in zip(others, usual, strict=True) if score < bar] or others
    return Classifier(weights=_weights(liked, unlike), threshold=_threshold(liked, unlike, low))


def _vectors(texts: Sequence[str]) -> list[Vector]:
    return [vector for text in dict.fromkeys(texts) if (vector := term_vector(text[:_MOST_CHARACTERS]))]


def _threshold(liked: list[Vector], others: list[Vector], low: float) -> float:
    weights = _weights(liked, others)
    own = fmean(score_of(page, weights) for page in liked)
    high = _KIN_SHARE * own
    if len(liked) > 1:
        held_out = [
            score_of(page, _weights(liked[:number] + liked[number + 1 :], others))
            for number, page in enumerate(liked[:_MOST_HELD_OUT])
        ]
        high = max(fmean(held_out), high / 2)
    return max(low + _THRESHOLD_AT * (high - low), 0.01)


def _weights(liked: list[Vector], others: list[Vector]) -> Vector:
    sums: defaultdict[str, float] = defaultdict(float)
    for pages, sign in ((liked, 1), (others, -1)):
        for page in pages:
            for term, value in page.items():
                sums[term] += sign * value / len(pages)
    spread = Counter(term for page in others for term in page)
    weights = {
        term: value * (math.log((len(others) + 2) / (spread[term] + 1)) if value > 0 else 1)
        for term, value in sums.items()
    }
    kept = heapq.nlargest(MAX_CLASSIFIER_TERMS, weights, key=lambda term: abs(weights[term]))
    length = math.hypot(*(weights[term] for term in kept))
    return {term: round(weights[term] / length, 4) for term in kept if weights[term]}
