import signal


def test_a_crawl_waits_for_missing_services_and_ends_once_they_run(shell, web, samples, cluster_env):
    shell.env |= cluster_env
    site = web.site({"/": "<img src=/star.png alt=Star>", "/star.png": samples / "images/star.png"})
    crawl = shell.start("crawl", site.url(), "--delay", 0, env={"SHAPECRAWL_SESSION_TIMEOUT": "1"})
    assert "shapecrawl run indexer" in next(line for line in crawl.stderr if "seems" in line)
    assert not site.log

    services = [shell.start("run", name) for name in ("indexer", "fetcher", "parser", "shaper")]
    assert "1 fetched" in shell.finish(crawl).stderr
    for service in services:
        service.send_signal(signal.SIGTERM)
    for service in services:
        shell.finish(service)

    [status] = shell.documents("status", "--json")
    assert (status["images"], status["dead_letters"], set(status["backlogs"].values())) == (1, 0, {0})
    assert not list(shell.folder.iterdir())
