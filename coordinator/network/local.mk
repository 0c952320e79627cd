libcommon_a_SOURCES += common/orders.c common/orders.h

libcoordinator_a_SOURCES += \
	coordinator/network/collectives.c \
	coordinator/network/collectives.h \
	coordinator/network/evidence.c \
	coordinator/network/evidence.h \
	coordinator/network/meeting.c \
	coordinator/network/meeting.h \
	coordinator/network/participants.c \
	coordinator/network/participants.h \
	coordinator/network/pass.c \
	coordinator/network/pass.h \
	coordinator/network/retests.c \
	coordinator/network/retests.h \
	coordinator/network/rounds.c \
	coordinator/network/rounds.h \
	coordinator/network/schedule.c \
	coordinator/network/schedule.h \
	coordinator/network/simulated_fabric.c \
	coordinator/network/simulated_fabric.h \
	coordinator/network/simulator.c \
	coordinator/network/simulator.h
