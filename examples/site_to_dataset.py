"""Crawl a site, and write its pictures as a COCO data set with their outlines as masks.

    python site_to_dataset.py https://your.site/ dataset --contact you@example.org
    python site_to_dataset.py https://your.site/ stars --contact you@example.org --like star.png

A second run fetches only what the first one did not reach.
"""

import argparse
import sys
from pathlib import Path

import shapecrawl


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("url")
    parser.add_argument("dataset", type=Path, help="a new or empty folder")
    parser.add_argument("--contact", required=True, help="sent to the site's owner in the User-Agent")
    parser.add_argument("--like", type=Path, help="keep only the pictures that have this one's shape")
    parser.add_argument("--min-score", type=float, default=0.7, help="how alike they must be")
    parser.add_argument("--max-pages", type=int, default=50)
    parser.add_argument("--delay", type=float, default=1)
    given = parser.parse_args()

    with shapecrawl.open(contact=given.contact) as index:
        crawl = index.crawl(given.url, name="dataset", max_pages=given.max_pages, delay=given.delay)
        print(f"{crawl.pages} pages gave {crawl.images} images. Left out: {crawl.left_out or 'nothing'}.")

        if given.like:
            chosen = index.search(image=given.like, min_score=given.min_score, crawl=crawl.name)
        else:
            chosen = index.images(crawl=crawl.name)
        # A picture without an outline would have no mask.
        traced = [image for image in chosen if image.shapes]

        export = index.export(given.dataset, traced, format="coco")
        print(f"Images in {export.path}: {export.exported}. Left out: {export.left_out}.")


if __name__ == "__main__":
    try:
        main()
    except shapecrawl.ShapecrawlError as error:
        sys.exit(f"Error: {error}")
