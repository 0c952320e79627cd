libcoordinator_a_SOURCES += \
	coordinator/store/store.c \
	coordinator/store/store.h
