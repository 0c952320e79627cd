libcoordinator_a_SOURCES += \
	coordinator/fold/attempt.c \
	coordinator/fold/attempt.h \
	coordinator/fold/digest.c \
	coordinator/fold/facts.c \
	coordinator/fold/fold.c \
	coordinator/fold/fold.h \
	coordinator/fold/gpus.c \
	coordinator/fold/gpus.h \
	coordinator/fold/levels.c \
	coordinator/fold/levels.h \
	coordinator/fold/mended.c \
	coordinator/fold/mended.h \
	coordinator/fold/mended_network.c \
	coordinator/fold/mended_network.h \
	coordinator/fold/network.c \
	coordinator/fold/network.h \
	coordinator/fold/observation.h \
	coordinator/fold/results.c \
	coordinator/fold/slots.c \
	coordinator/fold/slots.h \
	coordinator/fold/state.h

UNIT_TESTS += tests/unit/fold
E2E_TESTS += \
	tests/e2e/test_evidence.py \
	tests/e2e/test_repairs.py \
	tests/e2e/test_invariants.py \
	tests/e2e/test_network_history.py
