libcommon_a_SOURCES += common/message.c common/message.h

libcoordinator_a_SOURCES += \
	coordinator/launch/burn_in.c \
	coordinator/launch/burn_in.h \
	coordinator/launch/command.c \
	coordinator/launch/command.h \
	coordinator/launch/gather.c \
	coordinator/launch/gather.h \
	coordinator/launch/groups.c \
	coordinator/launch/groups.h \
	coordinator/launch/hook_run.c \
	coordinator/launch/hook_run.h \
	coordinator/launch/hostfile.c \
	coordinator/launch/hostfile.h \
	coordinator/launch/hot_network.c \
	coordinator/launch/hot_network.h \
	coordinator/launch/intake.c \
	coordinator/launch/intake.h \
	coordinator/launch/launch.c \
	coordinator/launch/launch.h \
	coordinator/launch/launcher.c \
	coordinator/launch/launcher.h \
	coordinator/launch/ledger.c \
	coordinator/launch/ledger.h \
	coordinator/launch/network.c \
	coordinator/launch/network.h \
	coordinator/launch/pass.c \
	coordinator/launch/pass.h \
	coordinator/launch/pool.c \
	coordinator/launch/pool.h \
	coordinator/launch/real_hosts.c \
	coordinator/launch/real_hosts.h \
	coordinator/launch/retest.c \
	coordinator/launch/retest.h \
	coordinator/launch/site.c \
	coordinator/launch/site.h \
	coordinator/launch/slurm.c \
	coordinator/launch/slurm.h \
	coordinator/launch/ssh.c \
	coordinator/launch/ssh.h \
	coordinator/launch/strays.c \
	coordinator/launch/strays.h \
	coordinator/launch/survey.c \
	coordinator/launch/survey.h \
	coordinator/launch/topology.c \
	coordinator/launch/topology.h \
	coordinator/launch/traffic.c \
	coordinator/launch/traffic.h \
	coordinator/launch/traffic_launches.c \
	coordinator/launch/traffic_launches.h \
	coordinator/launch/traffic_orders.c \
	coordinator/launch/traffic_orders.h

libcli_a_SOURCES += \
	cli/burn_in.c \
	cli/burn_in.h \
	cli/check.c \
	cli/console.c \
	cli/console.h \
	cli/fail_safe.c \
	cli/fail_safe.h \
	cli/measure.c \
	cli/measure.h \
	cli/request.c \
	cli/request.h \
	cli/run.c

UNIT_TESTS += tests/unit/launch
LONG_E2E_TESTS += \
	tests/e2e/test_survive_agents.py \
	tests/e2e/test_survive_batch_host.py \
	tests/e2e/test_survive_cancelling.py \
	tests/e2e/test_survive_nodes.py \
	tests/e2e/test_survive_starts.py \
	tests/e2e/test_launchers.py \
	tests/e2e/test_without_slurm.py
E2E_TESTS += \
	tests/e2e/test_passes.py \
	tests/e2e/test_hostfile.py \
	tests/e2e/test_run_interrupted.py \
	tests/e2e/test_run.py \
	tests/e2e/test_check.py
EXTRA_DIST += tests/e2e/launching.py tests/e2e/sshd.py
BENCHMARKS += tests/bench/passes.py tests/bench/scale.py
dist_doc_DATA += docs/burn-in.md docs/running.md docs/without-slurm.md

if HAVE_MPI
EXTRA_PROGRAMS += tests/bench/bare_mpi
tests_bench_bare_mpi_LDADD = $(MPI_LIBS)
endif
