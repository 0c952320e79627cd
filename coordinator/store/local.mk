libcoordinator_a_SOURCES += \
	coordinator/store/store.c \
	coordinator/store/store.h

UNIT_TESTS += tests/unit/store
E2E_TESTS += tests/e2e/test_store_size.py
