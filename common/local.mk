libcommon_a_SOURCES += \
	common/asset.h \
	common/clock.c \
	common/clock.h \
	common/codes.c \
	common/codes.def \
	common/codes.h \
	common/error.c \
	common/error.h \
	common/facts.c \
	common/facts.def \
	common/facts.h \
	common/file.c \
	common/file.h \
	common/hostlist.c \
	common/hostlist.h \
	common/json.c \
	common/json.h \
	common/json_block.c \
	common/json_block.h \
	common/memory.c \
	common/memory.h \
	common/plan.c \
	common/plan.h \
	common/port.c \
	common/port.h \
	common/port_json.c \
	common/port_json.h \
	common/process.c \
	common/process.h \
	common/record.c \
	common/record.h \
	common/record_json.c \
	common/record_json.h \
	common/result.c \
	common/result.h \
	common/result_json.c \
	common/result_json.h \
	common/stats.c \
	common/stats.h \
	common/tests.c \
	common/tests.def \
	common/tests.h \
	common/text.c \
	common/text.h

UNIT_TESTS += tests/unit/basics tests/unit/hostlist tests/unit/process tests/unit/record
