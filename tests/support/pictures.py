"""Small distinct drawings."""

import io
import math
import random

from PIL import Image, ImageDraw


def blob_png(seed, size=64):
    """A different polygon for each seed, on a transparent background."""
    chance, corners = random.Random(seed), []
    for step in range(12):
        radius, angle = size * chance.uniform(0.15, 0.45), step * math.tau / 12
        corners.append((size / 2 + radius * math.cos(angle), size / 2 + radius * math.sin(angle)))
    picture, file = Image.new("RGBA", (size, size)), io.BytesIO()
    ImageDraw.Draw(picture).polygon(corners, fill=tuple(chance.randrange(200) for _ in range(3)))
    picture.save(file, "PNG")
    return file.getvalue()


def recoloured(png, colour=(250, 120, 0)):
    """A picture with a transparent background, in another colour and at twice the size."""
    shape, file = Image.open(io.BytesIO(png)), io.BytesIO()
    picture = Image.new("RGBA", shape.size, colour)
    picture.putalpha(shape.getchannel("A"))
    picture.resize((2 * shape.width, 2 * shape.height)).save(file, "PNG")
    return file.getvalue()
