"""slurm/characterize.sh and its follow-up job, by a real sbatch."""

import json
import re
import shutil
from pathlib import Path

import pytest
from cluster import PATH, Cluster
from launching import copy_programs
from programs import BUILD, FLEETBW, SOURCE, findings, require, wait_for

require((BUILD / "fleetbw-agent").exists(), "the agent")

SCRIPT = SOURCE / "slurm" / "characterize.sh"
QUICK = ("--simulate", "4", "--suite", "quick")


def submit(cluster, *options, sbatch=("-w", "n[1-2]"), env=None):
    return cluster.submit(*sbatch, SCRIPT, *QUICK, *options,
                          env={"FLEETBW": str(FLEETBW), **(env or {})})


def characterize(cluster, *options, state="COMPLETED", **how):
    job = submit(cluster, *options, **how)
    ended = cluster.wait_for_job(job)
    output = Path(f"fleetbw-{job}.out").read_text()
    assert ended["JobState"] == state, output
    return output


def servers(cluster, form="%i"):
    return cluster.queue(form, "--name=fleetbw-serve", "--states=PENDING,RUNNING")


def served_url(cluster):
    wait_for(lambda: "http" in "".join(servers(cluster, "%k")), interval=0.2)
    return servers(cluster, "%k")[0]


def test_one_sbatch_ends_in_a_report_that_is_served_without_gpus(cluster):
    store = Path("a store's $HOME %j").resolve()
    output = characterize(cluster, "--store", store.name, "--fault", "n2:3=pcie_width",
                          "--serve-partition", "service", "--serve-for=1h30m",
                          env={"SBATCH_GRES": "gpu:1", "SBATCH_EXCLUSIVE": "exclusive"})
    assert re.search(r"^Serving at http://n1:\d+/", output, re.M)
    assert re.search(r"ssh -J \S+ -L \d+:n1:\d+", output)
    assert "pcie_width" in output and "2 of 4" in output
    token_file = store / "token.0"
    token = token_file.read_text().strip()
    assert str(token_file) in output and token not in output
    assert token_file.stat().st_mode & 0o777 == 0o600

    url = served_url(cluster)
    assert url in (store / "server.txt").read_text()
    server = cluster.run("scontrol", "--details", "show", "job", *servers(cluster)).stdout
    assert "Partition=service" in server and "NumCPUs=1 " in server and "gpu:" not in server
    fetch = ["curl", "--silent", "--noproxy", "*", "--fail", url + "api/v1/report"]
    assert cluster.run(*fetch, status=22).stdout == ""
    report = json.loads(cluster.run(*fetch, "--header", f"Authorization: Bearer {token}").stdout)
    assert findings(report) == {("n2", (3,), "pcie_width")}
    assert report["summary"]["gpus"] == 8


def test_the_server_gives_way_to_the_next_run_of_its_store(cluster):
    aside = "--serve-option=--nodelist=n4"
    characterize(cluster, aside, "--store", "other", sbatch=("-w", "n1"))
    characterize(cluster, aside, sbatch=("-w", "n1"))
    other, first = sorted(servers(cluster), key=int)
    characterize(cluster, aside, sbatch=("-w", "n1"))
    assert other in servers(cluster) and first not in servers(cluster)
    assert len(servers(cluster)) == 2


def test_the_server_leaves_a_node_that_the_next_run_waits_for(cluster):
    characterize(cluster, "--serve-option=--nodelist=n4",
                 "--serve-option=--export=ALL,FLEETBW_YIELD_POLL_S=0.5")
    served_url(cluster)
    characterize(cluster, "--no-serve", sbatch=("-w", "n4"))
    assert "The next run needs this node" in Path("fleetbw-store/server.txt").read_text()


def test_a_server_that_is_given_gpus_lets_go_of_them(cluster):
    characterize(cluster, "--serve-option=--gres=gpu:1")
    wait_for(lambda: not servers(cluster), interval=0.2)
    assert "Not serving" in Path("fleetbw-store/server.txt").read_text()


