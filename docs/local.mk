dist_doc_DATA += README.md LICENSE docs/architecture.md docs/draining.md docs/formats.md \
	docs/guide.md docs/install.md docs/metrics.md docs/network-tests.md docs/slurm.md \
	docs/tested.md docs/upgrading.md
dist_man_MANS = docs/fleetbw-agent.1 docs/fleetbw-slurm.7
nodist_man_MANS = docs/fleetbw.1
EXTRA_DIST += docs/fleetbw.1.in
CLEANFILES += docs/fleetbw.1

noinst_PROGRAMS += docs/make-manual docs/make-tables
docs_make_manual_LDADD = libcli.a $(WEB_LIBS)

docs_make_tables_LDADD = $(WEB_LIBS)

# The pages are read where they lie, so their generated tables are committed with them.
.PHONY: update-docs
update-docs: docs/make-tables$(EXEEXT)
	for page in $(top_srcdir)/docs/*.md; do \
	    (cd $(top_srcdir) && "$(abs_builddir)/docs/make-tables") <"$$page" >docs/page.part && \
	        mv docs/page.part "$$page" || exit; \
	done

docs/fleetbw.1: docs/fleetbw.1.in docs/make-manual$(EXEEXT)
	$(AM_V_GEN)docs/make-manual >$@.part && \
	    sed -e '/^\.\\" COMMANDS$$/{r $@.part' -e 'd;}' $(top_srcdir)/docs/fleetbw.1.in >$@ && \
	    rm $@.part

LONG_E2E_TESTS += tests/e2e/test_docs.py tests/e2e/test_guide.py
