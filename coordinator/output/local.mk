libcoordinator_a_SOURCES += \
	coordinator/output/csv.h \
	coordinator/output/json.c \
	coordinator/output/json.h \
	coordinator/output/text.h
