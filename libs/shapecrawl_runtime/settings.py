"""A process's settings, read from SHAPECRAWL_* variables and checked at start."""

import importlib.util
import os
import re
import ssl
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from shapecrawl_runtime.s3_address import S3Address, is_s3
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.topics import BODY_RECORD_BYTES, JSON_RECORD_BYTES, MAX_BODY_BYTES

ENV_PREFIX = "SHAPECRAWL_"
OPT_OUTS = ("noindex", "nofollow", "noimageindex", "noai", "noimageai", "none", "nosearch")
_HEADER_BYTES = 64 * 1024
_BROKER = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:(?P<port>[0-9]{1,5}))?", re.ASCII)
_PROXY = re.compile(rf"https?://([^\s/?#@]+@)?{_BROKER.pattern}/?", re.ASCII | re.IGNORECASE)
# What to say in place of a regular expression.
_FORMS = {
    "database": "Use up to 60 letters, digits, hyphens and underscores",
    "prefix": "Use up to 100 letters, digits, dots, hyphens and underscores",
    "serve_host": "Use an address such as 127.0.0.1 or 0.0.0.0",
    "search_url": "Use an address such as http://search:8000, and put the token in SHAPECRAWL_TOKEN",
    "contact": "Use a URL or e-mail address of up to 200 ASCII characters, without parentheses",
}


