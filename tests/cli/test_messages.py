import json
import socket
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapecrawl.base.terminal import harmless, json_line
from shapecrawl.runner import near_misses

SEED = "http://seed.invalid/"


@pytest.mark.parametrize(
    ("arguments", "env", "status", "words"),
    [
        (["crawl"], {"SHAPECRAWL_DELEY": "2"}, 1, ["Give a URL", "Did you mean SHAPECRAWL_DELAY"]),
        (["crawl", "htp://127.0.0.1/"], {}, 1, ["http://"]),
        (["crawl", SEED, "--max-page", "3"], {}, 2, ["--max-pages"]),
        (["crawl", SEED, "--delay", "nan", "--max-pages", "0"], {}, 1, ["--delay", "--max-pages"]),
        (["crawl", SEED, "--name", "my crawl"], {}, 1, ["--name", "no spaces"]),
        (["crawl", "--seeds", "absent.txt"], {}, 1, ["absent.txt", "No such file"]),
        (["status"], {"SHAPECRAWL_KAFKA": "unused"}, 1, ["SHAPECRAWL_MONGO is not"]),
        (["export", "pages"], {}, 1, ["no store", "SHAPECRAWL_DATA"]),
        (["run", "parser"], {}, 1, ["SHAPECRAWL_KAFKA"]),
        (["add", "absent"], {}, 1, ["no file or folder absent"]),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(shell, arguments, env, status, words):
    told = shell(*arguments, env=env, status=status)
    assert told.stdout == "" and all(word in told.stderr for word in words), told.stderr
    assert not list(shell.folder.iterdir())


def test_an_unreachable_broker_is_named(shell):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        env = {"SHAPECRAWL_KAFKA": address, "SHAPECRAWL_MONGO": f"mongodb://{address}"}
        assert f"Cannot reach Kafka at {address}" in shell("crawl", SEED, env=env, status=1).stderr


def test_only_near_misses_are_reported():
    known = {f"SHAPECRAWL_{name}" for name in ("KAFKA", "MONGO", "ALLOW_NETS", "METRICS_PORT", "DATA")}
    missed = {
        "SHAPECRAWL_KAKFA": "SHAPECRAWL_KAFKA",
        "SHAPECRAWL_ALLOW_NET": "SHAPECRAWL_ALLOW_NETS",
        "SHAPECRAWL_MONGO_URL": "SHAPECRAWL_MONGO",
    }
    others = ["PATH", "SHAPECRAWL_TEST_DATA", "SHAPECRAWL_KAFKA_PORT", "SHAPECRAWL_KAFKA_SERVICE_HOST"]
    assert near_misses([*known, *missed, *others], known) == missed


@given(st.text(st.characters(max_codepoint=0x2100) | st.just("\udcff")))
def test_any_text_is_one_inert_line_and_survives_json(text):
    assert not any(ord(letter) < 0x20 or 0x7F <= ord(letter) < 0xA0 for letter in harmless(text))
    [line] = json_line({"text": text}).decode().splitlines()
    assert json.loads(line) == {"text": text}


def test_building_the_commands_imports_no_service():
    code = "import sys; from shapecrawl.app import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"cv2", "numpy", "PIL", "lxml", "aiokafka", "aiohttp", "motor", "httpx"} & {*loaded.split()}
