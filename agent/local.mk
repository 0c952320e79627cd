libcommon_a_SOURCES += common/faults.def

# The record that the simulator replays, and what it adds to make a server of several GPUs.
SIMULATOR_RECORDS = $(srcdir)/tests/fixtures/h100.json $(srcdir)/agent/sim/assumed.json
EXTRA_DIST += tests/fixtures/h100.json agent/sim/assumed.json

dist_doc_DATA += docs/facts.md docs/simulator.md
E2E_TESTS += tests/e2e/test_facts.py tests/e2e/test_faults.py tests/e2e/test_node.py
E2E_TESTS += tests/e2e/test_simulated_network.py
EXTRA_DIST += tests/e2e/nodes.py

if HAVE_MPI
AGENT_LIBS = libagent.a $(COMMON_LIBS)
noinst_LIBRARIES += libagent.a libworker.a

libagent_a_SOURCES = \
	agent/worker_pool.c \
	agent/worker_pool.h \
	agent/control.c \
	agent/control.h \
	agent/gpus.c \
	agent/listing.c \
	agent/load_schedule.c \
	agent/load_schedule.h \
	agent/monitor.c \
	agent/monitor.h \
	agent/node.c \
	agent/node.h \
	agent/pairs.c \
	agent/peer_worker.c \
	agent/peer_worker.h \
	agent/port_listing.c \
	agent/protocol.c \
	agent/protocol.h \
	agent/selection.c \
	agent/selection.h \
	agent/series.c \
	agent/series.h \
	agent/stages.h \
	agent/sysfs.c \
	agent/sysfs.h \
	agent/topology.c \
	agent/topology.h \
	agent/worker.c \
	agent/worker.h \
	agent/xid.c \
	agent/xid.h

libworker_a_SOURCES = \
	agent/facts/adapters.c \
	agent/facts/adapters.h \
	agent/facts/bus.c \
	agent/facts/bus.h \
	agent/facts/interface.c \
	agent/facts/interface.h \
	agent/facts/pcie.c \
	agent/facts/pcie.h \
	agent/facts/port_errors.c \
	agent/facts/port_errors.h \
	agent/facts/ports.c \
	agent/facts/ports.h \
	agent/facts/rdma.c \
	agent/facts/rdma.h \
	agent/facts/system.c \
	agent/facts/system.h \
	agent/sim/faults.c \
	agent/sim/faults.h \
	agent/sim/server.c \
	agent/sim/server.h \
	agent/sim/simulator.c \
	agent/sim/sustained.c \
	agent/sim/sustained.h \
	agent/worker/backend.h
nodist_libworker_a_SOURCES = agent/sim/records.c
CLEANFILES += agent/sim/records.c

agent/sim/records.c: $(SIMULATOR_RECORDS)
	$(EMBED) fbw_simulator_records $(SIMULATOR_RECORDS) >$@

pkglibexec_PROGRAMS += fleetbw-worker
fleetbw_worker_SOURCES = agent/worker/main.c
fleetbw_worker_LDADD = libworker.a $(KERNELS_LIBS) $(AGENT_LIBS)

UNIT_TESTS += tests/unit/sustained
tests_unit_sustained_LDADD = $(tests_unit_protocol_LDADD)
UNIT_TESTS += tests/unit/protocol tests/unit/selection tests/unit/topology
tests_unit_protocol_LDADD = libunit.a $(AGENT_LIBS) $(CUNIT_LIBS)
tests_unit_selection_LDADD = $(tests_unit_protocol_LDADD)
tests_unit_topology_LDADD = $(tests_unit_protocol_LDADD)

if HAVE_CUDA
libworker_a_SOURCES += \
	agent/facts/card.c \
	agent/facts/card.h \
	agent/facts/health.c \
	agent/facts/health.h \
	agent/facts/loaded.c \
	agent/facts/loaded.h \
	agent/facts/nvlink.c \
	agent/facts/nvlink.h \
	agent/facts/nvml.c \
	agent/facts/nvml.h \
	agent/facts/processes.c \
	agent/facts/processes.h \
	agent/facts/sensors.c \
	agent/facts/sensors.h \
	agent/facts/watch.c \
	agent/facts/watch.h \
	agent/worker/cuda_error.c \
	agent/worker/cuda_error.h \
	agent/worker/enumerate.c \
	agent/worker/enumerate.h \
	agent/worker/real.c \
	agent/worker/sustain.c \
	agent/worker/sustain.h
else
libworker_a_SOURCES += agent/worker/without_cuda.c
endif
endif
