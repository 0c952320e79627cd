libcoordinator_a_SOURCES += \
	coordinator/view/lifetimes.c \
	coordinator/view/lifetimes.h \
	coordinator/view/network_cleared.c \
	coordinator/view/network_cleared.h \
	coordinator/view/network_lifetimes.c \
	coordinator/view/network_lifetimes.h \
	coordinator/view/of_store.c \
	coordinator/view/origin.h \
	coordinator/view/past_view.c \
	coordinator/view/past_view.h \
	coordinator/view/paths.c \
	coordinator/view/peers.c \
	coordinator/view/peers.h \
	coordinator/view/pending.c \
	coordinator/view/pending.h \
	coordinator/view/resolved.c \
	coordinator/view/resolved.h \
	coordinator/view/view.c \
	coordinator/view/view.h

UNIT_TESTS += tests/unit/view
E2E_TESTS += tests/e2e/test_fleet_view.py
EXTRA_DIST += tests/e2e/records.py tests/e2e/stores.py

BENCHMARKS += tests/bench/intake.py tests/bench/report.py
EXTRA_PROGRAMS += tests/bench/parse_only
tests_bench_parse_only_LDADD = $(COMMON_LIBS)

dist_doc_DATA += docs/history.md
