from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption
from shapecrawl.options.roles import RoleOption

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Doctor(Command, RoleOption, JsonOption):
    """Check the connections, topics, ACLs, store and S3, and say what to fix. Leaves no change."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.doctor import check_credentials, check_folder, check_mongo
        from shapecrawl.actions.doctor_kafka import check_kafka
        from shapecrawl.actions.s3.doctor import check_originals, check_warc_upload

        if settings.mongo:
            findings = await check_kafka(settings, self.roles)
            url = settings.mongo.get_secret_value()
            findings += await check_mongo(url, settings.database, write="indexer" in self.roles)
        else:
            findings = await check_folder(settings.data)
        if not any(finding.check == "mongodb" and not finding.ok for finding in findings):
            findings += await check_originals(settings, self.roles)
        if settings.warc_upload and (not settings.clustered or "warc" in self.roles):
            findings.append(await check_warc_upload(settings.warc_upload))
        if settings.credentials and (not settings.clustered or "fetcher" in self.roles):
            findings.append(check_credentials(settings.credentials))
        for finding in findings:
            if self.json:
                terminal.show_json(asdict(finding))
            else:
                terminal.show(f"{'ok' if finding.ok else 'FAULT':<6} {finding.check:<12} {finding.message}")
        faults = sum(not finding.ok for finding in findings)
        if faults:
            terminal.note(f"{terminal.counted(faults, 'fault')} to fix.")
        return 1 if faults else 0
