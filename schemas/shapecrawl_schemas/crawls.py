"""A crawl's settings, and the requests that operators send to the indexer."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from shapecrawl_schemas.access import Actor, Deed, TokenChange
from shapecrawl_schemas.base import CrawlName, Event, Model, PluginName, Timestamp
from shapecrawl_schemas.detections import ANY_FACE_DETECTOR, MOST_DETECTORS, DetectorName, Review
from shapecrawl_schemas.sight import MOST_EXAMPLE_IMAGES, ExampleImage, Sight, VisualSubject
from shapecrawl_schemas.urls import MOST_AT_ONCE, UrlStatus
from shapecrawl_schemas.watches import WatchChange

Scope = Literal["host", "domain", "web"]
Outlines = Literal["fast", "fine"]
OutlineLevel = Literal["fast", "fine", "best"]
"""`best` is a flag of its own in the older events, whose values cannot grow."""
Render = Literal["off", "auto", "always"]
Match = Literal["all", "any", "off"]
Url = Annotated[str, Field(min_length=1, max_length=4096)]
Policy = Literal["freshness", "uniform", "proportional"]
CrawlState = Literal["running", "paused", "stopped", "deleted"]
Pattern = Annotated[str, Field(min_length=1, max_length=1000)]
"""Text in which `*` stands for anything and a final `$` for the end."""

ALL_CRAWLS = "_all"
"""Not a crawl: the state and the bandwidth under this name hold for everything."""


MAX_CLASSIFIER_TERMS = 1000


class Classifier(Model):
    """What the indexer learned from a crawl's examples: a linear model over terms."""

    weights: dict[str, float] = Field(default_factory=dict, max_length=MAX_CLASSIFIER_TERMS)
    """Empty if no example could be read."""
    threshold: float = Field(default=1, gt=0)
    """The score from which a text counts as like the examples."""


