/* The page, put together from the files under web/page/. */
#ifndef FBW_PAGE_H
#define FBW_PAGE_H

#include "coordinator/query/ticket.h"

/* The page as the server gives it: one document that fetches the API by relative URLs. Without a
 * report it tells nothing of the fleet and asks for the token, so it can be the body of a 401. */
void fbw_write_served_page(FILE *out, const struct fbw_report *report);

/* The same page with its data inside, which opens from disk. */
void fbw_write_html(FILE *out, const struct fbw_view *view, const struct fbw_policy *policy);

/* The text report as a page, without the script and styles, which are most of a small report. */
void fbw_write_plain_html(FILE *out, const struct fbw_report *report);

/* The content security policy that admits the page's own script and style, by hash, and no other.
 */
const char *fbw_page_policy(void);

#endif
