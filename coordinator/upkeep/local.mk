libcoordinator_a_SOURCES += \
	coordinator/upkeep/drain.c \
	coordinator/upkeep/drain.h \
	coordinator/upkeep/queue.c \
	coordinator/upkeep/queue.h \
	coordinator/upkeep/sweep.c \
	coordinator/upkeep/sweep.h
libcli_a_SOURCES += cli/drain.c cli/sweep.c
E2E_TESTS += tests/e2e/test_upkeep.py
