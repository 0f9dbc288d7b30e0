import io
import json
import tarfile

from shapecrawl.actions.add import Addition, Intake
from shapecrawl_schemas.records import decode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.backends.sqlite import SqliteStore
from tests.support.pictures import blob_png


def shard(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


async def test_captions_come_from_sidecars_and_shards(tmp_path, capsys):
    png, sent = blob_png(1), {}
    samples = {"0.json": b'{"caption": "in a shard"}', "0.png": png, "1.png": png, "1.txt": b"second"}
    files = {
        "a.png": png,
        "a.txt": "Café\r\n".encode("utf-16"),
        "b.png": png,
        "b.json": json.dumps({"caption": "theirs", "key": "b"}).encode(),
        "c.png": png,
        "c.json": b"{",
        "images/d.png": png,
        "outlines/d.json": b'{"text": "ours"}',
        "notes.txt": b"no image's",
        "set.tar": shard(samples),
        "torn.tar": shard({"0.png": png})[:600],
    }
    for name, data in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)

    async def send(record):
        image = decode(IMAGES_FOUND, record)
        sent[image.path.removeprefix("in/")] = image.text

    async def stored():
        pass

    store = await SqliteStore.open(tmp_path / "data", write=True)
    addition = Addition(Intake(store, send, stored), tmp_path / "data", "fine")
    await addition.add([tmp_path / "in"])
    await store.close()
    in_shard = {"set.tar/0.png": "in a shard", "set.tar/1.png": "second"}
    assert sent == {"a.png": "Café", "b.png": "theirs", "c.png": "", "images/d.png": "ours", **in_shard}
    said = capsys.readouterr().err
    assert "c.png gets no caption: its .json file is not valid" in said
    assert "torn.tar: the archive is damaged" in said
    assert addition.passed_over == 1
