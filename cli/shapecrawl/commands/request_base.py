"""What the commands that send a request have in common."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option

if TYPE_CHECKING:
    from shapecrawl_control.requests import Request
    from shapecrawl_runtime.settings import Settings

STILL_WAITS = 3


@dataclass(kw_only=True)
class RequestCommand(Command):
    wait: Annotated[
        int, option("--wait", "How long to wait for it to be applied.", metavar="SECONDS", min=0, max=86_400)
    ] = 30

    async def send(self, settings: "Settings", request: "Request", done: str = "") -> int:
        from shapecrawl.actions.request import deliver

        # The metrics port belongs to the process that crawls.
        if await deliver(settings.model_copy(update={"metrics_port": None}), request, self.wait):
            if done:
                terminal.note(done)
            return 0
        taker = "an indexer" if settings.clustered else f"the process that writes to {settings.data}"
        terminal.warn(f"The request still waits for {taker}. It is kept, so there is no need to repeat it.")
        return STILL_WAITS

    def farewell(self, settings: "Settings") -> str:
        return "No longer waiting. A request that was already sent will still be applied."
