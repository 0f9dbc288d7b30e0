"""One crawl in one process, which is killed again and again and once runs out of disk."""

import asyncio
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.support.web import LoopbackWeb
from scripts.chaos.outcome import outcome_of
from scripts.chaos.site import Site, bad_manners, repeats
from scripts.chaos.trial import TIMEOUT_SECONDS, Trial, add_watch, crawl_arguments, wait_for_share
from tests.support.deployment import Deployment

# A file system of a given size, which only this command sees, and which needs no root.
_ON_A_SMALL_DISK = """
mount -t tmpfs -o "size=$1" small "$SHAPECRAWL_DATA" && cp -a "$2/." "$SHAPECRAWL_DATA" || exit 99
kept=$2; shift 2
"$@"; status=$?
rm -r "$kept" && cp -a "$SHAPECRAWL_DATA" "$kept" && exit $status
"""
_PAGE_BYTES = 4096


def crawl_embedded(web: LoopbackWeb, site: Site, folder: Path, seed: int, *, kills: int) -> Trial:
    web.log.clear()
    folder.mkdir(parents=True)
    chance, problems, arguments = random.Random(seed), [], crawl_arguments(web, site)
    with Deployment(folder, {"SHAPECRAWL_MODELS": "on" if site.optional_services else "off"}) as deployment:
        if site.optional_services:
            add_watch(deployment)
        for number, share in enumerate(sorted(chance.uniform(0.01, 0.7) for _ in range(kills))):
            crawl = deployment.launch(*arguments)
            wait_for_share(web, site, share, crawl)
            crawl.kill()
            crawl.wait()
            if number == 0:
                problems += _fill_the_disk(
                    deployment, arguments, free_bytes=chance.randrange(200, 600) * site.requests
                )
        deployment.run(*arguments, timeout=TIMEOUT_SECONDS)
        outcome = asyncio.run(outcome_of(deployment))
    return Trial(
        outcome, [*problems, *bad_manners(web.log, site.delay)], kills + bool(kills), repeats(web.log).total()
    )


def _fill_the_disk(deployment: Deployment, arguments: list[object], free_bytes: int) -> list[str]:
    data, small = Path(deployment.settings["data"]), deployment.folder / "small"
    small.mkdir()
    used = sum(file.stat().st_size + _PAGE_BYTES for file in data.rglob("*"))
    mounting = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        _ON_A_SMALL_DISK,
        "sh",
        used + free_bytes,
        data,
    ]
    done = subprocess.run(
        list(map(str, [*mounting, sys.executable, "-m", "shapecrawl", *arguments])),
        env=os.environ | deployment.variables | {"SHAPECRAWL_DATA": str(small)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    shutil.rmtree(small)
    if done.returncode == 1 and "free space" in done.stderr and "Traceback" not in done.stderr:
        return []
    return [f"on a full disk the command ended with status {done.returncode}: {done.stderr[-500:]}"]
