libcoordinator_a_SOURCES += \
	coordinator/query/cards.c \
	coordinator/query/cards.h \
	coordinator/query/cohort_figures.c \
	coordinator/query/cohort_figures.h \
	coordinator/query/component.c \
	coordinator/query/component.h \
	coordinator/query/diff.c \
	coordinator/query/diff.h \
	coordinator/query/diff_figures.c \
	coordinator/query/diff_figures.h \
	coordinator/query/diff_findings.c \
	coordinator/query/diff_findings.h \
	coordinator/query/diff_sides.c \
	coordinator/query/diff_sides.h \
	coordinator/query/drain.c \
	coordinator/query/drain.h \
	coordinator/query/finding_order.c \
	coordinator/query/finding_order.h \
	coordinator/query/freshness.c \
	coordinator/query/freshness.h \
	coordinator/query/history.c \
	coordinator/query/history.h \
	coordinator/query/job.c \
	coordinator/query/job.h \
	coordinator/query/narrow.c \
	coordinator/query/narrow.h \
	coordinator/query/needed.c \
	coordinator/query/needed.h \
	coordinator/query/provenance.c \
	coordinator/query/provenance.h \
	coordinator/query/prune.c \
	coordinator/query/prune.h \
	coordinator/query/ranking.c \
	coordinator/query/ranking.h \
	coordinator/query/reproduce.c \
	coordinator/query/reproduce.h \
	coordinator/query/resolve.c \
	coordinator/query/resolve.h \
	coordinator/query/ticket.c \
	coordinator/query/ticket.h

libcli_a_SOURCES += \
	cli/diff.c \
	cli/prune.c \
	cli/resolve.c \
	cli/report.c

E2E_TESTS += \
	tests/e2e/test_diff.py \
	tests/e2e/test_network_outputs.py \
	tests/e2e/test_outputs.py \
	tests/e2e/test_report.py \
	tests/e2e/test_tickets.py

dist_doc_DATA += docs/queries.md
