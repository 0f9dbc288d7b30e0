"""A generated board: sections, lists of threads, and threads of one or more pages, in one of several styles.

As on real boards, most URLs show nothing of their own: sortings, print views, profiles, reply forms and
permalinks to single posts. A style decides the URLs, the anchors, and how some of those pages behave.
"""

import hashlib
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

_KINDS = ("list", "sorted", "thread", "reversed", "print", "reply", "quote", "post", "profile", "posts_by")
_LABELS = ("Next", "Print view", "Post a reply", "Quote", "Newest first", "Find all posts", "Home")
_THREADS_A_PAGE, _POSTS_A_PAGE = 20, 8
_ORDERS = ("author", "replies", "subject")

Place = tuple[str, int, int, int]
"""A kind, the number of a section, thread, post or member, a page counted from 0, and an order."""


@dataclass(frozen=True)
class Style:
    urls: str
    """One for each kind. What stands in brackets is left out on a first page."""
    permalink: str = "#{id}"
    labels: tuple[str, ...] = _LABELS
    numbered: bool = True
    """Whether pages are turned by numbers too, or only by Next."""
    post_shows: str = "post"
    """`post` alone, its whole `page`, or a `redirect` to that."""
    forms_need_login: bool = False
    gallery: bool = False
    """An item is a picture with a few comments, and a list shows it without a title."""


STYLES = {
    "queries": Style(
        "/viewforum.php?f={id}[&start={skip}] /viewforum.php?f={id}&sk={order}[&start={skip}] "
        "/viewtopic.php?t={id}[&start={skip}] /viewtopic.php?t={id}&sd=d[&start={skip}] "
        "/viewtopic.php?t={id}&view=print /posting.php?mode=reply&t={id} /posting.php?mode=quote&p={id} "
        "/viewtopic.php?p={id} /memberlist.php?mode=viewprofile&u={id} /search.php?author_id={id}",
        permalink="Re: {title}",
        post_shows="page",
    ),
    "paths": Style(
        "/forums/{slug}.{id}/[page-{page}] /forums/{slug}.{id}/[page-{page}]?order={order} "
        "/threads/{slug}.{id}/[page-{page}] /threads/{slug}.{id}/[page-{page}]?order=desc "
        "/threads/{slug}.{id}/print /threads/{slug}.{id}/reply /posts/{id}/quote /posts/{id}/ "
        "/members/{slug}/ /members/{slug}/content",
        post_shows="redirect",
    ),
    "gallery": Style(
        "/album/{slug}[/{page}] /album/{slug}/by-{order}[/{page}] /photo/{id}[/comments/{page}] "
        "/photo/{id}/latest[/{page}] /photo/{id}/print /photo/{id}/comment /comment/{id}/answer "
        "/comment/{id} /people/{slug} /people/{slug}/comments",
        permalink="{date}",
        gallery=True,
    ),
    "one-script": Style(
        "/index.php?board={id}.{skip} /index.php?board={id}.{skip};sort={order} /index.php?topic={id}.{skip} "
        "/index.php?topic={id}.{skip};desc /index.php?action=printpage;topic={id}.0 "
        "/index.php?action=post;topic={id}.0 /index.php?action=post;quote={id} /index.php?msg={id} "
        "/index.php?action=profile;u={id} /index.php?action=profile;area=showposts;u={id}",
        permalink="{date}",
        labels=("Weiter", "Drucken", "Antworten", "Zitieren", "Neueste zuerst", "Beiträge zeigen", "Start"),
        post_shows="page",
        forms_need_login=True,
    ),
    "misleading": Style(
        "/print/{id}[/{page}] /forum/{id}/{order}[/{page}] /profile/{slug}-{id}[/{page}] /page/{id}[/{page}] "
        "/thread/{id} /topic/{id} /item/{id} /view/{id} /board/{slug} /list/{slug}",
        permalink="Link",
        labels=("Older", "Plain text", "Answer", "Cite", "Turn round", "More by them", "Top"),
        numbered=False,
    ),
    "opaque": Style(" ".join(["/{hash}"] * len(_KINDS))),
}


@dataclass
class _Post:
    thread: int
    author: int
    text: str
    date: str
    picture: bool


