from ipaddress import ip_network
from pathlib import Path

import pytest

from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.errors import ShapecrawlError

MONGO = "mongodb://crawler:hunter2@db:27017"


@pytest.fixture
def load(monkeypatch):
    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"SHAPECRAWL_{name}", value)
        return load_settings()

    return load


def test_empty_variables_mean_the_embedded_defaults(load):
    settings = load(KAFKA="", MONGO="", WORKERS="")
    assert (settings.clustered, settings.workers, settings.allow_nets) == (False, None, [])


def test_values_are_read_as_people_type_them(load):
    settings = load(
        KAFKA=" a:9092, [::1]:9093,b, ",
        MONGO=MONGO,
        ALLOW_NETS="127.0.0.0/8, ::1",
        LOG_LEVEL="INFO",
        DATA="~/d",
    )
    assert settings.kafka == "a:9092,[::1]:9093,b"
    assert settings.allow_nets == [ip_network("127.0.0.0/8"), ip_network("::1/128")]
    assert (settings.log_level, settings.data) == ("info", Path.home() / "d")
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"MONGO": MONGO}, "^SHAPECRAWL_MONGO is set but SHAPECRAWL_KAFKA is not. Set both"),
        ({"KAFKA": "a:1"}, "^SHAPECRAWL_KAFKA is set but SHAPECRAWL_MONGO is not. Set both"),
        ({"KAFKA": MONGO, "MONGO": "a:1"}, "^SHAPECRAWL_KAFKA: .*host:port"),
        ({"KAFKA": "PLAINTEXT://a:9092", "MONGO": MONGO}, "^SHAPECRAWL_KAFKA: .*no scheme"),
        ({"KAFKA": "a:99999", "MONGO": MONGO}, "^SHAPECRAWL_KAFKA: .*host:port"),
        ({"KAFKA": " ", "MONGO": MONGO}, "^SHAPECRAWL_KAFKA: .*host:port"),
        ({"ALLOW_NETS": "10.0.0.0/8,localhost"}, "^SHAPECRAWL_ALLOW_NETS: 'localhost' is not a network"),
        ({"CONTACT": "me\r\nCookie: x"}, "^SHAPECRAWL_CONTACT: Use a URL or e-mail address"),
        ({"PREFIX": "a b"}, "^SHAPECRAWL_PREFIX: Use up to 100 letters"),
        ({"FETCH_TIMEOUT": "inf"}, "^SHAPECRAWL_FETCH_TIMEOUT: .*finite"),
        ({"PARTITIONS": "0", "LEASE": "1m"}, "^SHAPECRAWL_PARTITIONS: .* 1\nSHAPECRAWL_LEASE: .*number"),
    ],
)
def test_a_fault_names_its_variable_and_no_password(load, variables, message):
    with pytest.raises(ShapecrawlError, match=message) as caught:
        load(**variables)
    assert "hunter2" not in str(caught.value)
