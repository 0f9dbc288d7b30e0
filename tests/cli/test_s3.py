import gzip
import hashlib
import io
import json
import tarfile

from shapecrawl_runtime.s3_address import S3Address
from tests.support.pictures import blob_png
from tests.support.s3 import Relay, objects


def test_originals_warc_files_and_exports_go_to_s3(shell, web, s3, s3_place):
    def under(name):
        return objects(s3.client(f"{S3Address.parse(s3_place).key}/{name}"))

    def originals():
        return {data for name, data in under("files").items() if "/" in name}

    added, crawled = blob_png(1), blob_png(2)
    (shell.folder / "a.png").write_bytes(added)
    shell("add", "a.png")

    site = web.site({"/": "<title>Owls</title><img src=/b.png>", "/b.png": crawled})
    with Relay(s3.port) as relay:
        through = {"AWS_ENDPOINT_URL": relay.address}
        moved = shell("move-originals", env={"SHAPECRAWL_ORIGINALS": f"{s3_place}/files"})
        assert "Moved 1 file" in moved.stdout

        relay.cut = True
        variables = through | {"SHAPECRAWL_WARC_UPLOAD": f"{s3_place}/warc"}
        crawl = shell.start("crawl", site.url(), "--delay", 0, env=variables)
        assert any("Cannot use S3" in line and "/files" in line for line in crawl.stderr)
        relay.cut = False
        shell.finish(crawl)
    assert originals() == {added, crawled}
    [archive] = map(gzip.decompress, under("warc").values())
    assert b"<title>Owls" in archive and crawled in archive
    data = shell.folder / "shapecrawl-data"
    assert not [*data.glob("images/*/*"), *data.glob("warc/*.gz*")]

    shell("export", "images", "--out", f"{s3_place}/one/all.jsonl")
    assert len(under("one")["all.jsonl"].splitlines()) == 2
    shards = "export", "images", "--format", "webdataset", "--shard-size", 1, "--out", f"{s3_place}/shards/"
    shell(*shards)
    found = under("shards")
    assert sorted(found) == ["_SUCCESS", "shard-000000.tar", "shard-000001.tar"]
    with tarfile.open(fileobj=io.BytesIO(found["shard-000000.tar"])) as shard:
        assert len(shard.getnames()) == 3
    assert "is not empty" in shell(*shards, status=1).stderr
    shell("export", "images", "--format", "coco", "--out", f"{s3_place}/coco")
    coco = under("coco")
    listed = [f"images/{image['file_name']}" for image in json.loads(coco["annotations.json"])["images"]]
    assert len(listed) == 2 and set(coco) == {"_SUCCESS", "annotations.json", *listed}

    shell("remove", hashlib.sha256(added).hexdigest(), "--yes")
    assert originals() == {crawled}
    shell("host", "purge", site.url(), "--yes")
    assert originals() == set()
