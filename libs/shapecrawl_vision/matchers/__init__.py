"""Ways to compare outlines, by name."""

from shapecrawl_vision.matchers import heights, scale_space, shape_context, summaries, turning
from shapecrawl_vision.matchers.interface import Matcher

MATCHERS = {
    "default": Matcher(heights.distances, half=0.35, lowest=0.12),
    "global": Matcher(summaries.global_distances, half=0.2),
    "hu": Matcher(summaries.hu_distances, half=0.3),
    "fourier": Matcher(summaries.fourier_distances, half=0.3),
    "css": Matcher(scale_space.distances, half=0.4),
    "shape-context": Matcher(shape_context.distances, half=0.6),
    "turning": Matcher(turning.distances, half=0.5),
}
