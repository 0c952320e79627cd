libcoordinator_a_SOURCES += \
	coordinator/output/csv.c \
	coordinator/output/csv.h \
	coordinator/output/diff_text.c \
	coordinator/output/diff_text.h \
	coordinator/output/json.c \
	coordinator/output/json.h \
	coordinator/output/json_parts.c \
	coordinator/output/json_parts.h \
	coordinator/output/network_json.c \
	coordinator/output/network_json.h \
	coordinator/output/ranking_text.c \
	coordinator/output/ranking_text.h \
	coordinator/output/terminal.c \
	coordinator/output/terminal.h \
	coordinator/output/text.c \
	coordinator/output/text.h \
	coordinator/output/text_findings.c \
	coordinator/output/text_findings.h \
	coordinator/output/text_medians.c \
	coordinator/output/text_medians.h \
	coordinator/output/ticket_text.c \
	coordinator/output/ticket_text.h \
	coordinator/output/usual.c \
	coordinator/output/usual.h
