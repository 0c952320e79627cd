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

LONG_E2E_TESTS += tests/e2e/test_characterize.py tests/e2e/test_hooks.py tests/e2e/test_manual.py
E2E_TESTS += tests/e2e/test_hook_store.py
EXTRA_DIST += tests/e2e/manual.py tests/e2e/slurm_manual.py
