/* The header fields of a request or a reply. */
#ifndef LANDSTRIP_PROXY_FIELDS_H
#define LANDSTRIP_PROXY_FIELDS_H

#include "base/text.h"
#include "broker/proxy/body.h"
#include "grammar/http.h"

struct field {
	const char *name, *value;
};

struct fields {
	struct field *items;
	size_t count;
};

const char *span_text(struct arena *arena, struct http_span span);
/* Reads through the empty line. False if a line is malformed. */
bool fields_parse(struct arena *arena, const char *lines, struct fields *fields);
/* The first value, or NULL. */
const char *fields_find(struct fields fields, const char *name);
/* All but those with one of the names, which end with NULL. */
struct fields fields_without(struct arena *arena, struct fields fields, const char *const *names);
/* With this one value of that name, or with none if it is NULL. */
struct fields fields_with(struct arena *arena, struct fields fields, const char *name,
			  const char *value);
/* The items of all the fields of that name, in lower case, and whether one is `word`. */
struct strings fields_words(struct arena *arena, struct fields fields, const char *name);
bool fields_list(struct arena *arena, struct fields fields, const char *name, const char *word);
/* All but those that are meant for one connection alone. */
struct fields fields_end_to_end(struct arena *arena, struct fields fields);
/* Whole lines. */
const char *fields_text(struct arena *arena, struct fields fields);
/* BODY_ENDED if they give no length. Returns NULL, or what is wrong with them. */
const char *fields_framing(struct fields fields, bool may_chunk, struct body *body);

#endif
