"""Scrapy, as its tutorial uses it and as an expert would: `scrapy runspider spider.py -a seeds=URL,URL`."""

from urllib.parse import urljoin, urlsplit

import scrapy
from scrapy.linkextractors import LinkExtractor

_OTHER_FILES = (".py", ".txt", ".zip", ".bz2", ".png", ".pdf", ".epub")


class Pages(scrapy.Spider):
    name = "pages"
    custom_settings = {  # noqa: RUF012
        "ROBOTSTXT_OBEY": True,
        "CONCURRENT_REQUESTS": 32,
        "DOWNLOAD_DELAY": 0,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "WARNING",
    }

    def __init__(self, seeds, tuned=""):
        super().__init__()
        self.start_urls = seeds.split(",")
        self.allowed_domains = [urlsplit(seed).hostname for seed in self.start_urls]
        self._tuned = bool(tuned)
        self._extractor = LinkExtractor()
        self._seen = set(self.start_urls)

    def parse(self, response):
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from self._by_hand(response) if self._tuned else self._by_the_book(response)

    def _by_the_book(self, response):
        yield {"url": response.url}
        yield from response.follow_all(self._extractor.extract_links(response))

    def _by_hand(self, response):
        """lxml directly, and no Request for a link that was seen or that leaves the site."""
        root, origin = response.selector.root, urljoin(response.url, "/")
        yield {
            "url": response.url,
            "title": root.findtext(".//title"),
            "text": " ".join(root.text_content().split()),
        }
        for link in {href.partition("#")[0] for href in root.xpath("//a/@href", smart_strings=False)}:
            url = urljoin(response.url, link)
            if url not in self._seen and url.startswith(origin) and not url.endswith(_OTHER_FILES):
                self._seen.add(url)
                yield scrapy.Request(url, dont_filter=True)
