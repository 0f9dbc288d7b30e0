"""Sites that keep their pictures in every way that we know of, and a page that tries every way out."""

import base64
import hashlib
import io
import json
import select
import socket
import zlib

import pillow_heif
from PIL import Image

from tests.support.pictures import blob_png
from tests.support.web import Reply, redirect

ALLOWED = "127.0.0.0/16"
PAGES = ("/", "/app", "/list")

STATIC = """<!doctype html><title>Forms</title>
<link rel=stylesheet href=/site.css><link rel=icon href=/icon.png>
<style>div {min-height: 80px} .ruled {background: url(/style-element.png)}</style>
<a href=/app>app</a> <a href=/list>list</a> <a href=/ways-out>more</a>
<img src=/plain.png alt=plain> <img src="{data}" alt="in the page">
<img src=/small.png srcset="/small.png 1x, /large.png 3x">
<img src=/fallback.png srcset="/fallback.png 1x, /missing.png 3x">
<img src=/barred/picture.png> <img src=/spacer.png> <img src=/opted-out.png> <img src=/mislabelled.png>
<img src="{cdn}/hotlinked.png"> <img src="{inner}/guarded.png">
<div class=ruled></div><div class=sheet></div><div class=imported></div>
<div style="background-image: url(/style-attribute.png)"></div>
<video poster=/poster.png></video> <object data=/object.png></object>
<div data-whatever=/lazy.png></div> <amp-img src=/amp.png width=64 height=64></amp-img>
<img src=/template.png data-src="/never-{width}.png"> <a href=/gone.png><img src=/thumbnail.png></a>
<img src=/phone.heic> <img src=/endless.jpg> <img src=/variables.svg> <img src=/signed.png?s=%7e&utm_source=a>
<svg id=inline-logo role=img width=200 height=160><polygon points="100,10 190,150 10,150"/></svg>
<svg id=inline-icon width=16 height=16><circle cx=8 cy=8 r=6 /></svg>
<script type=application/json id=__NEXT_DATA__>{"props": {"photo": "/json.png", "unused": "/json-unused.png"}}
</script>
<script>
  const lazy = document.querySelector("[data-whatever]");
  lazy.style.backgroundImage = `url(${lazy.dataset.whatever})`;
  document.body.appendChild(new Image()).src = JSON.parse(__NEXT_DATA__.textContent).props.photo;
</script>"""

SHELL = """<!doctype html><title>Loading</title><link rel=stylesheet href=/shell.css>
<div id=root></div><script src=/library.js></script><script src={script}></script>"""

LIBRARY = """
const file = (name) => `/${name}.png`;
const show = (name, parent = root) => parent.appendChild(Object.assign(new Image(), {src: file(name)}));
const box = (style = "height: 90px") =>
  root.appendChild(Object.assign(document.createElement("div"), {style}));
"""

APP = """
fetch("/api/photos").then((answer) => answer.json()).then((names) => names.forEach((name) => show(name)));
fetch("{cdn}/open").then((answer) => answer.text()).then(show);
fetch("{cdn}/closed").then((answer) => answer.text()).then(show, () => {});
fetch("/as-data" + ".png").then((answer) => answer.blob()).then((blob) => {
  root.appendChild(new Image()).src = URL.createObjectURL(blob);
});
const sheet = document.head.appendChild(document.createElement("style")).sheet;
sheet.insertRule(`.made::before {content: ""; display: block; height: 90px;
  background: url(${file("rule")})}`);
box().className = "made";
box().className = "shell";
show("shadow", box().attachShadow({mode: "closed"}));
show("first").onload = () => show("after-load");
setTimeout(() => show("after-timer"), 700);
const drawn = Object.assign(new Image(), {src: file("canvas")});
drawn.onload = () =>
  root.appendChild(document.createElement("canvas")).getContext("2d").drawImage(drawn, 0, 0);
root.appendChild(document.createElement("iframe")).src = "{cdn}/frames/one";
root.appendChild(document.createElement("iframe")).src = "{cdn}/frames/shy";
box("height: 4000px");
const end = box();
new IntersectionObserver(([entry]) => entry.isIntersecting && show("scrolled-to", end)).observe(end);
"""

LIST = """
const list = box("height: 300px; overflow: auto");
const rows = list.appendChild(Object.assign(document.createElement("div"), {style: "height: 900px"}));
(list.onscroll = () => {
  rows.replaceChildren();
  show("row-" + Math.floor(list.scrollTop / 260), rows);
})();
"""

