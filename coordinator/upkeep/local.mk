libcoordinator_a_SOURCES += \
	coordinator/upkeep/drain.c \
	coordinator/upkeep/drain.h \
	coordinator/upkeep/queue.c \
	coordinator/upkeep/queue.h \
	coordinator/upkeep/reason.c \
	coordinator/upkeep/reason.h \
	coordinator/upkeep/resume.c \
	coordinator/upkeep/resume.h \
	coordinator/upkeep/roster.c \
	coordinator/upkeep/roster.h \
	coordinator/upkeep/sweep.c \
	coordinator/upkeep/sweep.h
libcli_a_SOURCES += cli/drain.c cli/node_changes.c cli/node_changes.h cli/resume.c cli/sweep.c
E2E_TESTS += tests/e2e/test_drain.py tests/e2e/test_sweep.py
SHAPED_E2E_TESTS += tests/e2e/test_port_repair.py
