"""Run commands of `insincere` with `--ray` on two new nodes, and kill the first worker that has TensorFlow.

    python two_nodes.py '{"hidden": [FOLDER, ...], "commands": [[ARGUMENT, ...], ...]}'

It is started in a network namespace of its own. For each node, the hidden folders and the package's are
empty ones of its own. So are Ray's for the second node; the first shares those with the command.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

HEAD = "127.0.0.2:6379"  # Ray would swap 127.0.0.1 for the machine's outward address
FIRST = "--node-ip-address=127.0.0.2 --head --include-dashboard=false --disable-usage-stats"
SECOND = (
    f"--node-ip-address=127.0.0.3 --address={HEAD} --min-worker-port=12000 --dashboard-agent-listen-port=0"
)
BLIND = """
set -e
python=$1 options=$2
shift 2
for folder; do mount -t tmpfs none "$folder"; done
mkdir -p "$HOME"
if "$python" -c 'import insincere.workers' 2>/dev/null; then exit 1; fi
exec "$python" -m ray.scripts.scripts start --num-cpus=1 --object-store-memory=100000000 $options
"""


def start_node(options, hidden):
    command = ["unshare", "-m", "sh", "-c", BLIND, "sh", sys.executable, options, *hidden]
    subprocess.run(command, check=True, cwd="/")


def busy_workers():
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::work"):
                yield process


def watched(arguments):
    nodes, killed = set(), False
    with subprocess.Popen([sys.executable, "-m", "insincere", *arguments, "--ray", HEAD]) as run:
        while run.poll() is None:
            for worker in busy_workers():
                with suppress(psutil.Error, OSError):
                    nodes.add(os.readlink(f"/proc/{worker.pid}/ns/mnt"))  # a worker's own children share it
                    if not killed and any("libtensorflow" in part.path for part in worker.memory_maps()):
                        worker.kill()
                        killed = True
            time.sleep(0.1)
    return {"status": run.returncode, "nodes": len(nodes), "killed": killed}


def main(hidden, commands):
    hidden += [copy for place in sys.path if (copy := Path(place, "insincere")).is_dir()]
    start_node(FIRST, hidden)
    start_node(SECOND, [*hidden, Path(os.environ.get("TMPDIR", "/tmp"), "ray"), "/dev/shm"])
    Path("outcomes.json").write_text(json.dumps([watched(arguments) for arguments in commands]))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
