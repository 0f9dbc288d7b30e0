"""Starting, watching and ending a Chromium that cannot reach any network.

Each of these keeps it in, whatever the others do:

- It runs in a network namespace with no interface, where the machine allows one.
- No name or address resolves, and all traffic is bound to a proxy that does not exist.
- Its requests are intercepted for the whole browser, and none is ever let through.
"""

import asyncio
import contextlib
import os
import re
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

from playwright.async_api import Browser, CDPSession, Error, Playwright, async_playwright

from shapecrawl_renderer.errors import RenderFailed
from shapecrawl_runtime.telemetry.logs import log

# This replaces Playwright's list, and adds the unseen window's own pages, which are dear to load.
_UNWANTED = (
    "AimEnabled,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,InitialWebUI,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,ThirdPartyStoragePartitioning,Translate,WebUIOmniboxAimPopup,"
    "WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton,"
    "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose"
)
FLAGS = (
    f"--disable-features={_UNWANTED}",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
    "--disable-3d-apis",
    "--disable-notifications",
)
# Not as root, for whom Chromium has no sandbox.
NAMESPACE = ("unshare", "--map-user=1000", "--map-group=1000", "--net")
_START_SECONDS = 60
_CLOSE_SECONDS = 5


class Chromium:
    browser: Browser
    session: CDPSession

    def __init__(self) -> None:
        self._held = contextlib.AsyncExitStack()
        self._pid: int | None = None

    async def start(self, program: str) -> None:
        folder = tempfile.TemporaryDirectory(prefix="shapecrawl-browser-", ignore_cleanup_errors=True)
        home = Path(self._held.enter_context(folder))
        driver = await self._held.enter_async_context(async_playwright())
        self.browser = await _launch(driver, program, home)
        self.session = await self.browser.new_browser_cdp_session()
        self._pid = next(pid for pid, kind in (await self._processes()).items() if kind == "browser")

    async def memory(self) -> int:
        """Bytes that its processes hold, apart from the program's own files. 0 without /proc."""
        kilobytes = 0
        for pid in await self._processes():
            with contextlib.suppress(OSError):
                status = Path(f"/proc/{pid}/status").read_text()
                kilobytes += sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", status)))
        return kilobytes * 1024

    async def close(self) -> None:
        """It holds nothing worth saving, and may not be listening."""
        if self._pid and self.browser.is_connected():
            with contextlib.suppress(OSError):
                # Playwright gives it a process group of its own.
                if (group := os.getpgid(self._pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._held.aclose()

    async def _processes(self) -> dict[int, str]:
        found = await self.session.send("SystemInfo.getProcessInfo")
        return {process["id"]: process["type"] for process in found["processInfo"]}


async def _launch(driver: Playwright, program: str, home: Path) -> Browser:
    """With the most protection that the machine allows."""
    confined = home / "confined"
    confined.write_text(f'#!/bin/sh\nexec {shlex.join([*NAMESPACE, program])} "$@"\n')
    confined.chmod(0o700)
    programs = [str(confined), program] if shutil.which(NAMESPACE[0]) else [program]
    cause = ""
    for sandbox in (True, False):
        for executable in programs:
            try:
                browser = await driver.chromium.launch(
                    executable_path=executable,
                    args=FLAGS,
                    ignore_default_args=["--disable-popup-blocking", "--disable-ipc-flooding-protection"],
                    chromium_sandbox=sandbox,
                    # Our own environment holds passwords.
                    env={"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home)},
                    handle_sigint=False,
                    handle_sigterm=False,
                    timeout=_START_SECONDS * 1000,
                )
            except Error as error:
                cause = error.message.partition("\n")[0]
                continue
            report = log.info if sandbox else log.warning
            report("browser started", sandbox=sandbox, network_namespace=executable != program)
            return browser
    raise RenderFailed(f"{program} does not start: {cause}")
