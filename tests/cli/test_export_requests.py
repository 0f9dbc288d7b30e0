import pytest

from shapecrawl.base.whole_files import whole_file
from shapecrawl.commands.export import Export, Format, ImagesAs, Records
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports import FORMATS


@pytest.mark.parametrize(
    ("records", "options", "cause"),
    [
        ("pages", {"format": Format.coco, "out": "set"}, "holds images"),
        ("pages", {"text": "fox"}, "by crawl and host"),
        ("broken-links", {"min_size": 0}, "by crawl and host"),
        ("images", {"all": True}, "Only pages"),
        ("images", {"format": Format.folder}, "is a folder of files"),
        ("images", {"out": "a.xlsx"}, "does not tell the format"),
        ("images", {"out": "."}, "does not tell the format"),
        ("images", {"format": Format.csv, "out": "."}, "is a single file"),
        ("images", {"format": Format.csv, "out": "a.parquet"}, "named as a .parquet"),
        ("images", {"format": Format.coco, "out": "a.json"}, "makes a folder"),
        ("images", {"images_as": ImagesAs.png}, "holds no image files"),
        (
            "images",
            {"format": Format.coco, "out": "set", "images_as": ImagesAs.original},
            "training code",
        ),
        ("images", {"out": "a.tar", "shard_size": "10"}, "with a folder"),
        ("images", {"shard_size": "10k"}, "not a shard's size"),
        ("images", {"shard_size": "0"}, "not a shard's size"),
    ],
)
async def test_what_makes_no_sense_is_refused_with_its_cause(tmp_path, monkeypatch, records, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ShapecrawlError, match=cause):
        await Export(records=Records(records), **options).run(Settings())
    assert not list(tmp_path.iterdir())


def test_the_command_offers_every_format():
    assert list(Format) == list(FORMATS)


@pytest.mark.parametrize("name", ["old", "link"])
def test_an_interrupted_export_replaces_nothing(tmp_path, name):
    (tmp_path / "old").write_text("before")
    (tmp_path / "link").symlink_to("old")
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / name) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before", "before"]
