"""A web with every fault at once, and what a crawl of it has to come to."""

import email.utils
import gzip
import itertools
import time
import zlib

import brotli

from scripts.servers import free_ports
from tests.support.pictures import blob_png
from tests.support.web import Reply, redirect

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CRAWL_DELAY = 0.4


def links(*urls):
    return "".join(f'<a href="{url}">link</a>' for url in urls)


def in_turn(*replies):
    """Each once, and the last for good."""
    answers = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda request: answer() if callable(answer := next(answers)) else answer


def drip(request):
    request.send(OK + b"\r\n")
    for _ in range(100):
        request.send(b"<p>more")
        time.sleep(0.1)


def endless(request):
    request.send(OK + b"\r\n")
    for _ in range(2000):
        request.send(b"<p>more " * 2**13)


def bomb(request):
    request.send(OK + b"Content-Encoding: gzip\r\n\r\n")
    packer = zlib.compressobj(wbits=31)
    for _ in range(200):
        request.send(packer.compress(b" " * 2**20) + packer.flush(zlib.Z_SYNC_FLUSH))


def calendar(request):
    year, month = map(int, request.path.split("/")[2:4])
    around = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
    return f"<title>Events {month}/{year}</title>" + links(*(f"/events/{y}/{m + 1}" for y, m in around))


def facets(request):
    values = itertools.product(("colour", "size", "brand"), "abcdef")
    return "<title>Shop</title>" + links(*(f"{request.path}&{name}={value}" for name, value in values))


