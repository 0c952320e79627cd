libweb_a_SOURCES += \
	web/address.c \
	web/address.h \
	web/cache.c \
	web/cache.h \
	web/connections.c \
	web/connections.h \
	web/gzip.c \
	web/gzip.h \
	web/lists.c \
	web/lists.h \
	web/live_run.c \
	web/live_run.h \
	web/metrics.c \
	web/metrics.h \
	web/openapi.c \
	web/openapi.h \
	web/policy_watch.c \
	web/policy_watch.h \
	web/query.c \
	web/query.h \
	web/reply.c \
	web/reply.h \
	web/routes.c \
	web/routes.h \
	web/run_verdicts.c \
	web/run_verdicts.h \
	web/server.c \
	web/server.h \
	web/snapshot.c \
	web/snapshot.h \
	web/status.h \
	web/token.c \
	web/token.h \
	web/watch.c \
	web/watch.h

libcli_a_SOURCES += cli/listen.c cli/listen.h cli/serve.c

API_SCHEMAS = \
	web/schemas/api.schema.json \
	web/schemas/record.schema.json \
	web/schemas/report.schema.json

nodist_libweb_a_SOURCES += web/schemas/assets.c
web/schemas/assets.c: $(API_SCHEMAS)
	$(EMBED) fbw_schema_assets $(API_SCHEMAS:%=$(top_srcdir)/%) >$@
CLEANFILES += web/schemas/assets.c

schemadir = $(pkgdatadir)/schemas
dist_schema_DATA = $(API_SCHEMAS) web/schemas/policy.schema.json

monitoringdir = $(pkgdatadir)/monitoring
dist_monitoring_DATA = web/monitoring/alerts.yml web/monitoring/dashboard.json
monitoring_DATA = web/monitoring/fleetbw.service
web/monitoring/fleetbw.service: web/monitoring/fleetbw.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@bindir[@]|$(bindir)|' $(top_srcdir)/$@.in >$@
CLEANFILES += web/monitoring/fleetbw.service

dist_doc_DATA += docs/api.md docs/monitoring.md
UNIT_TESTS += tests/unit/web
E2E_TESTS += tests/e2e/test_api.py tests/e2e/test_monitoring.py tests/e2e/test_serve.py \
	tests/e2e/test_serve_changes.py
BENCHMARKS += tests/bench/serve.py
EXTRA_DIST += tests/e2e/serving.py web/monitoring/alerts.test.yml web/monitoring/fleetbw.service.in
