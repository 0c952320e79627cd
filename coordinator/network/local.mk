libcommon_a_SOURCES += common/orders.c common/orders.h

libcoordinator_a_SOURCES += \
	coordinator/network/meeting.c \
	coordinator/network/meeting.h

libcoordinator_a_SOURCES += \
	coordinator/network/simulated_fabric.c \
	coordinator/network/simulated_fabric.h \
	coordinator/network/simulator.c \
	coordinator/network/simulator.h
