"""Which images are judged by sight, and how. No I/O."""

from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_models.meaning import Meaning
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_schemas.pages import OFF_TOPIC
from shapecrawl_store.tables import UrlRow
from shapecrawl_web.relevance import Subject, file_words


class Eye:
    """Of one revision of a crawl."""

    def __init__(self, config: CrawlConfig) -> None:
        settings = config.settings
        self.revision = config.revision
        self.subject_id = settings.subject_id(config.classifier, sees=True) if config.sees else ""
        self.samples = config.sees and settings.sample
        self._subject = Subject(settings, config.classifier) if config.sees else None
        self._meanings = [Meaning.of_aim(aim) for aim in config.sight.aims] if config.sight else []
        self.model = self._meanings[0].model if self._meanings else ""
        self._needs_both = settings.match == "all" and bool(settings.topic.strip() and settings.like_images)

    def must_see(self, row: UrlRow) -> bool:
        if self._subject is None or row.seed or row.imported or row.worded == self.subject_id:
            return False
        # A lesser rendition, or a link that turned out to be an image, was not put to the parser.
        own = self._subject.read(f"{row.text} {file_words(row.url)}")
        return self._subject.needs_sight or not self._subject.accepts(own)

    def score(self, embedding: Embedding) -> float | None:
        """None if another model made the embedding."""
        scores = []
        for meaning in self._meanings:
            cosine = meaning.cosine(embedding)
            if cosine is None:
                return None
            scores.append(meaning.score_at(cosine))
        return round(min(scores[0], max(scores[1:])) if self._needs_both else max(scores), 4)

    def found_again(self, row: UrlRow, found: Sequence[Candidate]) -> UrlRow:
        """A verdict holds for its subject, and until a page gives the image words that keep it."""
        if not (self.subject_id or row.judged_for) or all(one.refusal for one in found):
            return row
        if row.kind != "image":
            return row
        outdated, row = row.judged_for != self.subject_id, replace(row, judged_for=self.subject_id)
        if (row.state, row.reason) == ("filtered", OFF_TOPIC):
            return transitions.queued_again(row) if outdated or not self.must_see(row) else row
        if row.queue in ("reserve", "unsampled"):
            return transitions.admitted(row) if outdated or not self.must_see(row) else row
        # A redirect is followed again for its target's sake.
        again = row.state == "redirected" or (row.state == "fetched" and self.must_see(row))
        if outdated and again and (row.unshown or row.queue in transitions.BETWEEN_VISITS):
            return transitions.sent_ahead(row)
        return row


class Eyes:
    def __init__(self) -> None:
        self._eyes: dict[str, Eye] = {}

    def of(self, config: CrawlConfig) -> Eye:
        eye = self._eyes.get(config.name)
        if eye is None or eye.revision != config.revision:
            eye = self._eyes[config.name] = Eye(config)
        return eye
