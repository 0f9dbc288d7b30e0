import time
from dataclasses import replace

import numpy as np
import pytest

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.index import ann, quantized, sync, writer
from shapecrawl_search.index.vector_spaces import MEANING, SPACES
from shapecrawl_store.tables import IMAGES, LISTINGS
from tests.search.test_indexes import hash_of, images

__all__ = ["images"]


async def embed(images, numbers, model="a", dimensions=30):
    """Returns the vectors, by hash."""
    rows = await images.store.get(IMAGES, list(map(hash_of, numbers)))
    made = {sha256: images.vector(dimensions).astype("<f2") for sha256 in map(hash_of, numbers)}
    for sha256, row in rows.items():
        row.embedding = Embedding(model=model, vector=made[sha256].tobytes())
    await images.store.put(IMAGES, list(rows.values()))
    listings, now = await images.store.get(LISTINGS, list(rows)), time.time()
    await images.store.put(LISTINGS, [replace(row, changed_at=now) for row in listings.values()])
    return {sha256: vector.astype(np.float32) for sha256, vector in made.items()}


async def opened(images, model="a"):
    indexes = await images.open(model)
    await images.check(indexes)
    return indexes


def found(indexes, vector, top=100, among=None):
    return {hit.sha256: hit.score for hit in indexes.nearest(MEANING, vector, top, among)}


async def test_each_model_meets_only_its_own_vectors_and_a_change_of_model_writes_nothing(images):
    await images.trace(range(10))
    made = {
        "a": await embed(images, range(3)),
        "b": await embed(images, range(3, 5), "b"),
        "c": await embed(images, range(5, 9), "c", 7),
    }
    await opened(images)
    before = images.files()
    for model, vectors in made.items():
        indexes, query = await opened(images, model), next(iter(vectors.values()))
        exact = {sha256: vector @ query for sha256, vector in vectors.items()}
        assert found(indexes, query) == pytest.approx(exact, abs=0.01)
        assert (indexes.count(MEANING), indexes.lacking()) == (len(vectors), 10 - len(vectors))
    assert found(await opened(images, "d"), query) == {}
    assert images.files() == before
    with pytest.raises(ShapecrawlError, match="differ in length"):
        found(indexes, images.vector(8))


async def test_the_count_of_lacking_images_follows_every_change(images):
    await images.trace(range(40))
    await embed(images, range(30))
    indexes = await opened(images)
    assert indexes.lacking() == 10
    await embed(images, [0, 1], "b")
    await embed(images, [2, 39])
    await images.drop([3, 38])
    await images.check(indexes)
    assert (indexes.count(MEANING), indexes.lacking()) == (28, 10)


@pytest.mark.parametrize("change", ["new", "version"])
async def test_a_space_is_built_alone(images, monkeypatch, change):
    monkeypatch.setattr(sync, "SAVE_EVERY", 15)
    # Or a slow run would reach the rewrite of the words.
    monkeypatch.setattr(writer, "_LINGER_SECONDS_AN_IMAGE", 100)
    await images.trace(range(40))
    made = await embed(images, range(40))
    with monkeypatch.context() as earlier:
        if change == "new":
            earlier.delitem(SPACES, MEANING)
        else:
            earlier.setitem(SPACES, MEANING, replace(SPACES[MEANING], version=0))
        await images.check()
        made |= await embed(images, [7])
        await images.check()
    others = {item for item in images.files().items() if MEANING not in item[0].name}
    indexes = await opened(images)
    assert {path for path, _ in others - images.files().items()} == {images.folder / "manifest"}
    assert not list(images.folder.rglob(f"{MEANING}@0*"))
    query = made[hash_of(7)]
    assert found(indexes, query) == pytest.approx({key: one @ query for key, one in made.items()}, abs=0.01)
    assert await images.check() == 0


@pytest.mark.parametrize(("count", "clustered_from"), [(1, 1000), (120, 1000), (120, 100)])
async def test_a_removed_image_leaves_no_vector_in_any_file(images, monkeypatch, count, clustered_from):
    monkeypatch.setattr(ann, "SCANNED_WHOLE_BELOW", clustered_from)
    monkeypatch.setattr(sync, "BATCH_ROWS", 50)
    monkeypatch.setattr(sync, "SAVE_EVERY", 50)
    await images.trace(range(count))
    gone, traces = hash_of(0), []
    for numbers in (range(count), [0]):
        await images.trace([0])
        made = await embed(images, numbers)
        server = await opened(images)
        spread = quantized._spread(made[gone][None])[0]
        traces.append(np.rint(spread / (np.abs(spread).max() / 127)).astype(np.int8).tobytes())
        stored = (await images.store.get(IMAGES, [gone]))[gone]
        traces += [np.array(shape.vector.values, np.float32).tobytes() for shape in stored.shapes]

    def on_disk():
        contents = [path.read_bytes() for path in images.files()]
        return sum(any(trace in content for content in contents) for trace in traces)

    def blank_short_codes():
        return [int((~np.load(path).any(axis=1)).sum()) for path in images.folder.rglob("*.short.npy")]

    assert on_disk() == (4 if count == 1 else 8)
    assert blank_short_codes() == [0] * (count > clustered_from)
    await images.drop([0])
    assert await images.check(server) == 1
    assert on_disk() == 0
    assert blank_short_codes() == [1] * (count > clustered_from)
    assert len(found(server, made[gone], 200)) == count - 1
    assert await images.check() == 0


def test_no_cluster_s_centre_is_a_stored_vector():
    random = np.random.default_rng(0)
    sample = random.normal(size=(400, 8)).astype(np.float32)
    sample[:5] *= 100
    centres = ann.cluster_centres(sample, 20, spherical=False)
    assert np.linalg.norm(sample[:, None] - centres, axis=2).min() > 0.01


def test_short_codes_find_the_true_neighbours_and_change_no_score(tmp_path, monkeypatch):
    monkeypatch.setattr(ann, "SCANNED_WHOLE_BELOW", 1000)
    monkeypatch.setattr(quantized, "_CODES_SCANNED", 1000)
    monkeypatch.setattr(quantized, "_LEAST_RESCORED", 100)
    random = np.random.default_rng(0)
    vectors = random.normal(size=(30, 64))[random.integers(30, size=2000)] + random.normal(size=(2000, 64))
    vectors[:, 0] += 20  # Real embeddings have such a number.
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    quantized.QuantizedFile.write(tmp_path / "plain", vectors)
    plain = quantized.QuantizedFile(tmp_path / "plain")
    quantized.QuantizedFile.merge(tmp_path / "large", [(plain, np.ones(2000, bool))])
    large, recalls = quantized.QuantizedFile(tmp_path / "large"), []
    for query in vectors[:20] - vectors.mean(axis=0):
        scores, rows = large.nearest(query, 10)
        recalls.append(np.isin(rows, np.argsort(-vectors @ query)[:10]).mean())
        assert scores == pytest.approx(vectors[rows] @ query, abs=0.003)
        assert scores == pytest.approx(plain.nearest(query, 10, np.isin(range(2000), rows))[0], abs=1e-6)
    assert np.mean(recalls) >= 0.95
    assert len(large.nearest(query, 2000)[1]) == 2000