class HostileWeb:
    def __init__(self, web):
        self.web = web
        self.seeds = []
        self.good_pages = set()
        self.good_images = set()
        self.left_out = {}
        """URLs and their reasons."""
        self.never_asked = set()
        self.asked_once = set()
        self.parked = set()
        for part in (self._robots, self._throttling, self._dead, self._http, self._opt_outs):
            part()
        for part in (self._links, self._images, self._sitemaps, self._traps):
            part()

    def site(self, routes=None):
        site = self.web.site(routes)
        self.seeds.append(site.url())
        self.good_pages.add(site.url())
        return site

    def page(self, site, path, body="<p>Good"):
        site.routes[path] = body
        self.good_pages.add(site.url(path))
        return site.url(path)

    def image(self, site, path):
        site.routes[path] = blob_png(site.url(path))
        self.good_images.add(site.url(path))
        return site.url(path)

    def bad(self, site, path, route, reason, *, asked=None):
        site.routes[path] = route
        self.left_out[site.url(path)] = reason
        {0: self.never_asked, 1: self.asked_once, None: set()}[asked].add(site.url(path))
        return site.url(path)

    def _robots(self):
        rules = f"\ufeffUser-agent: ShapeCrawl\nDisallow: /*.bak$\nCrawl-delay: {CRAWL_DELAY}\n"
        self.careful = site = self.site({"/robots.txt": redirect("/r.txt"), "/r.txt": rules})
        cdn = self.web.site({"/robots.txt": "User-agent: *\nDisallow: /private"})
        hidden = self.bad(cdn, "/private.png", blob_png(0), "robots", asked=0)
        site.routes["/"] = (
            links(self.bad(site, "/a.bak", "", "robots", asked=0), self.page(site, "/a.bak.html"))
            + f'<img src="{hidden}"><img src="{self.image(cdn, "/open.png")}">'
        )
        self.site({"/robots.txt": in_turn(Reply(status=503), Reply(status=404)), "/": "<p>Late"})

    def _throttling(self):
        def by_date():
            return Reply(
                status=503, headers={"Retry-After": email.utils.formatdate(time.time() + 3, usegmt=True)}
            )

        self.throttling = site = self.site()
        site.routes["/"] = links(
            self.page(site, "/1", in_turn(Reply(status=429, headers={"Retry-After": "1"}), "<p>One")),
            self.page(site, "/2", in_turn(by_date, "<p>Two")),
            self.page(site, "/3", in_turn(Reply(status=500), "<p>Three")),
            self.bad(site, "/4", Reply(status=500), "server_error"),
            self.bad(site, "/5", Reply(status=403), "forbidden", asked=1),
            self.bad(site, "/6", Reply(status=410), "gone", asked=1),
        )

    def _dead(self):
        closed = f"http://127.0.200.1:{free_ports(1)[0]}"
        hanging = self.web.site({"/*": lambda request: request.hang()})
        broken = self.web.site({"/robots.txt": Reply(status=500), "/": ""})
        away = self.web.site({"/": Reply(status=429, headers={"Retry-After": "86400"})})
        self.never_asked.add(broken.url())
        self.asked_once.add(away.url())
        self.seeds += [broken.url(), away.url()]
        self.seeds += [f"{origin}/{n}" for origin in (closed, hanging.origin) for n in range(8)]
        self.parked = {"127.0.200.1", hanging.host, broken.host, away.host}

    def _http(self):
        site = self.site()

        def raw(data):
            return lambda request: request.send(data)

        self.page(site, "/%C3%BC")
        site.routes |= {
            "/utf8": raw("HTTP/1.1 302 Found\r\nLocation: /ü\r\nContent-Length: 0\r\n\r\n".encode()),
            "/ping": redirect("/pong"),
        }
        site.routes["/"] = links(
            "/utf8",
            "/ping",
            self.bad(site, "/self", redirect("/self"), "redirect_loop", asked=1),
            self.page(site, "/odd", raw(b"HTTP/1.1 200 Gr\xfc\xdfe\r\nX-Odd: \xff\xfe\r\n\r\n<html><p>Odd")),
            self.page(site, "/gzip", Reply(gzip.compress(b"<p>Z"), headers={"Content-Encoding": "gzip"})),
            self.page(site, "/br", Reply(brotli.compress(b"<p>B"), headers={"Content-Encoding": "br"})),
            self.bad(site, "/cut", raw(OK + b"Content-Length: 999\r\n\r\n<p>Half"), "cut_off"),
            self.bad(
                site, "/film", Reply(b"0" * 999, headers={"Content-Type": "video/mp4"}), "type", asked=1
            ),
            self.bad(site, "/endless", endless, "too_large", asked=1),
            self.bad(site, "/bomb", bomb, "too_large", asked=1),
        )
        self.bad(site, "/pong", redirect("/ping"), "redirect_loop", asked=1)
        mislabelled = self.image(site, "/mislabelled")
        site.routes["/mislabelled"] = Reply(blob_png(1), headers={"Content-Type": "text/plain"})
        junk = self.bad(site, "/junk.png", blob_png(2)[:90], "bad_image", asked=1)
        site.routes["/"] += f'<img src="{mislabelled}"><img src="{junk}">'
        dripping = self.site()
        dripping.routes["/"] = links(self.bad(dripping, "/drip", drip, "too_slow", asked=1))

    def _opt_outs(self):
        site = self.site()

        def shy(name, reason):
            return f'<img src="{self.bad(site, f"/{name}.png", blob_png(name), reason, asked=0)}">'

        unfollowed = [self.bad(site, f"/unfollowed{n}", "", "nofollow", asked=0) for n in range(2)]
        tagged = Reply(blob_png(3), headers={"X-Robots-Tag": "noai"})
        noindex = (
            '<meta name="ROBOTS" content="NoIndex">' + shy("a", "noindex") + links(self.page(site, "/behind"))
        )
        site.routes["/"] = (
            links(
                self.bad(site, "/noindex", noindex, "noindex"),
                self.page(
                    site, "/nofollow", '<meta name="robots" content="nofollow">' + links(unfollowed[0])
                ),
                self.page(
                    site, "/noimages", Reply(shy("b", "noimageai"), headers={"X-Robots-Tag": "noimageai"})
                ),
            )
            + f'<a rel="nofollow" href="{unfollowed[1]}">x</a>'
            + f'<img src="{self.bad(site, "/c.png", tagged, "noai")}">'
        )

    def _links(self):
        site = self.site()
        for path in ("/dir/based", "/framed", "/area", "/refreshed", "/one"):
            self.page(site, path)
        self.asked_once.add(site.url("/one"))
        greek = '<meta charset="iso-8859-7"><title>Ελλάδα</title><b><i>broken</b>'.encode("iso-8859-7")
        self.greek = self.page(site, "/greek", greek)
        site.routes["/"] = links(
            self.page(site, "/base", '<base href="/dir/">' + links("based")),
            self.page(site, "/frames", '<frameset><frame src="/framed"></frameset>'),
            self.page(site, "/map", '<map><area href="/area"></map>'),
            self.page(site, "/refresh", '<meta http-equiv="refresh" content="0; URL=/refreshed">'),
            *("/one", "/x/../one#top", "/%6Fne?utm_source=a", "/one;jsessionid=1", "mailto:a@b", "http://["),
            self.greek,
        )

    def _images(self):
        site = self.site()
        placeholder, small = site.url("/placeholder.gif"), site.url("/small.png")
        self.never_asked |= {placeholder, small}
        names = ("large,2x", "picture", "lazy", "noscript", "og", "ld", "css", "linked")
        url = {name: self.image(site, f"/{name}.png") for name in names}
        site.routes["/"] = f"""
            <meta property="og:image" content="{url["og"]}">
            <script type="application/ld+json">{{"@type": "Product", "image": "{url["ld"]}"}}</script>
            <img src="{small}" srcset="{small} 100w, {url["large,2x"]} 800w">
            <picture><source srcset="{url["picture"]}"><img src="{placeholder}"></picture>
            <p><img src="{placeholder}" data-src="{url["lazy"]}"></p>
            <p><noscript><img src="{url["noscript"]}"></noscript></p>
            <div style="background: url('{url["css"]}')"></div><a href="{url["linked"]}">Full size</a>
            <img src="{self.bad(site, "/tiny.png", blob_png(4, size=8), "too_small")}">"""

    def _sitemaps(self):
        site = self.site({"/": "<p>No links"})
        orphans = [self.page(site, f"/orphan{n}") for n in range(3)]
        listed = self.image(site, "/listed.png")
        entry = f"<url><loc>{orphans[0]}</loc><i:image><i:loc>{listed}</i:loc></i:image></url>"
        spaces = (
            'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" '
            'xmlns:i="http://www.google.com/schemas/sitemap-image/1.1"'
        )
        site.routes |= {
            "/robots.txt": f"Sitemap: {site.url('/index.xml')}",
            "/index.xml": f"\n<sitemapindex {spaces}>"
            + "".join(
                f"<sitemap><loc>{site.url(path)}</loc></sitemap>"
                for path in ("/a.gz", "/b.txt", "/index.xml")
            )
            + "</sitemapindex>",
            "/a.gz": gzip.compress(gzip.compress(f"<urlset {spaces}>{entry}</urlset>".encode())),
            "/b.txt": f"\ufeff{orphans[1]}\r\n",
            "/sitemap.xml": f"<rss><channel><item><link>{orphans[2]}</link></item></channel></rss>",
        }

    def _traps(self):
        self.traps = [
            self.site({"/": links("/events/2026/12"), "/events/*": calendar}),
            self.site({"/": links("/shop?q=x"), "/shop": facets}),
            self.site({"/": links("more/"), "/more/*": links("more/")}),
        ]
        site = self.site({"/": links("/gallery?page=1")})
        for n in range(1, 501):
            shown = f'<img src="{self.image(site, f"/{n}.png")}">' if n % 10 == 0 else ""
            self.page(site, f"/gallery?page={n}", shown + links(f"/gallery?page={min(n + 1, 500)}"))
