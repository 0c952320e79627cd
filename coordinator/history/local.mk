libcoordinator_a_SOURCES += \
	coordinator/history/assemble.c \
	coordinator/history/assemble.h \
	coordinator/history/catch_up.c \
	coordinator/history/catch_up.h \
	coordinator/history/files.c \
	coordinator/history/files.h \
	coordinator/history/index.c \
	coordinator/history/index.h \
	coordinator/history/index_file.c \
	coordinator/history/merge.c \
	coordinator/history/merge.h \
	coordinator/history/merge_card.c \
	coordinator/history/merge_links.c \
	coordinator/history/merge_roster.c \
	coordinator/history/merge_values.c \
	coordinator/history/parallel.c \
	coordinator/history/parallel.h \
	coordinator/history/past.c \
	coordinator/history/reading.c \
	coordinator/history/reading.h \
	coordinator/history/recall.c \
	coordinator/history/recall.h \
	coordinator/history/stamp.c \
	coordinator/history/take_in.c \
	coordinator/history/trail.c \
	coordinator/history/trail.h \
	coordinator/history/trail_json.c \
	coordinator/history/view.c \
	coordinator/history/view.h \
	coordinator/history/view_date.c \
	coordinator/history/view_paths.c \
	coordinator/history/view_run.c \
	coordinator/history/view_run.h

UNIT_TESTS += tests/unit/history
E2E_TESTS += \
	tests/e2e/test_fleet_view.py \
	tests/e2e/test_index.py
EXTRA_DIST += tests/e2e/records.py tests/e2e/stores.py

BENCHMARKS += tests/bench/report.py
EXTRA_PROGRAMS += tests/bench/parse_only
tests_bench_parse_only_LDADD = $(COMMON_LIBS)

dist_doc_DATA += docs/history.md
