"""Work on stored images, as the command and the API ask for it and wait for it."""

import asyncio

import pytest

from shapecrawl.actions import jobs
from shapecrawl.options.crawl import CrawlOptions, changes
from shapecrawl.options.images import Effort
from shapecrawl_control.dead_letters import Letter, judge_job
from shapecrawl_indexer.enrichment.needs import job_row
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.jobs import ImageJob
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import IMAGES_TODO
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import JOBS
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, serving

HASH = "ab" * 32


@pytest.fixture
def folder(tmp_path):
    with Deployment(tmp_path, {"SHAPECRAWL_WORKERS": "1"}) as deployment:
        yield deployment


def test_stored_images_follow_a_crawls_outlines_and_are_reprocessed_beside_a_server(folder, web, test_data):
    photo = (test_data / "faces/2008_001009.jpg").read_bytes()
    site = web.site({"/": '<img src="a.jpg">', "/a.jpg": photo})
    folder.run("crawl", site.url(), "--delay", 0, "--outlines", "fast")
    asked = len(site.paths())

    assert "--outlines fine (was fast)" in folder.run("crawl", "--outlines", "fine").stderr
    assert folder.lines("export", "images")[0]["shapes"][0]["method"] == "grabcut"

    with serving(folder, SHAPECRAWL_TOKEN="owner-" * 4, SHAPECRAWL_READ_TOKEN="reader-" * 4) as api:
        api.headers["Authorization"] = "Bearer " + "reader-" * 4
        assert api.post("reprocessings", json={"faces": True}).status_code == 403
        api.headers["Authorization"] = "Bearer " + "owner-" * 4
        for wrong in (
            {"crawl": "birds"},
            {"detectors": ["dlib"]},
            {"outlines": "best"},
            {"embeddings": True},
        ):
            assert answer(api.post("reprocessings", json=wrong), 422)["fields"].keys() == wrong.keys()
        best = api.patch("crawls/default", json={"settings": {"outlines": "best"}})
        assert "needs the models" in answer(best, 422)["fields"]["outlines"]

        done = folder.run("reprocess", "--crawl", "default", "--detector", "haar")
        assert "Looked at 1 image: 1 job done, 0 failed." in done.stderr
        started = api.post("reprocessings", json={"detectors": ["haar"]})
        address = api.base_url.join(started.headers["Location"])
        eventually(lambda: answer(api.get(address))["finished"])
        assert [answer(api.get(address))[name] for name in ("images", "jobs")] == [1, 0]
        assert {"job": "embedding", "waiting": 1, "failed": 0, "estimated": False} in answer(api.get("jobs"))[
            "jobs"
        ]
    assert "next start" not in api.log.read_text()
    assert len(folder.lines("export", "images")[0]["faces"]) == 2
    assert len(site.paths()) == asked


def test_a_file_that_was_not_kept_is_a_failure(folder, tmp_path):
    folder.variables["SHAPECRAWL_KEEP_ORIGINALS"] = "false"
    (tmp_path / "a.png").write_bytes(blob_png(1))
    folder.run("add", tmp_path / "a.png")
    done = folder.run("reprocess", "--faces", check=False)
    assert done.returncode == 1
    assert "1 detector run failed: its file was not kept" in done.stderr
    (status,) = folder.lines("status", "--json")
    assert {"job": "detectors", "waiting": 0, "failed": 1, "estimated": False} in status["jobs"]
    assert status["job_failures"][0]["problem"] == "its file was not kept"


def test_a_model_that_cannot_be_had_leaves_no_data_folder(folder, models, tmp_path):
    folder.variables |= models | {"SHAPECRAWL_EMBEDDING_MODEL": str(tmp_path / "none")}
    done = folder.run("add", tmp_path, check=False)
    assert (done.returncode, str(tmp_path / "none") in done.stderr) == (1, True)
    assert not (tmp_path / "data").exists()


def test_best_is_a_flag_that_any_other_level_clears():
    best = CrawlOptions(outlines=Effort.best).crawl_settings()
    assert (best.outlines, best.best_outlines) == ("fine", True)
    assert CrawlOptions(delay=2).crawl_settings(over=best).outline_level == "best"
    for level in (Effort.fine, Effort.fast):
        other = CrawlOptions(outlines=level).crawl_settings(over=best)
        assert (other.outlines, other.best_outlines) == (level, False)
        assert changes(best, other) == f"--outlines {level} (was best)"


@pytest.mark.parametrize(
    ("mode", "state", "remedy"),
    [
        ("embedded", "waiting", "its models may be off"),
        ("cluster", "waiting", "No indexer hands them out"),
        ("cluster", "leased", "Start `shapecrawl run embedder`"),
    ],
)
def test_a_wait_for_jobs_that_nobody_does_ends_and_leaves_them(
    mode, state, remedy, request, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0.2)
    variables = request.getfixturevalue("cluster_env") if mode == "cluster" else {}
    settings = Settings(**Deployment(tmp_path, variables).settings, models="on")
    row = job_row(HASH, ("embedding", ""), 1, urgent=True)
    row.state = state

    async def wait():
        store = await open_store(settings, write=True)
        try:
            await store.put(JOBS, [row])
            finished = await jobs.JobWatch(store, settings, here=False).wait_for_urgent()
            return finished, await store.get(JOBS, [row.id])
        finally:
            await store.close()

    assert asyncio.run(wait()) == (False, {row.id: row})
    assert remedy in capsys.readouterr().err


def test_a_dead_letter_of_a_job_names_its_image_and_the_way_to_try_again():
    job = ImageJob(sha256=HASH, job="outlines", version="fast", asked_at=1, width=9, height=9)
    record = encode(IMAGES_TODO, HASH, job, b"file")
    headers = {name: value.decode() for name, value in record.headers.items()}
    event = DeadLetter(
        topic="images.todo",
        partition=0,
        offset=0,
        service="shaper",
        reason="fault",
        detail="",
        at=2,
        headers=headers,
    )
    letter, row = Letter(event, HASH, b"file"), job_row(HASH, ("outlines", "fast"), 1)
    assert (letter.subject, letter.about) == (f"outlines of {HASH}", None)
    assert [judge_job(letter, one).outcome for one in (None, row)] == ["not_needed"] * 2
    row.state = "failed"
    assert "`shapecrawl reprocess --outlines fast`" in judge_job(letter, row).explanation
