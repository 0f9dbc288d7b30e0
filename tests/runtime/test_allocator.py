import platform
import subprocess
import sys

from tests.support.servers import need

THREADS_IN_TURN = """
import sys, threading
from pathlib import Path
from shapecrawl_runtime.workers.tuning import share_one_heap

def resident():
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) // 1024

def work(done):
    [b"x" * size for size in [500_000] * 16]
    done.set()
    threading.Event().wait(30)

if sys.argv[1] == "shared":
    share_one_heap()
size = 5_000_000
b"x" * size
before = resident()
for _ in range(6):
    threading.Thread(target=work, args=[done := threading.Event()], daemon=True).start()
    done.wait()
print(resident() - before)
"""


def megabytes_kept(heap):
    return int(subprocess.check_output([sys.executable, "-c", THREADS_IN_TURN, heap], env={}))


def test_idle_threads_keep_no_memory():
    need(platform.libc_ver()[0] == "glibc", "this is about glibc's allocator")
    assert megabytes_kept("shared") < 10 < 30 < megabytes_kept("their own")
