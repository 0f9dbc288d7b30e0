"""How relevant a page and each of its images are, and which images are kept. No I/O."""

from collections.abc import Iterable

from shapecrawl_schemas.pages import OFF_TOPIC, PageImage
from shapecrawl_schemas.styles import PageStyles
from shapecrawl_web.relevance import Subject, file_words, says_something

# How far each kind of evidence, at its strongest, would make an image relevant by itself.
_OWN_WORDS, _NEARBY, _PAGE = 1.0, 0.4, 0.5


class Judgement:
    """Of one page. A sitemap has no text, so its images stand on their own words."""

    def __init__(self, subject: Subject, text: str = "") -> None:
        self._subject = subject
        self._page = subject.read(text)
        self.relevance = round(self._page.relevance, 4)
        self.matches = subject.accepts(self._page)

    def of_images(self, images: Iterable[PageImage]) -> list[PageImage]:
        # Until the examples are learned nothing can be told, and the page is read again afterwards.
        return [] if self._subject.learning else [self.of_image(image) for image in images]

    def of_styles(self, styles: PageStyles) -> PageStyles | None:
        """A sheet's images have no words, so they are kept only with a page that is, or by sight."""
        if styles.refusal:
            return styles
        styles.relevance = round(_PAGE * self.relevance, 4)
        subject = self._subject
        return (
            styles if (subject.keeps_all or subject.sees or self.matches) and not subject.learning else None
        )

    def of_image(self, image: PageImage) -> PageImage:
        if image.refusal:
            return image
        subject = self._subject
        own = subject.read(" ".join([image.alt, image.caption, image.title, file_words(image.url)]))
        doubt = (1 - _OWN_WORDS * own.relevance) * (1 - _PAGE * self.relevance)
        worded = bool(own.named or own.relevance) and subject.accepts(own, self._page)
        if subject.sees:
            image.unsure = not worded or subject.needs_sight or None
        elif not (subject.keeps_all or worded or self._goes_with_page(image)):
            return PageImage(url=image.url, page=image.page, refusal=OFF_TOPIC, relevance=round(1 - doubt, 4))
        image.relevance = round(1 - doubt * (1 - _NEARBY * subject.similarity(image.nearby)), 4)
        return image

    def _goes_with_page(self, image: PageImage) -> bool:
        """Unless its caption speaks of something else."""
        return self.matches and not says_something(f"{image.alt} {image.caption}")
