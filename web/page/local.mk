# In the order in which they are joined. Only main.js, the last, uses a constant of another
# module as it loads.
PAGE_FILES = \
	web/page/style/theme.css \
	web/page/style/layout.css \
	web/page/style/parts.css \
	web/page/style/charts.css \
	web/page/core/api.js \
	web/page/core/connection.js \
	web/page/core/dom.js \
	web/page/core/filter.js \
	web/page/core/fleet.js \
	web/page/core/format.js \
	web/page/core/hosts.js \
	web/page/core/lists.js \
	web/page/core/patch.js \
	web/page/core/route.js \
	web/page/core/token.js \
	web/page/parts/ages.js \
	web/page/parts/banners.js \
	web/page/parts/controls.js \
	web/page/parts/departed.js \
	web/page/parts/facts.js \
	web/page/parts/figures.js \
	web/page/parts/filter-bar.js \
	web/page/parts/findings.js \
	web/page/parts/gpu-table.js \
	web/page/parts/host-list.js \
	web/page/parts/layout.js \
	web/page/parts/notices.js \
	web/page/parts/port-table.js \
	web/page/parts/stage.js \
	web/page/parts/table.js \
	web/page/parts/theme.js \
	web/page/parts/tip.js \
	web/page/parts/verdict.js \
	web/page/charts/bars.js \
	web/page/charts/curve.js \
	web/page/charts/distribution.js \
	web/page/charts/heat-cursor.js \
	web/page/charts/heat-grid.js \
	web/page/charts/heat-marks.js \
	web/page/charts/heat.js \
	web/page/charts/matrix.js \
	web/page/charts/passes.js \
	web/page/charts/scale.js \
	web/page/charts/tiles.js \
	web/page/charts/timeline.js \
	web/page/views/burn-in.js \
	web/page/views/card.js \
	web/page/views/cohorts.js \
	web/page/views/compare.js \
	web/page/views/fleet.js \
	web/page/views/gpu-map.js \
	web/page/views/gpu.js \
	web/page/views/group-cards.js \
	web/page/views/groups.js \
	web/page/views/history.js \
	web/page/views/host.js \
	web/page/views/network.js \
	web/page/views/node.js \
	web/page/views/overview.js \
	web/page/views/port-map.js \
	web/page/views/port.js \
	web/page/views/result-table.js \
	web/page/views/results.js \
	web/page/views/runs.js \
	web/page/views/tests.js \
	web/page/views/trouble.js \
	web/page/main.js

PAGE_TEMPLATES = web/page/index.html web/page/plain.html
PAGE_BUNDLE = web/page/page.css web/page/page.js web/page/policy.txt

libweb_a_SOURCES += web/page.c web/page.h
nodist_libweb_a_SOURCES += web/page/assets.c
web/page/assets.c: $(PAGE_FILES) $(PAGE_TEMPLATES) web/page/bundle.sh web/page/local.mk
	$(AM_V_at)$(SHELL) $(top_srcdir)/web/page/bundle.sh $(@D) $(PAGE_FILES:%=$(top_srcdir)/%)
	$(EMBED) fbw_page_assets $(PAGE_TEMPLATES:%=$(top_srcdir)/%) $(PAGE_BUNDLE) >$@
CLEANFILES += web/page/assets.c $(PAGE_BUNDLE)
EXTRA_DIST += $(PAGE_FILES) $(PAGE_TEMPLATES) web/page/bundle.sh

dist_doc_DATA += docs/page.md docs/screenshot.png
LONG_E2E_TESTS += tests/e2e/test_page.py
BENCHMARKS += tests/bench/page.py
EXTRA_DIST += .npmrc package.json package-lock.json web/page/eslint.config.js \
	web/page/tsconfig.json web/page/types.d.ts tests/e2e/browser.py tests/e2e/page_scenes.py \
	tests/browser/access.js \
	tests/browser/age.js \
	tests/browser/all.js \
	tests/browser/burn-in.js \
	tests/browser/checks.js \
	tests/browser/chromium.js \
	tests/browser/culprit.js \
	tests/browser/detail.js \
	tests/browser/files.js \
	tests/browser/first-view.js \
	tests/browser/fleet.js \
	tests/browser/harness.js \
	tests/browser/layout.js \
	tests/browser/live.js \
	tests/browser/logic.js \
	tests/browser/network.js \
	tests/browser/place.js \
	tests/browser/runs.js
