import re
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.options.roles import RoleOption
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


class Format(StrEnum):
    table = "table"
    shell = "shell"
    strimzi = "strimzi"


@dataclass(kw_only=True)
class Topics(Command, RoleOption, JsonOption):
    """Print the Kafka topics and ACLs that a cluster needs. Connects to nothing."""

    format: Annotated[
        Format, option("--format", "A table, Kafka's own commands, or Strimzi's YAML.", case_sensitive=False)
    ] = Format.table
    user: Annotated[
        str | None,
        option("--user", "Who gets the ACLs. Default: SHAPECRAWL_KAFKA_USER, or shapecrawl.", metavar="NAME"),
    ] = None
    per_service: Annotated[bool, option("--per-service", "One user for each role, named USER-ROLE.")] = False
    may_create: Annotated[bool, option("--may-create", "Also allow creating and updating the topics.")] = (
        False
    )
    strimzi_cluster: Annotated[
        str, option("--strimzi-cluster", "The name of the Kafka resource.", metavar="NAME")
    ] = "kafka"

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions import kafka_plan
        from shapecrawl_runtime.bus.kafka.acls import acls

        if self.json and self.format is not Format.table:
            raise ShapecrawlError("Give --json or --format, not both.")
        user = (self.user or settings.kafka_user or "shapecrawl").removeprefix("User:")
        users = {f"{user}-{role}": [role] for role in self.roles} if self.per_service else {user: self.roles}
        plan = kafka_plan.Plan(
            kafka_plan.planned_topics(settings),
            {name: acls(roles, settings.prefix, may_create=self.may_create) for name, roles in users.items()},
        )
        if self.json:
            kafka_plan.show_json(plan)
        elif self.format is Format.table:
            kafka_plan.show_tables(plan)
        elif self.format is Format.shell:
            for line in kafka_plan.shell_script(plan, settings.kafka):
                terminal.show(line)
        else:
            if not re.fullmatch(r"[a-z0-9]+([.-]+[a-z0-9]+)*", user):
                raise ShapecrawlError(
                    "A KafkaUser's name takes lower-case letters, digits, dots and hyphens."
                )
            login = "tls" if settings.kafka_cert and not settings.kafka_sasl else "scram-sha-512"
            for line in kafka_plan.strimzi_resources(plan, self.strimzi_cluster, login):
                terminal.show(line)
        return 0