@pytest.mark.parametrize("option", ["--no-serve", "--serve-partition=absent"])
def test_without_a_server_the_output_says_how_to_browse(cluster, option):
    output = characterize(cluster, option, sbatch=("-w", "n1"))
    store = Path("fleetbw-store").resolve()
    assert f"fleetbw serve --store {store}" in output
    assert f"{store}/latest/report.html" in output and (store / "latest/report.html").exists()
    assert ("Slurm refused" in output) == (option != "--no-serve")
    assert servers(cluster) == []


@pytest.mark.parametrize("options, status, cause", [
    (["--sutie", "quick"], 64, "unknown option '--sutie'"),
    (["--serve-for", "long"], 64, "--serve-for is 'long'"),
    (["--store"], 64, "--store needs a value"),
    (["--store", "/proc/store"], 73, "cannot write to /proc/store"),
])
def test_a_mistake_is_one_line_and_leaves_no_server(cluster, options, status, cause):
    job = submit(cluster, *options, sbatch=("-w", "n1"))
    assert cluster.wait_for_job(job)["ExitCode"] == f"{status}:0"
    (line,) = Path(f"fleetbw-{job}.out").read_text().splitlines()
    assert cause in line
    assert servers(cluster) == []


def test_the_job_and_its_server_take_the_sites_store_and_policy(cluster):
    waiver = {"hosts": "n1", "reason": "known", "expires": "2099-01-01"}
    Path("policy.json").write_text(json.dumps({"waivers": [waiver]}))
    Path("site.conf").write_text(f"store = {Path.cwd()}/ours\npolicy = {Path.cwd()}/policy.json")
    characterize(cluster, "--no-auth", "--fault=n1:0=ecc_errors", sbatch=("-w", "n1"),
                 env={"FLEETBW_CONFIG": "site.conf"})
    served = cluster.run("curl", "--silent", "--noproxy", "*",
                         served_url(cluster) + "api/v1/report")
    filed = Path("ours/latest/report.json").read_text()
    assert [json.loads(text)["verdict"] for text in (served.stdout, filed)] == ["ok", "ok"]


def test_fail_on_gives_the_job_the_verdict(cluster):
    job = submit(cluster, "--fail-on", "critical", "--fault", "n1:0=ecc_errors",
                 sbatch=("-w", "n1"))
    assert cluster.wait_for_job(job)["ExitCode"] == "2:0"
    assert len(servers(cluster)) == 1


@pytest.mark.parametrize("layout", ["built tree", "other folder", "on PATH", "lone copy"])
def test_the_script_finds_its_parts_whatever_its_path_and_arguments(cluster, layout):
    tree = Path("a b/c  d").resolve()
    shutil.copytree(SCRIPT.parent, tree / "slurm")
    Path("a").touch()
    path, options, env = "a b/c  d/slurm/characterize.sh", [], {"SQUEUE_STATES": "FAILED"}
    programs = tree / ("elsewhere" if layout == "on PATH" else "build")
    programs.mkdir()
    copy_programs(programs)
    if layout in ("on PATH", "lone copy"):
        env["PATH"] = f"{programs}:{PATH}"
    if layout == "lone copy":
        path = shutil.copy(SCRIPT, "my job.sh")
    if layout == "other folder":
        options = [f"--chdir={tree}"]
    store = Path("any /path/ with\nmore ").resolve()
    job = cluster.submit("-w", "n1", "--output", Path("out").resolve(), *options, path, *QUICK,
                         "--store", store, env=env)
    assert cluster.wait_for_job(job)["JobState"] == "COMPLETED", Path("out").read_text()
    assert served_url(cluster) in (store / "server.txt").read_text()


@pytest.mark.parametrize("memory_mb", [1000, 300])
def test_the_server_fits_on_small_nodes(memory_mb):
    with Cluster({"n1": 4}, memory_mb=memory_mb) as cluster:
        assert "refused" not in characterize(cluster, sbatch=("-w", "n1"))
        served_url(cluster)
