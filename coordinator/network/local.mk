libcommon_a_SOURCES += common/orders.c common/orders.h

libcoordinator_a_SOURCES += \
	coordinator/network/meeting.c \
	coordinator/network/meeting.h
