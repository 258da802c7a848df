import os
import secrets
import shutil
import socket
import subprocess
import sys

import pandas as pd
import pytest

from helpers import LINEAR, PASSAGES, ROOT, TINY, TINY_PRONOUNS, cli

# A network of its own, with an address beside the loopback. Every process in it ends with the first.
APART = [
    *["unshare", "-rnpf", "--mount-proc", "--kill-child", "sh", "-c"],
    'ip link set lo up && ip address add 192.0.2.1/32 dev lo && ip route add default dev lo && "$@"',
    "sh",
]
LOCAL = """
import sys, psutil, insincere
settings = insincere.Settings(input_dir=sys.argv[1], output_dir="out", recipe=sys.argv[2], ray="local")
insincere.Run(settings).save()
print(*{socket.laddr.ip for socket in psutil.net_connections() if socket.status == "LISTEN"})
"""
needs_namespaces = pytest.mark.skipif(not shutil.which("ip"), reason="needs Linux namespaces and iproute2")


def apart(*arguments, home, **variables):
    environment = os.environ | {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0"} | variables
    command = [*APART, sys.executable, *arguments]
    done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return done


@needs_namespaces
def test_two_nodes_with_no_shared_disk_outlive_a_killed_worker(own_input, tiny_run, tmp_path):
    arguments = ["run", own_input, "--out", own_input / "out", "--recipe", TINY]
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    done = apart(ROOT / "tests/two_nodes.py", own_input, *arguments, home=tmp_path, **token)
    assert done.stdout.endswith("status 0, 2 nodes worked, killed True\n"), done.stderr
    for name in "submission.csv", "probabilities.csv":
        assert (own_input / "out" / name).read_bytes() == (tiny_run / name).read_bytes()


@needs_namespaces
def test_a_local_ray_listens_on_the_loopback_alone(competition, linear_run, tmp_path):
    addresses = apart("-c", LOCAL, competition, LINEAR, home=tmp_path).stdout.split()
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
    assert (tmp_path / "out/probabilities.csv").read_bytes() == (
        linear_run / "probabilities.csv"
    ).read_bytes()


@needs_namespaces
def test_pronoun_jobs_travel_to_ray_with_their_encoder(encoders, tmp_path):
    tables = ["--train", PASSAGES / "train.tsv", "--test", PASSAGES / "test.tsv"]
    arguments = ["pronouns", "run", *tables, "--recipe", TINY_PRONOUNS, "--encoders", encoders]
    apart("-m", "insincere", *arguments, "--out", "there", "--ray", "local", home=tmp_path)
    cli(*arguments, "--out", tmp_path / "here")
    here, there = (pd.read_csv(tmp_path / place / "submission.csv") for place in ("here", "there"))
    pd.testing.assert_frame_equal(here, there, atol=0.01)


def test_a_wrong_address_is_named_before_any_work(competition, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        failed = cli("run", competition, "--out", tmp_path, "--ray", address, status=1)
    assert f'error: ray is "{address}"; expected local, or HOST:PORT' in failed.stderr
    assert "Vectors" not in failed.stderr