class CrawlSettings(Model):
    scope: Scope = "host"
    """Which pages belong to the crawl: the seeds' hosts, their domains, or any. Images may be anywhere."""
    max_pages: int | None = Field(default=None, ge=1, le=10**18)
    """Pages fetched for the first time."""
    max_images: int | None = Field(default=None, ge=1, le=10**18)
    """Images fetched for the first time and kept."""
    max_bytes: int | None = Field(default=None, ge=1, le=10**18)
    """Of the bodies fetched for the first time."""
    max_time: float | None = Field(default=None, gt=0, le=1e9)
    """Seconds from the crawl's `started_at`."""
    max_depth: int | None = Field(default=None, ge=0)
    """Links followed from a seed."""
    delay: float = Field(default=1.0, ge=0, le=86_400)
    """Least seconds between two requests to one host."""
    images: bool = True
    min_size: int = Field(default=32, ge=0)
    """Least length of an image's shorter side, in pixels."""
    outlines: Outlines = "fine"
    """`fast` leaves the outlines of photographs unrefined."""
    best_outlines: bool = False
    """With `fine`: a model finds the exact edge of a photograph's subject."""
    faces: bool = False
    """Look for faces, with the best detector installed unless `detectors` names one."""
    detectors: list[DetectorName] = Field(default_factory=list, max_length=MOST_DETECTORS)
    """Detectors to run on each image, of faces or of other objects."""
    render: Render = "off"
    """Run the scripts of pages in a browser: of all, or with `auto` of those that look built by script."""
    topic: str = Field(default="", max_length=2000)
    """Words that pages and links are scored against."""
    like: list[Url] = Field(default_factory=list, max_length=100)
    """Example pages, from which a classifier learns what is relevant."""
    like_images: list[ExampleImage] = Field(default_factory=list, max_length=MOST_EXAMPLE_IMAGES)
    """Pictures or sketches like those that are wanted. They need the models."""
    sight: bool = True
    """With the models, an image that its own words do not keep is fetched and judged by what it shows."""
    sample: bool = True
    """Of a section in which no picture has shown the subject, only a sample is fetched."""
    match: Match | None = None
    """Whose images are kept. By default `any` for a crawl with a topic or examples, else `off`."""
    strategy: PluginName | None = None
    """The order in which pages are fetched. By default it depends on whether the crawl has a subject."""
    focus: int = Field(default=32, ge=1, le=10_000)
    """Unless the strategy is `breadth`: the most pages that an indexer has out, all from among the best."""
    max_detour: int | None = Field(default=None, ge=0)
    """Irrelevant pages in a row whose links are followed. By default 5, or any number if `match` is `off`."""
    include: list[Pattern] = Field(default_factory=list, max_length=200)
    """If any are given, a page's URL must hold one of them."""
    exclude: list[Pattern] = Field(default_factory=list, max_length=200)
    """No URL may hold one of these."""
    sitemaps: bool = True
    """Look for sitemaps, unless the crawl has a `max_depth`."""
    ascend: bool = False
    """From /a/b/c also try /a/b/ and /a/."""
    drop_www: bool = False
    """Take a link to www.example.org as one to example.org."""
    drop_index: bool = False
    """Take a link to /a/index.html as one to /a/."""
    formats: list[str] = Field(default_factory=list, max_length=20)
    """The image formats to keep, such as `png`; all if empty."""
    max_size: int | None = Field(default=None, ge=1)
    """Greatest length of an image's shorter side, in pixels."""
    budget: float | None = Field(default=None, gt=0, le=1e12)
    """Revisits a day, of pages and images together. By default, one for each URL a week."""
    min_revisit: float = Field(default=600, ge=0.01, le=1e9)
    """Least seconds between two visits to one URL."""
    max_revisit: float | None = Field(default=None, ge=0.01, le=1e9)
    """Most seconds between them, if the budget allows. By default 13 times the mean."""
    policy: Policy = "freshness"
    """How the budget is spread over the URLs."""
    discovery_share: float = Field(default=0.5, ge=0, le=1)
    """The share of requests that goes to new URLs while revisits wait too."""

    @property
    def wanted_detectors(self) -> list[str]:
        return sorted({*self.detectors, *([ANY_FACE_DETECTOR] if self.faces else [])})

    @property
    def outline_level(self) -> OutlineLevel:
        return "best" if self.best_outlines and self.outlines == "fine" else self.outlines

    @property
    def has_subject(self) -> bool:
        return bool(self.topic.strip() or self.like or self.like_images)

    @property
    def visual_subject(self) -> VisualSubject | None:
        """None unless pictures are to be judged by what they show."""
        topic = " ".join(self.topic.lower().split())
        if self.sight and self.images and self.match != "off" and (topic or self.like_images):
            return VisualSubject(topic=topic, examples=self.like_images)
        return None

    def awaits_examples(self, classifier: Classifier | None) -> bool:
        """Whether nothing can be judged yet. If no example could be read, a topic has to do."""
        if not self.like:
            return False
        return classifier is None or not (classifier.weights or self.topic.strip())

    def reading_id(self, classifier: Classifier | None, sees: bool = False) -> str:
        """Differs whenever pages would be read or judged differently."""
        return self.subject_id(classifier, sees) + ("" if self.render == "off" else f"+{self.render}")

    def subject_id(self, classifier: Classifier | None, sees: bool = False) -> str:
        """Differs whenever pages would be judged differently. Empty without a subject."""
        if not self.has_subject:
            return ""
        learned = classifier and (classifier.threshold, len(classifier.weights))
        basis = self.topic.lower().split(), self.match or "any", sorted(self.like), learned
        examples = sorted((one.picture, one.sketch) for one in self.like_images)
        text = repr(basis) + (repr(examples) if sees else "")
        return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


