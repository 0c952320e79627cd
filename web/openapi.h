/* The API's description, made from the tables of routes and parameters and from web/schemas. */
#ifndef FBW_OPENAPI_H
#define FBW_OPENAPI_H

#include "web/routes.h"

/* A new reference to an OpenAPI 3.1 document that refers to no other file. */
json_t *fbw_openapi(const struct fbw_route *routes);

#endif
