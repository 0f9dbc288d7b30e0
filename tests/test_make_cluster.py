"""What `make cluster` runs."""

import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from scripts.cache import find_program
from scripts.servers import HOST, kafka_jars, mongod
from tests.support.servers import needing


def test_the_cluster_serves_the_command_and_ctrl_c_ends_all_of_it(tmp_path, pytestconfig):
    with needing():
        find_program("java", purpose="Kafka")
        kafka_jars()
        mongod()
    command = [sys.executable, "-m", "scripts.cluster", "--data", tmp_path / "my cluster"]
    options = {"cwd": pytestconfig.rootpath, "text": True, "stdout": subprocess.PIPE}
    cluster = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True, **options)
    try:
        exports = cluster.stdout.readline() + cluster.stdout.readline()
        variables = dict(re.findall(r"^export (\w+)=(.+)$", exports, re.MULTILINE))
        assert variables.keys() == {"SHAPECRAWL_KAFKA", "SHAPECRAWL_MONGO"}, cluster.stderr.read()
        subprocess.run([sys.executable, "-m", "shapecrawl", "status"], env=os.environ | variables, check=True)

        second = subprocess.run(command, stderr=subprocess.PIPE, timeout=30, **options)
        assert second.returncode == 1
        assert "already running" in second.stderr
    finally:
        if cluster.poll() is None:
            os.killpg(cluster.pid, signal.SIGINT)
        _, messages = cluster.communicate(timeout=120)

    assert cluster.returncode == 0, messages
    ports = set(re.findall(rf"{HOST}:(\d+)", exports + messages))
    assert len(ports) == 9
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((HOST, int(port)))
