# The real worker on a described machine (docs/machines.md). These files come before the libraries,
# so their launchers take the place of the .cu files, and no CUDA library is linked.

dist_doc_DATA += docs/machines.md
EXTRA_DIST += tests/e2e/adapters.py tests/e2e/breakages.py tests/e2e/described.py tests/e2e/servers.py
EXTRA_DIST += tests/e2e/port_breakages.py
LONG_E2E_TESTS += tests/e2e/test_machines_broken.py tests/e2e/test_machines_healthy.py
E2E_TESTS += tests/e2e/test_machines_driver.py tests/e2e/test_machines_ports.py
LONG_E2E_TESTS += tests/e2e/test_machines_nccl.py

if HAVE_CUDA
check_PROGRAMS += tests/machines/fleetbw-worker
EXTRA_PROGRAMS += tests/machines/fleetbw-worker
STANDIN_SOURCES = \
	tests/machines/buffers.c tests/machines/buffers.h \
	tests/machines/clock.c tests/machines/clock.h \
	tests/machines/contents.c tests/machines/contents.h \
	tests/machines/context.c tests/machines/context.h \
	tests/machines/cublas.c \
	tests/machines/events.c \
	tests/machines/launchers.c \
	tests/machines/libraries.c \
	tests/machines/machine.c tests/machines/machine.h \
	tests/machines/numa.c tests/machines/numa.h \
	tests/machines/nvml.c tests/machines/nvml.h \
	tests/machines/nvml_activity.c \
	tests/machines/streams.c tests/machines/streams.h \
	tests/machines/tensor.c tests/machines/tensor.h \
	tests/machines/work.c tests/machines/work.h
tests_machines_fleetbw_worker_SOURCES = agent/worker/main.c $(STANDIN_SOURCES)
tests_machines_fleetbw_worker_LDADD = libworker.a libkernels.a $(AGENT_LIBS) $(HWLOC_LIBS) -ldl
tests_machines_fleetbw_worker_LDFLAGS = -rdynamic \
	-Wl,--wrap=dlopen,--wrap=dlsym,--wrap=fbw_now_s,--wrap=fbw_sleep_s,--wrap=sem_timedwait \
	-Wl,--wrap=fbw_numa_touch,--wrap=fbw_numa_read,--wrap=hwloc_topology_load \
	-Wl,--wrap=hwloc_set_cpubind,--wrap=hwloc_set_area_membind,--wrap=hwloc_get_area_memlocation
if HAVE_NCCL
check_PROGRAMS += tests/machines/fleetbw-nccl
tests_machines_fleetbw_nccl_SOURCES = $(fleetbw_nccl_SOURCES) $(STANDIN_SOURCES) tests/machines/nccl.c
tests_machines_fleetbw_nccl_LDADD = $(tests_machines_fleetbw_worker_LDADD)
tests_machines_fleetbw_nccl_LDFLAGS = $(tests_machines_fleetbw_worker_LDFLAGS)
endif
endif
