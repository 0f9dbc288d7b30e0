"""CPU for an embedding beside plain transformers, and the peak memory of the embedder's worker."""

import argparse
import asyncio
import functools
import hashlib
import io
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.support.product import public_data
from shapecrawl_embedder import jobs
from shapecrawl_models import hub
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.jobs import ImageJob, JobName

BATCH = 16
OUTLINED = 4
Program = Callable[[Sequence[jobs.Work], Settings], object]


@functools.cache
def _plain_model(name: str) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = hub.fetch(name)
    model = transformers.AutoModel.from_pretrained(folder).eval()
    return model, transformers.SiglipImageProcessorPil.from_pretrained(folder)


def plain(batch: Sequence[jobs.Work], settings: Settings) -> object:
    """As the model's card shows it, in 32-bit floats."""
    import torch

    model, processor = _plain_model(settings.embedding_model)
    pictures = [Image.open(io.BytesIO(body)).convert("RGB") for _, body in batch]
    with torch.inference_mode():
        return model.get_image_features(**processor(images=pictures, return_tensors="pt"))


def measured(program: Program, batch: Sequence[jobs.Work], settings: Settings) -> tuple[float, float]:
    """Runs in a worker. The CPU seconds of this batch, and the worker's peak MiB so far."""
    start = time.process_time()
    results = program(batch, settings)
    seconds = time.process_time() - start
    if isinstance(results, list) and (problems := [one.problem for one in results if one.problem]):
        raise RuntimeError(problems[0])
    [peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak) / 1024


def work_on(file: Path, job: JobName, version: str) -> jobs.Work:
    body = file.read_bytes()
    width, height = Image.open(file).size
    sha256 = hashlib.sha256(body).hexdigest()
    return ImageJob(sha256=sha256, job=job, version=version, asked_at=0, width=width, height=height), body


def show(name: str, count: int, costs: Sequence[tuple[float, float]]) -> float:
    seconds, peaks = np.array(costs).T
    print(f"| {name} | {count} | {1000 * seconds.sum() / count:,.0f} | {peaks.max():,.0f} |", flush=True)
    return float(seconds.sum())


async def compare(files: Sequence[Path], settings: Settings) -> None:
    # One thread each, since threads that wait for one another would count as work.
    ours, peer = WorkerPool(1, 3600, settings.model_memory), WorkerPool(1, 3600, 2**20)
    programs: dict[str, tuple[WorkerPool, Program]] = {
        "plain transformers": (peer, plain),
        "the embedder": (ours, jobs.embed),
    }
    works = [work_on(file, "embedding", settings.embedding_model) for file in files]
    costs: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
    print("| program | pictures | CPU ms a picture | peak MiB |\n|---|---:|---:|---:|")
    try:
        for pool, program in programs.values():  # Loading is not counted.
            await pool.run(measured, program, works[:1], settings)
        # In turns, so that both meet the machine in the same state.
        for start in range(0, len(works), BATCH):
            for name, (pool, program) in programs.items():
                costs[name].append(await pool.run(measured, program, works[start : start + BATCH], settings))
        await peer.close()
        theirs, own = (show(name, len(works), costs[name]) for name in programs)
        for level in "fine", "best":
            first, *rest = (work_on(file, "subject", level) for file in files[: OUTLINED + 1])
            await ours.run(measured, jobs.outline, [first], settings)
            cost = await ours.run(measured, jobs.outline, rest, settings)
            show(f"the embedder, then `{level}` outlines", len(rest), [cost])
        print(f"\nAn embedding takes {own / theirs:.2f} of plain transformers' CPU.", flush=True)
    finally:
        await ours.close()
        await peer.close()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks embedding", description=__doc__)
    parser.add_argument("--pictures", type=int, default=3 * BATCH)
    options = parser.parse_args()
    if options.pictures < 2:
        parser.error("--pictures must be at least 2")
    settings = Settings(kafka=None, mongo=None, models="on")
    hub.prepare(settings, [settings.embedding_model, settings.subject_model, settings.edge_model])
    asyncio.run(compare(sorted(public_data("photos").glob("*.jpg"))[: options.pictures], settings))
