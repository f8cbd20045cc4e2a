/* Scanners for what the proxy reads as text. Every input ends with a NUL. */
#ifndef LANDSTRIP_HTTP_H
#define LANDSTRIP_HTTP_H

#include <stdbool.h>
#include <stddef.h>

/* `text` is NULL for a part that is absent. */
struct http_span {
	const char *text;
	size_t length;
};

struct http_request_line {
	struct http_span method, target, version;
};

struct http_field {
	struct http_span name, value;
};

struct http_url {
	struct http_span scheme, user_info, authority, path;
};

struct http_authority {
	struct http_span host, port; /* the host without its brackets */
};

/* These advance past what they accept. */
bool http_scan_request_line(const char **at, struct http_request_line *line);
bool http_scan_field(const char **at, struct http_field *field);
bool http_scan_blank_line(const char **at);

/* These accept the whole text or nothing. */
bool http_scan_url(const char *text, struct http_url *url);
bool http_scan_authority(const char *text, struct http_authority *authority);
/* Whether a resolver might read the name as an IPv4 address, as it does "0x7f.1". */
bool http_name_is_numeric(const char *name);

/* Replaces each %XX, in place. False if one was a NUL. */
bool http_percent_decode(char *text);

/* The status of a response, or 0. */
int http_scan_status(const char *head);

#endif
