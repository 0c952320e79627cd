libcoordinator_a_SOURCES += \
	coordinator/store/files.c \
	coordinator/store/files.h \
	coordinator/store/resolutions.c \
	coordinator/store/resolutions.h \
	coordinator/store/store.c \
	coordinator/store/store.h \
	coordinator/store/writer.c \
	coordinator/store/writer.h

UNIT_TESTS += tests/unit/store
E2E_TESTS += tests/e2e/test_store_size.py
