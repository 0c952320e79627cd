# In the order in which they are joined: a module comes after those whose constants it needs to load.
PAGE_SOURCES = \
	web/page/style/theme.css \
	web/page/main.js

PAGE_BUNDLE = web/page/page.css web/page/page.js web/page/policy.txt

libweb_a_SOURCES += web/page.c web/page.h
nodist_libweb_a_SOURCES += web/page/assets.c
web/page/assets.c: $(PAGE_SOURCES) web/page/index.html web/page/bundle.sh web/page/local.mk
	$(AM_V_at)$(SHELL) $(top_srcdir)/web/page/bundle.sh $(@D) $(PAGE_SOURCES:%=$(top_srcdir)/%)
	$(EMBED) fbw_page_assets $(top_srcdir)/web/page/index.html $(PAGE_BUNDLE) >$@
CLEANFILES += web/page/assets.c $(PAGE_BUNDLE)
EXTRA_DIST += $(PAGE_SOURCES) web/page/index.html web/page/bundle.sh
