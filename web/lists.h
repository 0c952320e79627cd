/* The routes that give a flat list: filtered, cut by `limit` and `offset`, written row by row. */
#ifndef FBW_LISTS_H
#define FBW_LISTS_H

#include "web/routes.h"

unsigned fbw_http_list_gpus(const struct fbw_http_request *request, struct fbw_body *body);
unsigned fbw_http_list_ports(const struct fbw_http_request *request, struct fbw_body *body);
unsigned fbw_http_list_cards(const struct fbw_http_request *request, struct fbw_body *body);
unsigned fbw_http_list_findings(const struct fbw_http_request *request, struct fbw_body *body);
unsigned fbw_http_list_runs(const struct fbw_http_request *request, struct fbw_body *body);

#endif
