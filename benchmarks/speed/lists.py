"""Whether `import` gives img2dataset's pictures and captions, and its memory as a list grows."""

import argparse
import csv
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import peers
from benchmarks.support import image_sets
from benchmarks.support.product import embedded_environment
from benchmarks.support.servers import scratch
from benchmarks.support.usage import cost_of
from benchmarks.support.web import LoopbackWeb

COUNT, HOSTS = 60, 3
CAPTIONS = ("A fox, asleep", 'The "old" mill', "Café in Zürich", "東京の夜", "#sunset; =1+1", "two\nlines")
COMMAND = (sys.executable, "-m", "shapecrawl")

Sample = tuple[str, str, str, float]
"""A row's URL, its file's SHA-256, its caption and its other column."""


def ours(name: str, folder: Path) -> set[Sample]:
    environment = embedded_environment(folder / "data")
    cost_of([*COMMAND, "import", name, "--delay", 0, "--outlines", "fast"], folder, environment)
    lines = subprocess.check_output([*COMMAND, "export", "images"], env=environment).splitlines()
    return {
        (row["url"], image["sha256"], row["caption"], row["list_score"])
        for image in map(json.loads, lines)
        for row in image["rows"]
    }


def peer(name: str, folder: Path) -> set[Sample]:
    """It keeps the files as they came."""
    options = {"url_list": name, "input_format": name.partition(".")[2], "output_folder": "out"}
    options |= {"url_col": "URL", "caption_col": "TEXT", "save_additional_columns": '["score"]'}
    options |= {"disable_all_reencoding": "True", "thread_count": "4"}
    command = [peers.installed("img2dataset"), *(f"--{key}={value}" for key, value in options.items())]
    cost_of(command, folder, peers.environment())
    samples = set()
    for image in folder.glob("out/*/*.jpg"):
        record = json.loads(image.with_suffix(".json").read_text())
        sha256, caption = (
            hashlib.sha256(image.read_bytes()).hexdigest(),
            image.with_suffix(".txt").read_text(),
        )
        samples.add((record["url"], sha256, caption, record["score"]))
    return samples


def compare() -> bool:
    files, same = image_sets.photographs(COUNT), True
    print("| list | rows | img2dataset | shapecrawl | the same in both |\n|---" + "|---:" * 4 + "|")
    with LoopbackWeb(lambda _, path: files.get(path.partition("?")[0])) as web:
        urls = [web.origin(number % HOSTS) + path for number, path in enumerate(files)]
        urls += [*urls[:3], *(f"{urls[3]}?copy={n}" for n in range(5)), f"{web.origin(0)}/gone.jpg", "none"]
        rows = [
            {"URL": url, "TEXT": f"{CAPTIONS[n % len(CAPTIONS)]} {n}", "score": n / 8}
            for n, url in enumerate(urls)
        ]
        for name in ("list.csv", "list.parquet"):
            with scratch() as folder:
                pq.write_table(pa.Table.from_pylist(rows), folder / "list.parquet")
                with (folder / "list.csv").open("w", newline="", encoding="utf-8") as file:
                    csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
                theirs, own = peer(name, folder), ours(name, folder)
            print(f"| {name} | {len(rows)} | {len(theirs)} | {len(own)} | {len(theirs & own)} |", flush=True)
            same &= bool(own) and theirs == own
    return same


def measure(sizes: list[int]) -> None:
    """The host is blocked, so every row is read, queued and accounted for, and none is fetched."""
    print("\n| rows | CPU s | wall s | peak MB |\n" + "|---:" * 4 + "|")
    for size in sizes:
        with scratch() as folder:
            with (folder / "list.csv").open("w") as file:
                file.write("url,caption,score\n")
                file.writelines(f"http://127.1.0.1/{n}.jpg,Picture number {n},{n / 8}\n" for n in range(size))
            environment = embedded_environment(folder / "data")
            cost_of([*COMMAND, "host", "block", "127.1.0.1"], folder, environment)
            # It ends with status 1, since no image is stored.
            cost = cost_of(
                ["sh", "-c", '"$@"; true', "sh", *COMMAND, "import", "list.csv"], folder, environment
            )
            said = (folder / "output").read_text()
            if f"{size:,} waiting" not in said:
                sys.exit(said)
            print(f"| {size:,} | {cost.cells()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks lists", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000], help="The lists' sizes.")
    parser.add_argument("--no-peer", action="store_true", help="Only measure memory.")
    arguments = parser.parse_args()
    if not arguments.no_peer and not compare():
        sys.exit("The two differ.")
    if arguments.rows:
        measure(arguments.rows)
