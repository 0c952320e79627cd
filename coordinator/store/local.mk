libcoordinator_a_SOURCES += \
	coordinator/store/store.c \
	coordinator/store/store.h

UNIT_TESTS += tests/unit/store
