"""Builds and installs as users do. Slow, and needs root and a network, so only .ci/run runs it."""

import glob
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import slurm_manual
from cluster import Cluster
from manual import Reader, blocks
from programs import BUILD, SOURCE, findings, wait_for

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
FAULTY = "--simulate 2x2 --suite quick --fault sim2:1=pcie_width --format json"
FOUND = {("sim2", (1,), "pcie_width")}


def shell(script, status=0):
    """Runs as a user without rights, and with little in the environment."""
    done = subprocess.run([*AS_NOBODY, "sh", "-ec", script], capture_output=True, text=True,
                          env={"PATH": "/usr/bin:/bin", "HOME": os.getcwd(), "CFLAGS": "-O0"})
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def home(monkeypatch):
    """That user's folder, with the release tarball unpacked as `source`."""
    with tempfile.TemporaryDirectory(prefix="fleetbw-install-") as folder:
        shutil.chown(folder, "nobody")
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        shutil.copy(*BUILD.glob("fleetbw-*.tar.gz"), "release.tar.gz")
        shell("mkdir source; tar -xf release.tar.gz -C source --strip-components=1")
        yield Path(folder)


def type_from_manual(start, options, prelude=""):
    """Types the block of install.md that starts so, in `source`, with more options for configure.

    Returns what was said.
    """
    (block,) = (text for _, text in blocks(SOURCE / "docs/install.md")
                if text.startswith(f"$ {start}"))
    commands = [f"{command} --enable-werror {options}" if "--prefix=" in command else command
                for command, _ in Reader().steps_of("console", block)
                if command != "./autogen.sh" or Path("source/.git").exists()]
    lines = "\n".join(commands).replace(" && ", "\n")  # sh -e overlooks a failure before &&.
    return shell(f"{prelude}\ncd source\n{lines}\ncd; rm -rf source").stdout


def install(options):
    return type_from_manual("./autogen.sh", options)


def measured(program="fleetbw/bin/fleetbw"):
    return findings(json.loads(shell(f"{program} run {FAULTY}", status=2).stdout))


def from_conda_forge(prefix, *packages):
    subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--always-copy",
                    "--override-channels", "--channel", "conda-forge", *packages], check=True)


@pytest.mark.parametrize("origin, compiler", [("tarball", "gcc"), ("clone", "clang")])
def test_an_installation_does_the_main_job(home, origin, compiler):
    if origin == "clone":
        shutil.rmtree("source")
        subprocess.run(["git", "clone", "--quiet", "--no-hardlinks", SOURCE, "source"], check=True)
        subprocess.run(["chown", "-R", "nobody", "source"], check=True)
    install(f"--without-cuda CC={compiler}")
    assert measured() == FOUND

    with Cluster({"n1": 2, "n2": 2}) as cluster:
        job = cluster.submit("-N2", "fleetbw/share/fleetbw/slurm/characterize.sh", "--simulate=2",
                             "--fault", "n2:1=pcie_width", "--store", "my store", user="nobody",
                             env={"HOME": str(home)})
        state = cluster.wait_for_job(job)["JobState"]
        assert state == "COMPLETED", Path(f"fleetbw-{job}.out").read_text()
        report = json.loads(Path("my store/latest/report.json").read_text())
        assert findings(report) == {("n2", (1,), "pcie_width")}
        wait_for(lambda: "http" in "".join(cluster.queue("%k")), interval=0.2)


def test_the_manual_is_true_of_an_installation(home):
    type_from_manual("./quickstart.sh", "--without-cuda", 'sudo() { "$@" DESTDIR=$HOME; }')
    named = {path for page in SOURCE.glob("docs/*.md")
             for path in re.findall(r"/(opt/fleetbw/(?:bin|share)[\w./-]*)", page.read_text())}
    assert named and [path for path in named if not Path(path).exists()] == []
    Path("slurm").symlink_to("/opt/fleetbw/share/fleetbw/slurm")
    slurm_manual.give_gpus("opt/fleetbw/libexec/fleetbw/fleetbw-worker")
    slurm_manual.follow_the_pages("opt")
    slurm_manual.configure_the_hooks("opt")


def test_configure_refuses_a_jansson_that_is_too_old(home):
    shell("""folder=$(pkg-config --variable=pcfiledir jansson)
             sed 's/^Version:.*/Version: 2.12/' $folder/jansson.pc >jansson.pc""")
    done = shell("cd source; ./configure PKG_CONFIG_PATH=$HOME", status=1)
    assert "jansson >= 2.13" in done.stderr