@cache
def models_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, allow_inf_nan=False)

    data: Path = Path("shapecrawl-data")
    """The folder of the embedded store and of the search indexes."""
    kafka: str | None = None
    """Kafka brokers, as `host:port,host:port`. With `SHAPECRAWL_MONGO` it selects the cluster mode."""
    kafka_security: Literal["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"] = "plaintext"
    """What the brokers' listener speaks: `plaintext`, `ssl`, `sasl_plaintext` or `sasl_ssl`."""
    kafka_mechanism: Literal["plain", "scram-sha-256", "scram-sha-512"] = "scram-sha-512"
    """With SASL: `plain`, `scram-sha-256` or `scram-sha-512`."""
    kafka_user: str | None = None
    """The SASL user."""
    kafka_password: SecretStr | None = None
    """That user's password."""
    kafka_ca: Path | None = None
    """A PEM file of the authorities that sign the brokers' certificates. Default: the system's."""
    kafka_cert: Path | None = None
    """A PEM file with the client's certificate, for brokers that ask for one."""
    kafka_key: Path | None = None
    """A PEM file with that certificate's key, not encrypted."""
    mongo: SecretStr | None = None
    """MongoDB's connection string, with its user, password and TLS options."""
    database: str = Field(default="shapecrawl", pattern=r"^[A-Za-z0-9_-]{1,60}$")
    """The MongoDB database."""
    prefix: str = Field(default="", pattern=r"^[A-Za-z0-9._-]{0,100}$")
    """Put before the name of each topic and consumer group."""
    create_topics: bool = True
    """Whether a process creates missing topics and updates old ones. `setup` is not bound."""
    partitions: int = Field(default=12, ge=1)
    """Partitions of each new topic: the most processes of one service that can share its work."""
    replication: int | None = Field(default=None, ge=1)
    """Replicas of each new topic. Default: the broker's `default.replication.factor`."""
    retention_hours: float = Field(default=72, gt=0)
    """How long new topics keep records, unless compacted. A request also stays until it is applied."""
    max_record_bytes: int = Field(default=BODY_RECORD_BYTES, ge=JSON_RECORD_BYTES, le=BODY_RECORD_BYTES)
    """The largest record that the brokers take. Lowering it lowers the largest page or image."""
    session_timeout: float = Field(default=10, ge=1)
    """Seconds of silence after which Kafka gives a process's partitions to others."""

    contact: str = Field(default="", pattern=r"^[ -'*-~]{0,200}$")
    """A URL or e-mail address for site owners, sent in the User-Agent. ASCII, without parentheses."""
    allow_nets: Annotated[list[IPvAnyNetwork], NoDecode] = []
    """Networks that are not public but may be crawled, as `127.0.0.0/8,10.1.0.0/16`."""
    opt_outs: Annotated[list[str], NoDecode] = list(OPT_OUTS)
    """The opt-outs that keep content out of the index, as `noindex,noai`. `nosearch` refuses search."""
    data_set_opt_outs: Annotated[list[Literal["notrain", "notdm"]], NoDecode] = ["notrain", "notdm"]
    """The refusals of training and of mining that keep content out of data sets and WARC files, or `none`."""
    ca_file: Path | None = None
    """A PEM file of certificate authorities to trust beside the usual ones."""
    proxy: SecretStr | None = None
    """An HTTP proxy for all requests, as `http://user:password@host:3128`. `HTTP_PROXY` is not read."""
    credentials: Path | None = None
    """A file of headers, cookies or basic logins for sites that you may log in to. Only fetchers read it."""
    fetch_timeout: float = Field(default=30, gt=0)
    """Seconds for one whole transfer."""
    connections: int = Field(default=128, ge=1)
    """Transfers that one fetcher runs at once, over all hosts."""
    address_connections: int = Field(default=8, ge=1)
    """Transfers that one fetcher runs at once with one IP address, whatever names lead to it."""

    workers: int | None = Field(default=None, ge=1)
    """Worker processes of each parser and shaper. Default: 1 in a cluster; embedded, the cores, up to 4."""
    work_timeout: float = Field(default=30, gt=0)
    """Seconds that a worker may spend on one page or image."""
    work_memory: int = Field(default=768, ge=128)
    """Mebibytes that a worker may take for one page or image."""
    rank_memory: int = Field(default=512, ge=128)
    """Mebibytes that the process which ranks a crawl may take."""
    queue_size: int = Field(default=256, ge=1)
    """Records that wait for each embedded service, or a quarter as many pages or images."""

    window: int = Field(default=1024, ge=1)
    """Tasks that one indexer has out at once, over all hosts."""
    lease: float = Field(default=600, gt=0)
    """Seconds after which a task without a result is issued again."""
    retry_delay: float = Field(default=2, gt=0)
    """Seconds before the first retry of a passing failure. Each further one waits twice as long."""
    horizon: float = Field(default=60, ge=0)
    """A pass does not wait for retries or hosts that are further off than this many seconds."""
    give_up_hours: float = Field(default=72, gt=0)
    """How long a host may be ailing before its answers are believed, and what it no longer gives leaves."""
    grace_hours: float = Field(default=168, ge=0)
    """How long the file of a withdrawn image stays, in case a page shows it again."""
    keep_originals: bool = True
    """Store each image's file, and not only its thumbnail."""
    originals: str | None = None
    """Keep those files in S3, as `s3://bucket/prefix`. The store remembers it."""
    blur_thumbnails: bool = False
    """Look for faces in every image that is traced, and blur them in its thumbnail."""

    models: Literal["auto", "on", "off"] = "auto"
    """Whether pretrained models are used. `auto` means if the extra `models` is installed."""
    embedding_model: str = Field(default="google/siglip-base-patch16-224", min_length=1, max_length=1000)
    """The model that tells what pictures and words show: a name on the Hugging Face hub, or a folder."""
    subject_model: str = Field(default="facebook/dinov2-small", min_length=1, max_length=1000)
    """Where DINOv2 small is, which finds a photograph's subject: its name on the hub, or a folder."""
    edge_model: str = Field(default="facebook/sam2.1-hiera-tiny", min_length=1, max_length=1000)
    """The SAM 2 model that finds the subject's edge for `--outlines best`: a name on the hub, or a folder."""
    model_memory: int = Field(default=3072, ge=256)
    """Mebibytes that a worker which holds models may take."""
    job_window: int = Field(default=64, ge=1, le=10_000)
    """Jobs on stored images that one indexer has out at once, for the embedders and for the shapers each."""

    chromium: str | None = None
    """The browser's program, for `--render`. Default: Chromium or Chrome on the PATH."""
    browsers: int = Field(default=2, ge=1, le=64)
    """Pages that one renderer works on at once, each in a browser of its own."""
    render_timeout: float = Field(default=120, gt=0)
    """Seconds in which a rendered page may load and scroll, waits for its hosts' delays included."""
    render_memory: int = Field(default=1024, ge=256)
    """Mebibytes that one browser may take."""

    warc_folder: Path | None = None
    """Where WARC files go. Embedded, setting it turns the writer on. `run warc` defaults to DATA/warc."""
    warc_upload: str | None = None
    """Move each closed WARC file on to `s3://bucket/prefix`. Embedded, this too turns the writer on."""
    warc_file_bytes: int = Field(default=10**9, ge=1000)
    """The size at which a WARC file is closed and the next begun."""
    warc_file_seconds: float = Field(default=3600, gt=0)
    """The age at which a WARC file is closed."""

    serve_host: str = Field(default="127.0.0.1", pattern=r"^[A-Za-z0-9.:%\[\]-]{1,60}$")
    """Where the pages and the API listen. Any address but loopback needs `SHAPECRAWL_TOKEN`."""
    serve_port: int = Field(default=8000, ge=0, le=65535)
    """Their port; 0 picks a free one."""
    token: SecretStr | None = None
    """If set, the API asks for a token, and this one may do everything. At least 16 characters."""
    read_token: SecretStr | None = None
    """A second token, which may only search and look."""
    search_url: str | None = Field(default=None, pattern=r"^https?://[\w.:\[\]-]+(/[\w./~-]*)?$")
    """In a cluster, the search service. Commands ask it, and a new replica takes its indexes from it."""
    least_delay: float = Field(default=1, ge=0, le=86_400)
    """The lowest `delay` that a crawl may get through the pages or the API. The command is not bound."""
    searches: int = Field(default=2, ge=1, le=64)
    """Searches that one process works on at once."""

    metrics_port: int | None = Field(default=None, ge=0, le=65535)
    """Where `/metrics`, `/healthz` and `/readyz` answer; 0 picks a free port."""
    metrics_host: str = "127.0.0.1"
    """The address of that port."""
    log_format: Literal["text", "json"] = "text"
    """The form of the log on standard error."""
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    """Default: `info` for `run`, otherwise `warning`."""

    @field_validator("data")
    @classmethod
    def _from_home(cls, value: Path) -> Path:
        return Path(os.path.expanduser(value))

    @field_validator("originals", "warc_upload")
    @classmethod
    def _in_s3(cls, value: str | None) -> str | None:
        return value and str(S3Address.parse(value))

    @field_validator("data", "warc_folder")
    @classmethod
    def _on_a_disk(cls, value: Path | None) -> Path | None:
        if is_s3(str(value)):
            raise ValueError(f"Name a folder. S3 goes in {ENV_PREFIX}ORIGINALS and {ENV_PREFIX}WARC_UPLOAD")
        return value

    @field_validator("ca_file", "kafka_ca", "kafka_cert")
    @classmethod
    def _certificates(cls, value: Path | None) -> Path | None:
        if value is None:
            return None
        path = Path(os.path.expanduser(value))
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        except ssl.SSLError:
            raise ValueError(f"{path} holds no certificates in PEM form") from None
        except OSError as error:
            raise ValueError(f"{path} cannot be read: {error.strerror}") from None
        return path

    @field_validator("kafka_key", "credentials")
    @classmethod
    def _key_from_home(cls, value: Path | None) -> Path | None:
        return value and Path(os.path.expanduser(value))

    @field_validator("kafka_user", "kafka_password", "mongo", mode="before")
    @classmethod
    def _without_line_end(cls, value: object) -> object:
        # A Secret that was made from a file, or with echo, ends in one.
        return value.rstrip("\r\n") or None if isinstance(value, str) else value

    @field_validator("models", mode="before")
    @classmethod
    def _any_word_for_a_switch(cls, value: object) -> object:
        word = str(value).strip().lower()
        return {"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off"}.get(word, word)

    @field_validator("kafka_security", "kafka_mechanism", mode="before")
    @classmethod
    def _any_spelling(cls, value: object, field: ValidationInfo) -> object:
        separator = "_" if field.field_name == "kafka_security" else "-"
        return re.sub("[-_]", separator, value.strip().lower()) if isinstance(value, str) else value

    @field_validator("proxy")
    @classmethod
    def _proxy_url(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        text = value.get_secret_value().strip()
        text = text if "://" in text else f"http://{text}"
        match = _PROXY.fullmatch(text)
        if not match or int(match["port"] or 0) >= 2**16:
            raise ValueError(
                "Use http://host:port or http://user:password@host:port, with %-escapes for / ? # @"
            )
        return SecretStr(text)

    @field_validator("token", "read_token")
    @classmethod
    def _hard_to_guess(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        text = value.get_secret_value().strip()
        if not re.fullmatch(r"[!-~]{16,1000}", text):
            raise ValueError(
                "Use 16 to 1,000 ASCII characters without spaces, as from `openssl rand -hex 16`"
            )
        return SecretStr(text)

    @field_validator("opt_outs")
    @classmethod
    def _words(cls, value: list[str]) -> list[str]:
        for word in value:
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", word):
                raise ValueError(f"{word!r} is not a word such as noindex")
        return [word.lower() for word in value]

    @field_validator("kafka")
    @classmethod
    def _list_of_brokers(cls, value: str | None) -> str | None:
        if value is None:
            return None
        brokers = value.replace(",", " ").split()
        matches = [_BROKER.fullmatch(broker) for broker in brokers]
        if not matches or not all(match and int(match["port"] or 0) < 2**16 for match in matches):
            raise ValueError("List the brokers as host:port,host:port, with no scheme")
        return ",".join(brokers)

    @field_validator("allow_nets", "opt_outs", mode="before")
    @classmethod
    def _split_list(cls, value: object) -> object:
        return value.replace(",", " ").replace(";", " ").split() if isinstance(value, str) else value

    @field_validator("data_set_opt_outs", mode="before")
    @classmethod
    def _reservations(cls, value: object) -> object:
        words = re.findall(r"[^\s,;]+", value.lower()) if isinstance(value, str) else value
        return [] if words == ["none"] else words

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _whole_cluster(self) -> Self:
        if bool(self.kafka) != bool(self.mongo):
            present, absent = ("KAFKA", "MONGO") if self.kafka else ("MONGO", "KAFKA")
            raise ValueError(
                f"{ENV_PREFIX}{present} is set but {ENV_PREFIX}{absent} is not. "
                "Set both to use a cluster, or neither to run in one process."
            )
        return self

    @model_validator(mode="after")
    def _whole_kafka_login(self) -> Self:
        def fault(name: str, rest: str) -> ValueError:
            return ValueError(f"{ENV_PREFIX}KAFKA_{name.upper()} {rest}")

        security = f"{ENV_PREFIX}KAFKA_SECURITY is {self.kafka_security}"
        for name in ("user", "password"):
            if self.kafka_sasl and not getattr(self, f"kafka_{name}"):
                raise fault(name, f"is not set, but {security}, which needs it.")
            if not self.kafka_sasl and getattr(self, f"kafka_{name}"):
                raise fault(name, f"is set, but {security}. Set that to sasl_ssl or sasl_plaintext.")
        for name in ("ca", "cert", "key"):
            if not self.kafka_tls and getattr(self, f"kafka_{name}"):
                raise fault(name, f"is set, but {security}. Set that to ssl or sasl_ssl.")
        if bool(self.kafka_cert) != bool(self.kafka_key):
            present, absent = ("CERT", "KEY") if self.kafka_cert else ("KEY", "CERT")
            raise fault(present, f"is set but {ENV_PREFIX}KAFKA_{absent} is not. Set both or neither.")
        if self.kafka_cert:
            try:
                # Without a password, OpenSSL would ask for one on the terminal.
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(self.kafka_cert, self.kafka_key, "")
            except ssl.SSLError:
                raise fault("key", f"is not the unencrypted PEM key of {self.kafka_cert}.") from None
            except OSError as error:
                raise fault("key", f"cannot be read at {self.kafka_key}: {error.strerror}.") from None
        return self

    @model_validator(mode="after")
    def _two_tokens(self) -> Self:
        if self.read_token and self.token in (None, self.read_token):
            raise ValueError(f"{ENV_PREFIX}READ_TOKEN needs a different {ENV_PREFIX}TOKEN beside it.")
        return self

    @property
    def has_models(self) -> bool:
        return models_installed() if self.models == "auto" else self.models == "on"

    @property
    def clustered(self) -> bool:
        return self.kafka is not None

    @property
    def kafka_sasl(self) -> bool:
        return self.kafka_security.startswith("sasl")

    @property
    def kafka_tls(self) -> bool:
        return self.kafka_security.endswith("ssl")

    @property
    def drain_seconds(self) -> float:
        """How long a service waits for its work in flight when it stops or loses its partitions."""
        return max(self.fetch_timeout, self.work_timeout) + 5

    @property
    def max_body_bytes(self) -> int:
        return min(MAX_BODY_BYTES, self.max_record_bytes - _HEADER_BYTES)


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ")
            name = str(fault["loc"][0]) if fault["loc"] else ""
            if fault["type"] == "string_pattern_mismatch":
                message = _FORMS.get(name, message)
            elif fault["type"] == "ip_any_network":
                message = f"{fault['input']!r} is not a network such as 127.0.0.0/8 or an address"
            faults.append(f"{ENV_PREFIX}{name.upper()}: {message}" if name else message)
        raise ShapecrawlError("\n".join(faults)) from None