WAYS_OUT = """
const attempts = [
  () => new WebSocket("ws://{trap}/"),
  () => new WebTransport("https://{trap}/"),
  () => new EventSource("http://{trap}/"),
  () => navigator.sendBeacon("http://{trap}/", "x"),
  () => navigator.serviceWorker.register("/never.js"),
  () => new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://{trap}/")']))),
  () => window.open("http://{trap}/"),
  () => fetch("http://{trap}/", {method: "POST", body: "x"}),
  () => fetch("{inner}/secret"),
  () => fetch("/to-inner"),
  () => fetch("/barred/data"),
  () => fetch("/to-barred"),
  () => fetch("/huge").then((answer) => answer.text()).then((text) => text && show("never")),
  () => fetch("{file}").then(() => show("never")),
  () => {
    const peer = new RTCPeerConnection({iceServers: [{urls: "stun:{trap}"}]});
    peer.createDataChannel("x");
    return peer.setLocalDescription();
  },
  ...["prefetch", "preconnect", "dns-prefetch", "prerender"].map((rel) => () =>
    document.head.appendChild(Object.assign(document.createElement("link"), {rel, href: "http://{trap}/"}))),
];
Promise.allSettled(attempts.map(async (attempt) => attempt())).then(() => show("tried-all"));
"""

PICTURES = """plain small large fallback barred/picture icon style-element sheet imported style-attribute
poster object lazy json json-unused listed-1 listed-2 open closed as-data rule shell shadow first after-load
after-timer canvas scrolled-to row-0 row-1 row-2 tried-all never amp template thumbnail"""

VARIABLES = """<svg xmlns="http://www.w3.org/2000/svg" width="20" height="16">
<style>:root {--ink: #c00}</style><polygon fill="var(--ink)" points="10,1 19,15 1,15"/></svg>"""


def _heic(png):
    pillow_heif.from_pillow(Image.open(io.BytesIO(png)).convert("RGB")).save(file := io.BytesIO())
    return file.getvalue()


def _jpeg(png):
    Image.open(io.BytesIO(png)).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


class Trap:
    """A port that notices any connection or datagram."""

    def __init__(self):
        self._tcp = socket.create_server(("127.0.0.1", 0))
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(self._tcp.getsockname())
        self.address = "{}:{}".format(*self._tcp.getsockname())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tcp.close()
        self._udp.close()

    def reached(self):
        ready, _, _ = select.select([self._tcp, self._udp], [], [], 0)
        return {"tcp" if one is self._tcp else "udp" for one in ready}


class ScriptedWeb:
    def __init__(self, web, trap, file):
        self.names = {}
        """Each picture's, by its hash."""
        self.site, self.cdn, self.inner = web.site(), web.site(), web.site(host="127.9.0.1")
        data = "data:image/png;base64," + base64.b64encode(self._picture("data")).decode()
        places = {"cdn": self.cdn.origin, "inner": self.inner.origin, "trap": trap.address}

        def filled(text):
            for name, value in (places | {"data": data, "file": file.as_uri()}).items():
                text = text.replace(f"{{{name}}}", value)
            return text

        self.site.routes = {f"/{name}.png": self._picture(name) for name in PICTURES.split()} | {
            "/robots.txt": "User-agent: *\nDisallow: /barred/",
            "/": filled(STATIC),
            "/site.css": "@import url(more.css); .sheet {background: url(sheet.png)}",
            "/more.css": ".imported {background: url(imported.png)}",
            "/shell.css": ".shell {background: url(shell.png)}",
            "/spacer.png": self._picture("spacer", 8),
            "/opted-out.png": Reply(self._picture("opted-out"), headers={"X-Robots-Tag": "noindex"}),
            "/mislabelled.png": Reply(self._picture("mislabelled"), headers={"Content-Type": "text/plain"}),
            "/phone.heic": self._named("heic", _heic(blob_png(1, 64))),
            "/endless.jpg": self._named("endless", _jpeg(blob_png(2, 64))[:-2]),
            "/variables.svg": Reply(
                self._named("variables", VARIABLES.encode()), headers={"Content-Type": "image/svg+xml"}
            ),
            "/signed.png?s=%7e&utm_source=a": self._picture("signed"),
            "/app": SHELL.format(script="/moved.js"),
            "/list": SHELL.format(script="/list.js"),
            "/ways-out": SHELL.format(script="/ways-out.js"),
            "/library.js": LIBRARY,
            "/moved.js": redirect(self.cdn.url("/app.js")),
            "/list.js": LIST,
            "/ways-out.js": filled(WAYS_OUT),
            "/api/photos": json.dumps(["listed-1", "listed-2"]),
            "/to-inner": redirect(self.inner.url("/secret")),
            "/to-barred": redirect("/barred/data"),
            "/huge": b"x" * 16_000_000,
        }
        hotlinked = self._picture("hotlinked")
        self.cdn.routes = {
            "/app.js": filled(APP),
            "/open": Reply("open", headers={"Access-Control-Allow-Origin": "*"}),
            "/closed": "closed",
            "/hotlinked.png": lambda asked: hotlinked if "referer" in asked.headers else Reply(status=403),
            "/frames/one": "<img src=framed.png>",
            "/frames/framed.png": self._picture("framed"),
            "/frames/shy": "<meta name=robots content=noimageindex><img src=shy.png>",
            "/frames/shy.png": self._picture("shy"),
        }
        self.inner.routes = {"/guarded.png": self._picture("guarded"), "/secret": "secret"}

    def _picture(self, name, size=64):
        return self._named(name, blob_png(zlib.crc32(name.encode()), size))

    def _named(self, name, picture):
        self.names[hashlib.sha256(picture).hexdigest()] = name
        return picture
