"""Scrapy's CrawlSpider and ImagesPipeline: `scrapy runspider site_spider.py -a seed=URL`."""

from urllib.parse import urlsplit

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Site(CrawlSpider):
    name = "site"
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True),)
    custom_settings = {  # noqa: RUF012
        "ROBOTSTXT_OBEY": True,
        "CONCURRENT_REQUESTS": 32,
        "DOWNLOAD_DELAY": 0,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "WARNING",
        "ITEM_PIPELINES": {"scrapy.pipelines.images.ImagesPipeline": 1},
        "IMAGES_STORE": "images",
    }

    def __init__(self, seed):
        super().__init__()
        self.start_urls = [seed]
        self.allowed_domains = [urlsplit(seed).hostname]

    def parse_page(self, response):
        yield {
            "url": response.url,
            "title": response.css("title::text").get(),
            "text": " ".join(response.selector.root.text_content().split()),
            "image_urls": [response.urljoin(source) for source in response.css("img::attr(src)").getall()],
        }
