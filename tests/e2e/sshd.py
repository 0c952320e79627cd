"""A real sshd on each node of a private cluster, with keys that exist only there."""

import os
import shutil
import subprocess
from pathlib import Path

from cluster import HEAD, PATH
from programs import require

SERVER = """
HostKey /etc/ssh/host
AuthorizedKeysFile /etc/ssh/allowed.pub
PidFile /run/sshd.pid
KbdInteractiveAuthentication no
PasswordAuthentication no
StrictModes no
UsePAM no
"""
CLIENT = """
IdentityFile /etc/ssh/allowed
IdentityAgent none
UserKnownHostsFile /dev/null
KexAlgorithms curve25519-sha256
"""


def mounts(folder):
    """What a Cluster needs among its mounts. The hosts see none of this machine's own keys."""
    require(shutil.which("sshd", path=PATH) and shutil.which("ssh"), "OpenSSH's server and client")
    folder = Path(folder).resolve()
    for name in ("etc", "home", "run/sshd"):
        (folder / name).mkdir(parents=True)
    for key in ("host", "allowed", "other"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "etc" / key],
                       check=True)
    (folder / "etc/sshd_config").write_text(SERVER)
    (folder / "etc/ssh_config").write_text(CLIENT)
    (folder / "etc/ssh_known_hosts").write_text("* " + (folder / "etc/host.pub").read_text())
    (folder / "home/.ssh").mkdir()
    own_keys = os.path.expanduser("~root/.ssh")
    return {"/etc/ssh": folder / "etc", "/run": folder / "run",
            **({own_keys: folder / "home/.ssh"} if os.path.isdir(own_keys) else {})}


def start(cluster, host, *options):
    """Returns once it listens."""
    cluster.run(shutil.which("sshd", path=PATH), *options, host=host)
    cluster.run("bash", "-c", f"until : </dev/tcp/{host}/22; do sleep 0.05; done", host=HEAD)
