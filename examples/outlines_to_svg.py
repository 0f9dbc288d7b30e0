"""Read `shapes.extracted`, and draw each image's outlines as an SVG file.

    pip install confluent-kafka
    python outlines_to_svg.py --kafka 127.0.0.1:9092 --out outlines

It needs nothing of shapecrawl but the topic. For each record it does the work, then notes the event's id,
then commits. So a crash loses nothing, and repeats at most one drawing, which gives the same file.
"""

import argparse
import json
import re
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from confluent_kafka import Consumer, KafkaError, KafkaException

# Longer than the topic keeps a record, so that an id is known for as long as its event can come again.
REMEMBER_SECONDS = 30 * 86_400


def drawing(event):
    """A file's name and text. Fields that it does not know are ignored, and absent ones have defaults."""
    if not re.fullmatch("[0-9a-f]{64}", event["sha256"]):
        raise ValueError("sha256 is no hash")
    paths = ""
    for shape in event.get("shapes", []):
        rings = [shape["polygon"], *shape.get("holes", [])]
        steps = " ".join("M" + " ".join(f"{x:g},{y:g}" for x, y in ring) + "Z" for ring in rings)
        paths += f'<path fill-rule="evenodd" d="{steps}"/>'
    box = f"0 0 {event['width']:d} {event['height']:d}"
    return (
        f"{event['sha256']}.svg",
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{paths}</svg>\n',
    )


def handle(message, seen, folder):
    try:
        event_id = dict(message.headers() or ())["ce_id"]
        name, text = drawing(json.loads(message.value()))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        # Stopping here would stop at the same record after each restart.
        print(f"Skipped {message.partition()}:{message.offset()}: {error!r}", file=sys.stderr)
        return
    if seen.execute("SELECT 1 FROM seen WHERE id = ?", [event_id]).fetchone():
        return
    (folder / name).write_text(text)
    print(folder / name, flush=True)
    with seen:
        seen.execute("INSERT INTO seen VALUES (?, ?)", [event_id, time.time()])
        seen.execute("DELETE FROM seen WHERE at < ?", [time.time() - REMEMBER_SECONDS])


def messages(consumer, until_end):
    at_end = set()
    while True:
        if (message := consumer.poll(1)) is None:
            continue
        if (error := message.error()) is None:
            at_end.discard(message.partition())
            yield message
        elif error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        else:
            at_end.add(message.partition())
            if until_end and at_end >= {held.partition for held in consumer.assignment()}:
                return


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kafka", required=True, metavar="HOST:PORT")
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--prefix", default="", help="the cluster's SHAPECRAWL_PREFIX")
    parser.add_argument("--group", default="outlines-to-svg")
    parser.add_argument("--until-end", action="store_true", help="stop when there is nothing more to read")
    parser.add_argument("-X", action="append", default=[], metavar="NAME=VALUE", help="a librdkafka setting")
    options = parser.parse_args()
    settings = {
        "bootstrap.servers": options.kafka,
        "group.id": options.group,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        **dict(setting.partition("=")[::2] for setting in options.X),
    }
    options.out.mkdir(parents=True, exist_ok=True)
    with (
        closing(sqlite3.connect(options.out / "seen.sqlite")) as seen,
        closing(Consumer(settings)) as consumer,
    ):
        seen.execute("CREATE TABLE IF NOT EXISTS seen (id BLOB PRIMARY KEY, at REAL)")
        seen.execute("CREATE INDEX IF NOT EXISTS by_age ON seen (at)")
        consumer.subscribe([options.prefix + "shapes.extracted"])
        for message in messages(consumer, options.until_end):
            handle(message, seen, options.out)
            try:
                consumer.commit(message, asynchronous=False)
            except KafkaException as error:
                # As in a rebalance. The record then comes again, and is known by its id.
                print(f"Not committed: {error}", file=sys.stderr)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
