/* The page, put together from the files under web/page/. */
#ifndef FBW_PAGE_H
#define FBW_PAGE_H

#include "coordinator/model/report.h"

/* The page as the server gives it: one document that fetches the API by relative URLs. */
void fbw_write_served_page(FILE *out, const struct fbw_report *report);

/* The same page with its data inside, which opens from disk. */
void fbw_write_html(FILE *out, const struct fbw_report *report);

#endif
