"""A real Ray cluster in a network namespace that has only loopback, as Ray probes the outside.

Each node has its own processes, so that it can die at once as a machine does, and sees nothing of
the folder `hidden`.
"""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.scale.rig import SEARCH_PATH, wait_for

ADDRESS = "127.0.0.1:6379"
OWN_PROCESSES = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
ISOLATED = ["unshare", "--map-root-user", "--net", *OWN_PROCESSES, "sh", "-c"]
SPACES = ["--user", "--net", "--pid", "--mount"]
RAY = [sys.executable, "-m", "ray.scripts.scripts"]


class Cluster:
    def __init__(self, holder, temporary, hidden):
        self.hidden, self.nodes, self._temporary = hidden, {}, Path(temporary)
        [first] = psutil.Process(holder.pid).children()
        self._enter = ["nsenter", f"--target={first.pid}", "--preserve-credentials", *SPACES]
        self._environment = os.environ | {
            "PYTHONPATH": SEARCH_PATH,
            "RAY_TMPDIR": temporary,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # or other tests that run meanwhile starve the trials
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
        }

    def start(self, *command, env=None, **options):
        """A process in the cluster's network. It sees `hidden`."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(
            [*self._enter, *map(str, command)],
            env=self._environment | (env or {}),
            text=True,
            **options,
        )

    def bench(self, *arguments, **options):
        return self.start(sys.executable, "-P", "-m", "bench", *arguments, **options)

    def python(self, script, *arguments):
        return finish(self.start(sys.executable, "-P", "-c", script, *arguments))

    def scratch(self, name):
        """The node's folder for temporary files."""
        return self._temporary / f"tmp-{name}"

    def add(self, name, *options, cpus=1, env=None):
        head = ["--head", "--port=6379", "--include-dashboard=false", "--disable-usage-stats"]
        command = [*RAY, "start", "--block", f"--num-cpus={cpus}", *options]
        command += [f"--object-store-memory={200 * 2**20}"]
        command += [f"--address={ADDRESS}"] if self.nodes else head
        self.scratch(name).mkdir()
        own = {"NODE": name, "TMPDIR": str(self.scratch(name)), "PYTHONUNBUFFERED": "1"}
        with (log := self._temporary / f"{name}.log").open("w") as output:
            self.nodes[name] = node = self.start(
                *("unshare", *OWN_PROCESSES, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"'),
                *(self.hidden, *command),
                env=own | (env or {}),
                stdout=output,
                stderr=output,
            )
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()

    def kill(self, name):
        [unshare] = psutil.Process(self.nodes[name].pid).children()
        unshare.children()[0].kill()  # its namespace's first process, which outlasts the others
        self.nodes[name].wait()


def finish(process):
    stdout, stderr = process.communicate(timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@contextmanager
def isolated_cluster(hidden):
    """One that has no node yet."""
    if find_spec("ray") is None:
        pytest.skip("needs Ray")
    tools = all(map(shutil.which, ["unshare", "nsenter", "ip"]))
    trial = [*ISOLATED, "ip link set lo up"]
    if not tools or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs a network namespace, and unshare, nsenter and ip to make one")
    # Not pytest's folder, whose path is too long for a socket. All ends when the pipe closes.
    with (
        TemporaryDirectory(prefix="ray-") as temporary,
        subprocess.Popen(
            [*ISOLATED, "ip link set lo up && echo && read _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as holder,
    ):
        assert holder.stdout.readline()
        yield Cluster(holder, temporary, hidden)
