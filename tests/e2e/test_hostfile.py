"""Which hosts `fleetbw run` takes from a file, or from a PBS or LSF job."""

import json
from pathlib import Path

import pytest
from launching import require_agent, script, stored_run
from programs import fleetbw, refusal

require_agent()


def hosts_of(*options, **env):
    """The run's hosts, and those that mpirun was given. This mpirun reaches nobody."""
    mpirun = script("mpirun", 'while [ "$1" != --hostfile ]; do shift; done\n'
                              '[ -e given ] || cat "$2" >given; exit 1')
    fleetbw("run", "--store=store", "--mpirun", mpirun, *options, env=env, status=69)
    return stored_run()["hosts"], Path("given").read_text().split()


@pytest.mark.parametrize("text", [
    "n1\nn1\nn2\nn10\nn2\n",
    "\ufeff# Rack 4\r\n\r\n  n10 \r\nn2\t# repaired\r\nn1",
    "n1 # first\rn2\rn10\r",
    "n1 slots=8 max_slots=8\nn2 slots = 4\nn10\tcpu=2\n",
    "n1:8\nn2:8 binding=core\nn10:1:mlx5_0\n",
    "n1 8 n2 8\n8*n10\n",
    "n1 8 all.q@n1 UNDEFINED\nn2 8 all.q@n2 0,0:0,1\nn10 1 all.q@n10 <NULL>\n",
    "n[1-2,10]\n",
    "n1, n2; 'n10'\n",
    "NODELIST\nn[1,2] n10\n",
    'Host,Rack\n"n1",east\nn2,east\n,\nn10,west\nTotal,3\n',
    "NAME  STATUS  AGE\nn1  Ready  4d\nn2  Ready  4d\nn10  NotReady  9d\n",
])
def test_each_form_gives_each_host_once(text):
    Path("hosts").write_bytes(text.encode())
    assert hosts_of("--hostfile=hosts") == (["n1", "n2", "n10"],) * 2


@pytest.mark.parametrize("text, cause", [
    (b"# none\n", "hosts names no host"),
    (b"n1\nadmin@n2\n", "line 2: 'admin@n2' names a user"),
    (b"n1\r\n10.0.0.2 n2\r\n", "line 2: 10.0.0.2 and n2 may be one host"),
    (b"n1.example.org\nn2\nn1\n", "n1.example.org and n1 may be one host"),
    (b"n1\nN1\n", "n1 and N1 may be one host"),
    (b"n1\nn2 down\n", "line 2: 'down' could be a host, or a remark on n2"),
    (b"n1 np=8 bigmem\n", "'bigmem' could be a host"),
    (b"n1  1  gpu*  idle\n", "'gpu*' could be a host"),
    (b"n1,rack4\n", "'rack4' could be a host"),
    (b"n[1-4] H100\n", "'H100' could be a host"),
    (b"alpha offline\n", "'offline' could be a host"),
    (b"rank 0=n1 slot=0\n", "it starts with 'rank'"),
    (b"[gpus]\nn1\n", "it starts with '[gpus]'"),
    (b"GPU nodes\nn1\n", "start a title with #"),
    (b"Delivery 2\nhost,slots\nn1,8\n", "line 2: 'host,slots' is a heading"),
    (b"rack,host\neast,n1\n", "not in the first column"),
    (b"n1\n-oProxyCommand\n", "is not a host name"),
    (b"fd00:1::2\n", "is not a host name"),
    (b"n[1-\n", "is not a range"),
    (b"a[1-60000]\nb[1-60000]\n", "more than 100000 hosts"),
    ("n1\n".encode("utf-16"), "not UTF-8"),
])
def test_a_line_that_could_be_misread_is_named(text, cause):
    Path("hosts").write_bytes(text)
    assert cause in refusal("run", "--hostfile=hosts", status=64)
    assert not Path("fleetbw-store").exists()


def test_unlike_names_share_a_line_where_they_must_be_hosts():
    Path("hosts").write_text("a[1-2],login\nb1 c[1-2]\nd.test e.test\n")
    assert set(hosts_of("--hostfile=hosts")[0]) == {
        "a1", "a2", "login", "b1", "c1", "c2", "d.test", "e.test"}


def test_a_jobs_list_holds_only_hosts():
    assert hosts_of(LSB_MCPU_HOSTS="batch 1 gpu7 8")[0] == ["batch", "gpu7"]


def test_hosts_are_named_in_one_way():
    assert "not both" in refusal("run", "--hostfile=hosts", "--hosts=n1", status=64)


@pytest.mark.parametrize("env", [
    {"PBS_NODEFILE": "nodes"},
    {"LSB_HOSTS": "n2.test n2.test n1.test n1.test"},
    {"LSB_HOSTS": "", "LSB_MCPU_HOSTS": "n2.test 2 n1.test 2 "},
])
def test_a_jobs_hosts_are_reached_by_its_names_and_recorded_by_their_short_ones(env):
    Path("nodes").write_text("n2.test\nn2.test\nn1.test\nn1.test\n")
    assert hosts_of(**env) == (["n1", "n2"], ["n1.test", "n2.test"])


@pytest.mark.parametrize("names", [["n1.a.test", "n1.b.test"], ["203.0.113.1", "203.0.113.2"]])
def test_names_that_cannot_be_shortened_stay_whole(names):
    assert hosts_of(LSB_HOSTS=" ".join(names)) == (names, names)


def test_typed_hosts_of_two_domains_are_two_hosts():
    assert hosts_of("--hosts=n1.a.test,n1.b.test")[0] == ["n1.a.test", "n1.b.test"]
    assert "may be one host" in refusal("run", "--hosts=n1,n1.a.test", status=64)


def test_named_hosts_replace_the_jobs():
    assert hosts_of("--hosts=n7,n8", LSB_HOSTS="n1 n2")[0] == ["n7", "n8"]


def test_a_job_whose_list_is_lost_is_not_taken_for_one_node():
    assert "PBS_NODEFILE: cannot read" in refusal("run", env={"PBS_NODEFILE": "gone"}, status=64)


def test_a_check_in_a_job_measures_its_own_node():
    done = fleetbw("check", "--simulate=1", "--passive", "--format=json", "--node-name=n2.test",
                   env={"LSB_HOSTS": "n1 n2"})
    assert [node["host"] for node in json.loads(done.stdout)["nodes"]] == ["n2.test"]
