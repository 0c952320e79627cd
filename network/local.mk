if HAVE_MPI
pkglibexec_PROGRAMS += fleetbw-network
fleetbw_network_SOURCES = \
	kernels/numa.c kernels/sizing.c kernels/threads.c \
	network/arrivals.c network/arrivals.h \
	network/counters.c network/counters.h \
	network/main.c \
	network/nccl/protocol.h \
	network/nccl_round.c network/nccl_round.h \
	network/pinning.c network/pinning.h \
	network/polling.c network/polling.h \
	network/rank.c network/rank.h \
	network/rounds.c network/rounds.h \
	network/stream.c network/stream.h
fleetbw_network_LDADD = libworker.a $(AGENT_LIBS) $(HWLOC_LIBS) $(MPI_LIBS)

UNIT_TESTS += tests/unit/port_counters
tests_unit_port_counters_SOURCES = tests/unit/port_counters.c network/counters.c
tests_unit_port_counters_LDADD = libunit.a libworker.a $(AGENT_LIBS) $(CUNIT_LIBS)
endif

if HAVE_NCCL
pkglibexec_PROGRAMS += fleetbw-nccl
fleetbw_nccl_SOURCES = \
	network/nccl/library.c network/nccl/library.h \
	network/nccl/main.c \
	network/nccl/measure.c network/nccl/measure.h
fleetbw_nccl_LDADD = $(COMMON_LIBS) $(NCCL_LIBS)
endif

dist_doc_DATA += docs/network.md
UNIT_TESTS += tests/unit/network
tests_unit_network_SOURCES = tests/unit/network.c network/arrivals.c
E2E_TESTS += tests/e2e/test_network.py tests/e2e/test_nccl.py
SHAPED_E2E_TESTS += tests/e2e/test_rails.py tests/e2e/test_rails_survive.py
EXTRA_DIST += tests/e2e/rails.py
BENCHMARKS += tests/bench/network.py tests/bench/nccl.py

if HAVE_NCCL
check_PROGRAMS += tests/machines/libnccl.so
tests_machines_libnccl_so_SOURCES = tests/machines/libnccl.c
tests_machines_libnccl_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_machines_libnccl_so_LDFLAGS = -shared
tests_machines_libnccl_so_LDADD =
endif
