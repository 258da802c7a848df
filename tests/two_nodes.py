"""Run `insincere ARGUMENTS --ray ADDRESS` on two new nodes, and kill the first worker that trains.

It is started in a network namespace of its own. The nodes cannot see the hidden folder, the first argument.
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

HEAD = "127.0.0.2:6379"  # Ray would swap 127.0.0.1 for the machine's outward address
NODES = [
    "--node-ip-address=127.0.0.2 --head --include-dashboard=false --disable-usage-stats",
    f"--node-ip-address=127.0.0.3 --address={HEAD} --min-worker-port=12000 --dashboard-agent-listen-port=0",
]


def start_node(hidden, options):
    ray = [
        sys.executable,
        "-m",
        "ray.scripts.scripts",
        "start",
        "--num-cpus=1",
        "--object-store-memory=100000000",
    ]
    blind = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    subprocess.run([*blind, *ray, *options.split()], check=True, cwd="/")


def busy_workers():
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::work"):
                yield process


def main(hidden, *arguments):
    for options in NODES:
        start_node(hidden, options)
    nodes, killed = set(), False
    with subprocess.Popen([sys.executable, "-m", "insincere", *arguments, "--ray", HEAD]) as run:
        while run.poll() is None:
            for worker in busy_workers():
                with suppress(psutil.Error):
                    nodes.add(worker.ppid())
                    if not killed and any("tensorflow" in part.path for part in worker.memory_maps()):
                        worker.kill()
                        killed = True
            time.sleep(0.1)
    print(f"status {run.returncode}, {len(nodes)} nodes worked, killed {killed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