class CrawlConfig(Event):
    """A crawl as it now stands. Revision 0 is a crawl that nobody configured."""

    name: CrawlName
    revision: int = Field(default=0, ge=0)
    state: CrawlState = "running"
    settings: CrawlSettings = Field(default_factory=CrawlSettings)
    changed_at: Timestamp = 0
    started_at: Timestamp = 0
    """When it was last started or resumed, or given another `max_time`. If 0, `changed_at` counts."""
    deleted_revision: int = Field(default=0, ge=0)
    """The revision that last deleted the crawl; 0 if none has."""
    bandwidth: int | None = Field(default=None, ge=1)
    """Bytes a second for all fetchers together. Read only under the name `_all`."""
    classifier: Classifier | None = None
    """The indexer adds it once it has the pages of `settings.like`."""
    sight: Sight | None = None
    """Absent if the crawl goes by words alone."""

    @property
    def sees(self) -> bool:
        """Whether it judges pictures by what they show."""
        return bool(self.sight and self.sight.aims)

    def awaits_sight(self, model: str | None) -> bool:
        """Whether its subject has yet to be embedded. `model` is None while the models are off."""
        if self.sight is None or self.sight.problem:
            return False
        if model is None:  # A topic can do without them.
            return bool(self.settings.like_images) and not self.sees
        return self.sight.model != model

    def sight_for(self, settings: CrawlSettings | None) -> Sight | None:
        """What the next revision keeps. Giving the settings again retries a subject that failed."""
        if settings is None:
            return self.sight
        if settings.visual_subject is None:
            return None
        same = settings.visual_subject == self.settings.visual_subject
        return self.sight if same and self.sees else Sight()

    @property
    def is_learning(self) -> bool:
        return bool(self.settings.like) and self.classifier is None

    def disowns(self, revision: int) -> bool:
        """Whether an event under this revision belongs to a crawl that has been deleted."""
        return self.state == "deleted" or (self.deleted_revision > 0 and revision <= self.deleted_revision)

    def classifier_for(self, settings: CrawlSettings | None) -> Classifier | None:
        """What the next revision keeps. Giving the settings again retries examples that could not be read."""
        if settings is None or self.classifier is None:
            return self.classifier
        same = set(settings.like) == set(self.settings.like)
        return self.classifier if same and self.classifier.weights else None

    def identity(self) -> tuple[object, ...]:
        return self.name, self.revision


class Visit(Model):
    """One fetch of a URL in a crawl."""

    crawl: CrawlName
    url: str = Field(min_length=1)
    number: int = Field(ge=0, lt=2**62)


class Reprocess(Model):
    """What stored images are to get, if they lack it."""

    crawl: CrawlName | None = None
    """If absent, all images, added ones too."""
    embeddings: bool = False
    """Also the learned outlines that photographs lack."""
    detectors: list[DetectorName] = Field(default_factory=list, max_length=MOST_DETECTORS + 1)
    outlines: OutlineLevel | None = None


class Command(Event):
    """A request to the indexer that owns the subject."""

    action: Literal["block", "unblock", "slow", "purge", "rank", "requeue", "review"]
    subject: str = Field(min_length=1, max_length=4096)
    """A host; for `rank`, a crawl; for `review` and with `image`, an image's SHA-256."""
    at: Timestamp
    delay: float = Field(default=0, ge=0, le=86_400)
    """For `slow`: least seconds between requests to the host. 0 lifts it."""
    at_once: int | None = Field(default=None, ge=1, le=MOST_AT_ONCE)
    """For `slow`, in place of `delay`: the requests that the host may get at once."""
    visit: Visit | None = None
    """For `requeue`: the next visit of a URL on the host, which is to be made now."""
    seed: UrlStatus | None = None
    """For `requeue`, in place of `visit`: a `discovered` seed on the host."""
    review: Review | None = None
    """For `review`. It replaces the image's earlier one."""
    withdraw: bool = False
    """With `review`, in place of one: the image's review is taken back. With `visit`: the URL is not
    queued, but ceases to be a seed if it gave nothing."""
    reprocess: Reprocess | None = None
    """With `requeue`: work on stored images again. The subject is the crawl's name, or `_all`."""
    image: bool = False
    """With `purge`, the image is taken out for good. With `unblock`, it may come in again."""
    watch: WatchChange | None = None
    """With `requeue`: add or remove the watch that the subject names."""
    token: TokenChange | None = None
    """With `requeue`: add or revoke the token that the subject names."""
    deed: Deed | None = None
    """With `requeue` and `by`: an entry for the audit log. The subject is the entry's id."""
    by: Actor | None = None
    """Who asks."""

    @property
    def requeues_url(self) -> bool:
        """Newer requests borrow the action `requeue`, since an enum of a released event cannot grow."""
        return self.action == "requeue" and not (self.reprocess or self.watch or self.token or self.deed)

    def identity(self) -> tuple[object, ...]:
        target = self.visit or self.seed
        return self.action, self.subject, self.at, target and (target.crawl, target.url)
