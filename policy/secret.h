/* The one rule for what is secret, in files and variables alike, and the stand-ins for it. */
#ifndef LANDSTRIP_POLICY_SECRET_H
#define LANDSTRIP_POLICY_SECRET_H

#include "base/arena.h"

struct secret_span {
	size_t start, length;
	const char *name; /* of the setting that holds it, or "" */
};

/* In order, and none overlaps another. */
struct secret_spans {
	struct secret_span *items;
	size_t count;
};

/*
 * The secrets in one setting's value: all of it if the name says so, or else such parts as the
 * password of an address. A label such as "ghp_" or "Bearer " is no part of a span.
 */
struct secret_spans secrets_of_value(struct arena *arena, const char *name, const char *value);
/* Whether the name or the value, which may be NULL, holds any. */
bool setting_is_secret(struct arena *arena, const char *name, const char *value);
/* Whether it has a private key, or a token of a well-known form. */
bool text_has_token(const char *text);
/*
 * The secrets in a file of NAME=value or NAME: value lines, comments included: .env, .npmrc, git's
 * config, INI, TOML, YAML and Java's properties. It also finds <password>text</password>, and the
 * passwords of a .netrc and a .pgpass.
 */
struct secret_spans secrets_of_text(struct arena *arena, struct bytes text);

/*
 * Overwrites a span of `text`, but for its line ends. The stand-in follows from the span's name
 * and length alone, so it is the same in each run, and says nothing else of the secret.
 */
void secret_overwrite(struct arena *arena, struct secret_span span, char *text);

#endif