def test_libraries_in_a_private_prefix_and_an_empty_environment(home):
    shell("""mkdir -p deps/lib/pkgconfig
        for name in jansson microhttpd; do
            cp -a $(pkg-config --variable=libdir jansson)/lib$name.so* deps/lib
        done
        for module in jansson libmicrohttpd zlib hwloc; do
            sed -e '/^Requires/d' $(pkg-config --variable=pcfiledir $module)/$module.pc \\
                >deps/lib/pkgconfig/$module.pc
        done
        sed -i "s|^libdir=.*|libdir=$HOME/deps/lib|" deps/lib/pkgconfig/jansson.pc \\
            deps/lib/pkgconfig/libmicrohttpd.pc""")
    (modulecmd,) = glob.glob("/usr/lib/*/modulecmd.tcl")
    said = type_from_manual("module load", "--without-cuda PKG_CONFIG_LIBDIR=/absent", f"""
        module() {{ [ "$2" = cuda ] || eval "$(tclsh {modulecmd} sh "$@")"; }}
        sbatch() {{ command -v fleetbw; ls "$3"; }}""")
    assert "unit tests are left out" in said
    assert said.splitlines()[-2:] == [f"{home}/fleetbw/bin/fleetbw",
                                      f"{home}/fleetbw/share/fleetbw/slurm/characterize.sh"]
    linked = shell("env -i /usr/bin/ldd fleetbw/bin/fleetbw").stdout
    assert f"{home}/deps/lib/libjansson" in linked and f"{home}/deps/lib/libmicrohttpd" in linked
    assert "libmpi" not in linked and "libcuda" not in linked
    assert measured("env -i fleetbw/bin/fleetbw") == FOUND


def test_open_mpi_5(home):
    from_conda_forge(home / "mpi", "openmpi=5")
    assert "Open MPI 5." in install("--without-cuda --with-mpi=$HOME/mpi")
    assert f"{home}/mpi/lib/libmpi" in shell("ldd fleetbw/bin/fleetbw-agent").stdout
    assert measured() == FOUND


def test_cuda_12(home):
    from_conda_forge(home / "cuda", "cuda-version=12.1", "cuda-nvcc-impl", "cuda-cudart-static",
                     "cuda-nvml-dev")
    assert "CUDA 12.1 for 70," in install("--with-cuda=$HOME/cuda --with-cuda-archs=70")
    assert measured() == FOUND


def test_a_monitoring_host_needs_no_mpi(home):
    install("--without-mpi")
    assert os.listdir("fleetbw/bin") == ["fleetbw"]
    shutil.copy(SOURCE / "tests/fixtures/h100.json", ".")
    assert "H100" in shell("fleetbw/bin/fleetbw report h100.json").stdout
    assert "fleetbw-agent" in shell("fleetbw/bin/fleetbw run", status=69).stderr


@pytest.mark.parametrize("options, remedy", [
    ("PKG_CONFIG_LIBDIR=/absent", "libjansson-dev (apt) or jansson-devel (dnf)"),
    ("--with-mpi=/absent", "libopenmpi-dev"),
    ("--with-cuda=/absent", "--without-cuda"),
    ("--with-cuda=$HOME/toolkit", "cuda-nvml-dev"),
    ("--with-cuda=$HOME/toolkit --with-nvml=$HOME --with-cuda-archs=35", "choose among 70 90"),
])
def test_configure_says_what_to_install(home, options, remedy):
    shell("""mkdir -p toolkit/bin toolkit/lib64 toolkit/include
        touch toolkit/lib64/libcudart_static.a toolkit/include/cuda_runtime_api.h nvml.h
        printf '#!/bin/sh\\nprintf "release 12.4,\\\\nsm_50\\\\nsm_70\\\\nsm_90\\\\n"' >nvcc
        install nvcc toolkit/bin""")
    assert remedy in shell(f"cd source; ./configure {options}", status=1).stderr


def test_without_root_quickstart_names_the_packages(home):
    said = shell("PKG_CONFIG_LIBDIR=/absent source/quickstart.sh build", status=69).stderr
    assert "apt-get install libjansson-dev libmicrohttpd-dev zlib1g-dev libhwloc-dev " in said
    assert "dnf install jansson-devel libmicrohttpd-devel zlib-devel hwloc-devel " in said
