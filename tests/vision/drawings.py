"""Images with known outlines."""

import io

import numpy as np
from PIL import Image, ImageDraw

ARROW = [(60, 130), (220, 130), (220, 70), (340, 160), (220, 250), (220, 190), (60, 190), (100, 160)]
SIZE = (400, 320)


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def drawn(polygon=ARROW, ink="navy", paper="white", size=SIZE, mode="RGB"):
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).polygon(polygon, fill=ink)
    return image


def overlap(polygon, truth, size=SIZE):
    """Intersection over union."""
    found, wanted = (np.asarray(drawn(points, 1, 0, size, "1")) for points in (polygon, truth))
    return (found & wanted).sum() / (found | wanted).sum()


def cosine(first, second):
    return float(np.dot(first.vector.values, second.vector.values))


def svg(body, size='width="400" height="320"'):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {spaces} {size}>{body}</svg>".encode()


def mottled(colour):
    grains = np.random.default_rng(0).normal(colour, 25, (80, 100, 3)).clip(0, 255)
    return Image.fromarray(grains.astype(np.uint8)).resize(SIZE)


def photographed():
    """The arrow, with no plain backdrop."""
    return Image.composite(mottled((200, 70, 60)), mottled((90, 130, 70)), drawn(ink=255, paper=0, mode="L"))
