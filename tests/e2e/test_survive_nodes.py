"""Nodes lose power, under each launcher."""

from launching import (BRIEF_PATIENCE, Job, both_launchers, has_results, require_agent, stalling,
                       stored, wait_until_midway)

require_agent()


@both_launchers
def test_power_lost_midway(fresh_cluster, launcher):
    job = Job(fresh_cluster, launcher, BRIEF_PATIENCE, *stalling("n2"))
    wait_until_midway("n2")
    fresh_cluster.power_off("n2")
    job.check_blames("n2")
    assert stored("n2")["status"] == "partial" and has_results(stored("n2"))


@both_launchers
def test_dead_before_the_launch_beside_one_that_is_down(fresh_cluster, launcher):
    job = Job(fresh_cluster, launcher, BRIEF_PATIENCE, held=True)
    fresh_cluster.power_off("n2")
    fresh_cluster.power_off("n4")
    fresh_cluster.set_down("n4")
    job.release()
    job.check_blames("n2", "n4")
    assert stored("n2")["status"] == stored("n4")["status"] == "silent"
    assert "DOWN" in stored("n4")["reason"]
