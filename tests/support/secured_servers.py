"""Kafka and MongoDB as a platform team runs them: TLS, passwords, and nothing allowed by default."""

import asyncio
import contextlib
import subprocess
from urllib.parse import quote

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest
from pymongo import MongoClient

from scripts.servers import HOST, Kafka, Mongo, free_ports

PASSWORD = "s3cret/p@ss:word"
# Kafka's codes, from its protocol guide.
_RESOURCES = {"topic": 2, "group": 3}
_OPERATIONS = {
    "Read": 3,
    "Write": 4,
    "Create": 5,
    "Delete": 6,
    "Describe": 8,
    "DescribeConfigs": 10,
    "AlterConfigs": 11,
}
_LITERAL = _ALLOW = 3


class Certificate:
    """Self-signed, so it is its own authority."""

    def __init__(self, folder, name):
        self.cert, self.key, self.both = (folder / f"{name}.{ending}" for ending in ("crt", "key", "pem"))
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        options = ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", self.key, "-out", self.cert]
        subprocess.run([*command.split(), *options], check=True, capture_output=True)
        self.both.write_text(self.key.read_text() + self.cert.read_text())


class SecuredKafka(Kafka):
    """`address` is a plain listener for the administrator, and `listeners` has one of each other kind."""

    def __init__(self, folder, server, client, users):
        port, *others = free_ports(4)
        super().__init__(folder, port)
        kinds = ("sasl_ssl", "ssl", "sasl_plaintext")
        self.listeners = {kind: f"{HOST}:{port}" for kind, port in zip(kinds, others, strict=True)}
        self._server, self._client, self._users = server, client, users

    def _properties(self, usual):
        more = "".join(f",{kind.upper()}://{address}" for kind, address in self.listeners.items())
        kinds = ["PLAINTEXT", *map(str.upper, self.listeners)]
        modules = "org.apache.kafka.common.security"
        scram = f"{modules}.scram.ScramLoginModule required;"
        plain = f'{modules}.plain.PlainLoginModule required user_shapecrawl="{PASSWORD}";'
        return usual | {
            "listeners": usual["listeners"] + more,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT," + ",".join(f"{k}:{k}" for k in kinds),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._server.both,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self._client.cert,
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.ssl.ssl.client.auth": "required",
            "listener.name.sasl_ssl.sasl.enabled.mechanisms": "SCRAM-SHA-512,SCRAM-SHA-256",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": plain,
        }

    def _format_options(self):
        return [
            f"--add-scram=SCRAM-SHA-{bits}=[name={user},password={PASSWORD}]"
            for user in self._users
            for bits in (256, 512)
        ]

    @contextlib.asynccontextmanager
    async def admin(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
        await admin.start()
        try:
            yield admin
        finally:
            await admin.close()

    async def allow(self, lines):
        """Grant the ACLs among the lines of `shapecrawl topics --json`."""
        requests = [
            CreateAclsRequest(
                _RESOURCES[acl["resource"]],
                acl["name"],
                _LITERAL,
                f"User:{acl['user']}",
                "*",
                _OPERATIONS[operation],
                _ALLOW,
            )
            for acl in lines
            if acl["kind"] == "acl"
            for operation in acl["operations"]
        ]
        async with self.admin() as admin:
            for response in await asyncio.gather(*map(admin._send_request, requests)):
                assert [code for code, _ in response.creation_responses] == [0]


class SecuredMongo(Mongo):
    def __init__(self, folder, certificate):
        super().__init__(folder)
        self._certificate = certificate

    def _prepare(self):
        return [
            *super()._prepare(),
            *("--auth", "--tlsMode", "requireTLS", "--tlsCertificateKeyFile", self._certificate.both),
            *("--tlsCAFile", self._certificate.cert, "--tlsAllowConnectionsWithoutCertificates"),
        ]

    def url(self, user, password=PASSWORD):
        login = f"{user}:{quote(password, safe='')}@" if user else ""
        return f"mongodb://{login}{HOST}:{self.port}/?tls=true&tlsCAFile={self._certificate.cert}"

    def add_users(self, database, **roles):
        # A new server lets loopback make its first user, and no more.
        with MongoClient(self.url(None)) as client:
            client.admin.command("createUser", "root", pwd=PASSWORD, roles=["root"])
        with MongoClient(self.url("root")) as client:
            for user, role in roles.items():
                client.admin.command("createUser", user, pwd=PASSWORD, roles=[{"role": role, "db": database}])
