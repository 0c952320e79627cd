libcoordinator_a_SOURCES += \
	coordinator/query/card.c \
	coordinator/query/card.h \
	coordinator/query/card_evidence.c \
	coordinator/query/card_history.c \
	coordinator/query/diff.c \
	coordinator/query/diff.h \
	coordinator/query/diff_figures.c \
	coordinator/query/diff_findings.c \
	coordinator/query/job.c \
	coordinator/query/job.h \
	coordinator/query/needed.c \
	coordinator/query/prune.c \
	coordinator/query/prune.h \
	coordinator/query/ranking.c \
	coordinator/query/ranking.h

libcli_a_SOURCES += \
	cli/diff.c \
	cli/diff_text.c \
	cli/prune.c \
	cli/report.c \
	cli/report_text.c \
	cli/report_text.h

E2E_TESTS += \
	tests/e2e/test_diff.py \
	tests/e2e/test_report.py