class Board:
    def __init__(self, style: str, seed: int, threads: int) -> None:
        self._style, self._seed = STYLES[style], seed
        self._urls = dict(zip(_KINDS, self._style.urls.split(), strict=True))
        self._chance = chance = random.Random(f"{style} {seed}")
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
        self._words = ["".join(chance.choices(syllables, k=chance.randint(2, 3))) for _ in range(3000)]
        self._zipf = list(accumulate(1 / rank for rank in range(5, len(self._words) + 5)))
        self._members = [f"{word}{chance.choice(('', '', n))}" for n, word in enumerate(self._words[::-1])]
        self._members = list(dict.fromkeys(self._members))[: max(threads // 2, 2)]
        self._about = [self._prose(chance.choice((0, 0, 5, 20))) for _ in self._members]
        self._signatures = [self._prose(chance.choice((0, 8))) for _ in self._members]
        self._sections = [f"{self._words[900 + n]} {self._prose(n % 3)}".strip() for n in range(4)]
        self._section_of = chance.choices(range(4), (8, 4, 2, 1), k=threads)
        self._titles = [self._prose(chance.randint(1, 7)) for _ in range(threads)]
        self._footer = self._prose(60)
        self._posts: list[_Post] = []
        self._threads = [list(self._write(thread)) for thread in range(threads)]
        self._places = {self._path(*place): place for place in self._all_places()}

    def __len__(self) -> int:
        return len(self._places) + 1

    def thread_pages(self) -> list[str]:
        return [path for path, place in self._places.items() if place[0] == "thread"]

    def redirect(self, path: str) -> str | None:
        kind, number, _, _ = self._places.get(path, ("", 0, 0, 0))
        if kind == "post" and self._style.post_shows == "redirect":
            return self._path("thread", *self._page_of(number))
        return "/login" if kind in ("reply", "quote") and self._style.forms_need_login else None

    def html(self, path: str) -> str | None:
        if path == "/":
            title, body = "Board", "".join(self._section_row(n) for n in range(len(self._sections)))
        elif path == "/login":
            title, body = "Log in", "<p>Members only.</p>"
        elif path in self._places:
            title, body = self._page(*self._places[path])
        else:
            return None
        head = f'<meta charset=utf-8><title>{title}</title><a href="/">{self._style.labels[6]}</a>'
        return f"{head}<h1>{title}</h1>{body}<p>{self._footer}</p>"

    def _prose(self, length: int) -> str:
        return " ".join(self._chance.choices(self._words, cum_weights=self._zipf, k=length))

    def _write(self, thread: int) -> Iterator[int]:
        chance, gallery = self._chance, self._style.gallery
        for at in range(min(1 + int(chance.lognormvariate(0.3 if gallery else 1.4, 1)), 60)):
            text = self._prose(3 + int(chance.lognormvariate(2 if gallery else 3.3, 0.8)))
            if at and chance.random() < 0.2:
                text = f"<blockquote>{self._posts[-1].text}</blockquote> {text}"
            date = (
                f"{chance.randint(1, 28)} May {chance.randint(2010, 2024)}, {chance.randint(0, 23)}:{at:02}"
            )
            author = int(len(self._members) * chance.random() ** 2)
            self._posts.append(
                _Post(thread, author, text, date, not at if gallery else chance.random() < 0.02)
            )
            yield len(self._posts) - 1

    def _listed(self, section: int, order: int) -> list[int]:
        threads = [thread for thread, own in enumerate(self._section_of) if own == section]
        if order:
            random.Random(f"{self._seed} {order}").shuffle(threads)
        return threads

    def _pages(self, kind: str, number: int) -> int:
        if kind in ("list", "sorted"):
            return math.ceil(self._section_of.count(number) / _THREADS_A_PAGE) or 1
        return math.ceil(len(self._threads[number]) / _POSTS_A_PAGE) if kind in ("thread", "reversed") else 1

    def _page_of(self, post: int) -> tuple[int, int]:
        thread = self._posts[post].thread
        return thread, self._threads[thread].index(post) // _POSTS_A_PAGE

    def _all_places(self) -> Iterator[Place]:
        things = [self._sections] * 2 + [self._titles] * 4, [self._posts] * 2, [self._members] * 2
        for kind, count in zip(_KINDS, (len(some) for group in things for some in group), strict=True):
            for number in range(count):
                for order in range(1, len(_ORDERS) + 1) if kind == "sorted" else [0]:
                    yield from ((kind, number, page, order) for page in range(self._pages(kind, number)))

    def _path(self, kind: str, number: int, page: int = 0, order: int = 0) -> str:
        lists, url = kind in ("list", "sorted"), self._urls[kind]
        names = self._sections if lists else self._members if kind in _KINDS[-2:] else self._titles
        before, _, rest = url.partition("[")
        optional, _, after = rest.partition("]")
        return (before + (optional if page else "") + after).format(
            id=number + 1,
            page=page + 1,
            skip=page * (_THREADS_A_PAGE if lists else _POSTS_A_PAGE),
            order=_ORDERS[order - 1],
            slug=names[number].replace(" ", "-") if "{slug}" in url else "",
            hash=hashlib.sha256(f"{self._seed} {kind} {number} {page} {order}".encode()).hexdigest()[:10],
        )

    def _link(self, anchor: object, kind: str, number: int, page: int = 0, order: int = 0) -> str:
        return f' <a href="{self._path(kind, number, page, order).replace("&", "&amp;")}">{anchor}</a> '

    def _turns(self, kind: str, number: int, page: int, order: int) -> str:
        pages = self._pages(kind, number)
        shown = [n for n in range(pages) if n != page and (abs(n - page) <= 2 or n in (0, pages - 1))]
        numbers = [self._link(n + 1, kind, number, n, order) for n in shown if self._style.numbered]
        onward = self._link(self._style.labels[0], kind, number, page + 1, order) if page + 1 < pages else ""
        return f"<p>{''.join(numbers)}{onward}</p>"

    def _byline(self, number: int) -> str:
        post = self._posts[number]
        anchor = self._style.permalink.format(id=number + 1, title=self._titles[post.thread], date=post.date)
        author = self._link(self._members[post.author], "profile", post.author)
        return f"{self._link(anchor, 'post', number)} by {author}"

    def _section_row(self, section: int) -> str:
        latest = "".join(self._byline(self._threads[one][-1]) for one in self._listed(section, 0)[:1])
        return f"<p>{self._link(self._sections[section], 'list', section)} {latest}</p>"

    def _thread_row(self, thread: int) -> str:
        posts, anchor = self._threads[thread], "<span class=thumb></span>" if self._style.gallery else ""
        link = self._link(anchor or self._titles[thread], "thread", thread)
        return f"<p>{link} {len(posts) - 1} replies, the last {self._byline(posts[-1])}</p>"

    def _shown(self, number: int, *, plain: bool = False) -> str:
        post = self._posts[number]
        text = f"<p>{post.text}</p>" + (f'<img src="/files/{number}.png">' if post.picture else "")
        if plain:
            return f"<p>Posted by {self._members[post.author]} on {post.date}</p>{text}"
        quote = self._link(self._style.labels[3], "quote", number)
        return f"<p>{self._byline(number)}{quote}</p>{text}<p>{self._signatures[post.author]}</p>"

    def _page(self, kind: str, number: int, page: int, order: int) -> tuple[str, str]:
        labels = self._style.labels
        if kind in ("list", "sorted"):
            rows = self._listed(number, order)[page * _THREADS_A_PAGE :][:_THREADS_A_PAGE]
            sorts = "".join(self._link(by.title(), "sorted", number, 0, n) for n, by in enumerate(_ORDERS, 1))
            listing = "".join(map(self._thread_row, rows))
            return self._sections[number], sorts + listing + self._turns(kind, number, page, order)
        if kind == "profile":
            more = self._link(labels[5], "posts_by", number)
            return f"Profile of {self._members[number]}", f"<p>{self._about[number]}</p>{more}"
        if kind == "posts_by":
            own = [n for n, post in enumerate(self._posts) if post.author == number][-_POSTS_A_PAGE:]
            return f"Posts by {self._members[number]}", "".join(map(self._shown, own))
        if kind == "post" and self._style.post_shows == "page":
            return self._page("thread", *self._page_of(number), 0)
        thread = self._posts[number].thread if kind in ("post", "quote") else number
        title, posts = self._titles[thread], self._threads[thread]
        if kind == "post":
            return f"A post in {title}", self._shown(number) + self._link(title, "thread", thread)
        if kind == "print":
            return f"{labels[1]}: {title}", "".join(self._shown(post, plain=True) for post in posts)
        if kind in ("reply", "quote"):
            review = "".join(
                self._shown(n, plain=True) for n in ([number] if kind == "quote" else posts[-3:])
            )
            return f"{labels[2]}: {title}", f"<form><textarea></textarea></form>{review}"
        posts = (posts[::-1] if kind == "reversed" else posts)[page * _POSTS_A_PAGE :][:_POSTS_A_PAGE]
        tools = [self._link(self._sections[self._section_of[thread]], "list", self._section_of[thread])]
        tools += [
            self._link(labels[n], to, thread) for n, to in ((1, "print"), (2, "reply"), (4, "reversed"))
        ]
        return title, "".join([*tools, *map(self._shown, posts), self._turns(kind, thread, page, 0)])
