"""Waiting until new images can be found."""

import time

from shapecrawl.client.api import Api

# Long enough to load a model.
_PATIENCE_SECONDS = 180
_POLL_SECONDS = 0.5


def until_searchable(api: Api) -> list[str]:
    """Waits for the work on the images that have come so far. Returns what went wrong with it."""
    state = api.json("POST", "passes/catch-up", body={})
    asked, progressed_at = {"until": state["until"]}, time.monotonic()
    while state["jobs"]:
        if time.monotonic() - progressed_at > _PATIENCE_SECONDS:
            return [f"Nobody does the work on stored images. Jobs that still wait: {state['jobs']:,}."]
        time.sleep(_POLL_SECONDS)
        left, state = state["jobs"], api.json("POST", "passes/catch-up", body=asked)
        if state["jobs"] < left:
            progressed_at = time.monotonic()
    failures = api.json("GET", "jobs")["failures"]
    return [
        f"The job `{one['job']}` has failed for {one['images']:,} of the stored images: {one['problem']}"
        for one in failures
    ]
