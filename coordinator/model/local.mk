libcoordinator_a_SOURCES += \
	coordinator/model/fleet.c \
	coordinator/model/fleet.h \
	coordinator/model/pass_findings.c \
	coordinator/model/pass_findings.h \
	coordinator/model/rails.c \
	coordinator/model/rails.h \
	coordinator/model/report.c \
	coordinator/model/report.h \
	coordinator/model/run.c \
	coordinator/model/run.h \
	coordinator/model/subject.c \
	coordinator/model/subject.h
