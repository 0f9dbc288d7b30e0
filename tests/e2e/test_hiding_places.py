import base64

from tests.support.pictures import blob_png


def data(seed, size=200):
    return f"data:image/png;base64,{base64.b64encode(blob_png(seed, size)).decode()}"


def test_sheets_are_fetched_once_and_inline_images_never(embedded, web):
    css = f".a{{background:url(a.png)}} .b{{background:url(b.png)}} h1{{background:url({data(1)})}}"
    cdn = web.site(
        {
            "/robots.txt": "User-agent: *\nDisallow: /barred",
            "/site.css": f"@import 'barred.css'; {css}",
            "/a.png": blob_png(2, 200),
        },
        host="127.0.0.2",
    )
    head = f"<link rel=stylesheet href={cdn.url('/site.css')}><h1 class=a>Shapes</h1>"
    roof = '<svg width=200 height=160><title>roof</title><polygon points="100,10 190,150 10,150"/></svg>'
    site = web.site({"/": f"{head}{roof}<a href=two>two</a>", "/two": f"{head}{roof}<img src={data(3, 60)}>"})
    embedded.run("crawl", site.url(), "--delay", 0, "--no-sitemaps", "--max-pages", 2, "--min-size", 100)

    images = embedded.lines("export", "images")
    assert sorted(image["format"] for image in images) == ["png", "png", "svg"]
    assert all(image["shapes"] and image["pages"] == [site.url(), site.url("/two")] for image in images)
    assert cdn.paths() == ["/robots.txt", "/site.css", "/a.png"]
    assert site.paths() == ["/robots.txt", "/", "/two"]

    (drawing,) = (image for image in images if image["format"] == "svg")
    assert f"It was found on {site.url()}" in embedded.run("why", drawing["urls"][0]).stdout
