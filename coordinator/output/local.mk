libcoordinator_a_SOURCES += \
	coordinator/output/csv.c \
	coordinator/output/csv.h \
	coordinator/output/json.c \
	coordinator/output/json.h \
	coordinator/output/text.c \
	coordinator/output/text.h \
	coordinator/output/text_findings.c \
	coordinator/output/text_findings.h
