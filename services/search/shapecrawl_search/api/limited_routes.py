"""The routes that a token for only some crawls may call. Every other refuses it, so a new one does too."""

from fastapi import Request

from shapecrawl_search.access.store import Forbidden

_FOR_LIMITED_TOKENS = frozenset(
    {
        *("get_session", "sign_in", "sign_out"),
        *("search", "search_with_json", "search_with_image", "upload_example", "get_example"),
        *("list_images", "list_keywords", "list_groups", "get_image", "get_thumbnail", "get_original"),
        *("remove_image", "get_accuracy", "get_sample", "review_image", "withdraw_review"),
        *("list_crawls", "start_crawl", "get_crawl", "change_crawl", "delete_crawl", "switch_crawl"),
        *("remove_seed", "list_pages", "list_urls", "get_history", "explain_url"),
        *("start_pass", "await_pass", "catch_up", "list_jobs", "start_reprocessing", "get_reprocessing"),
        *("list_hosts", "get_host", "get_pause", "list_audit"),
        *("plan_export", "download_planned", "report_download", "download_export"),
        *("list_watches", "add_watch", "get_watch", "remove_watch", "list_matches"),
    }
)


async def check_route(request: Request) -> None:
    if request.state.caller.crawls is not None and request.scope["route"].name not in _FOR_LIMITED_TOKENS:
        raise Forbidden
