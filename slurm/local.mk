slurmdir = $(pkgdatadir)/slurm
dist_slurm_SCRIPTS = \
	slurm/characterize.sh \
	slurm/check-and-drain.sh \
	slurm/epilog.sh \
	slurm/health-check.sh \
	slurm/serve-job.sh

install-data-hook:
	cd '$(DESTDIR)$(slurmdir)' && sed -i -e "s|^bindir=$$|bindir='$(bindir)'|" \
	    -e "s|^scriptdir=$$|scriptdir='$(slurmdir)'|" characterize.sh check-and-drain.sh

libcoordinator_a_SOURCES += \
	coordinator/upkeep/drain.c \
	coordinator/upkeep/drain.h \
	coordinator/upkeep/queue.c \
	coordinator/upkeep/queue.h \
	coordinator/upkeep/sweep.c \
	coordinator/upkeep/sweep.h
libcli_a_SOURCES += cli/drain.c cli/sweep.c
E2E_TESTS += tests/e2e/test_characterize.py tests/e2e/test_upkeep.py
