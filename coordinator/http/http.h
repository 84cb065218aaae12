/* The live view: a read-only page and Prometheus metrics, served from a thread of its own. */
#pragma once

#include "common/error.h"
#include "proto/fleet.pb-c.h"

/* `address` is ADDR:PORT. Anywhere but on loopback, requests need the token in DIR/http.token, which is made if need
 * be. */
struct http_view *http_start(const char *dir, const char *address, struct error *err);
/* Where to point a browser, and how to get in. It holds no secret. */
const char *http_greeting(const struct http_view *view);
/* Copies `status`, for the requests to come. */
void http_publish(struct http_view *view, const Status *status);
/* `view` may be NULL. */
void http_stop(struct http_view *view);
