libcoordinator_a_SOURCES += \
	coordinator/index/fold_cache.c \
	coordinator/index/fold_cache.h \
	coordinator/index/index.c \
	coordinator/index/index.h \
	coordinator/index/index_file.c \
	coordinator/index/index_file.h \
	coordinator/index/stamp.c \
	coordinator/index/stamp.h \
	coordinator/index/steps.c \
	coordinator/index/steps.h \
	coordinator/index/tables.c \
	coordinator/index/tables.h \
	coordinator/index/timeline.c \
	coordinator/index/timeline.h

E2E_TESTS += tests/e2e/test_index.py
