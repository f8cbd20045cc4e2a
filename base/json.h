/*
 * The one writer of JSON. Each function adds a value to the text, after a comma if one is due.
 * `key` names the value as a member of an object; it is NULL in an array and at the top.
 */
#ifndef LANDSTRIP_BASE_JSON_H
#define LANDSTRIP_BASE_JSON_H

#include <stdbool.h>

#include "base/text.h"

void json_begin_object(struct text *out, const char *key);
void json_end_object(struct text *out);
void json_begin_array(struct text *out, const char *key);
void json_end_array(struct text *out);

/* NULL is written as null. A byte that is not UTF-8 becomes U+FFFD. */
void json_string(struct text *out, const char *key, const char *value);
void json_strings(struct text *out, const char *key, struct strings values);
void json_number(struct text *out, const char *key, int64_t value);
void json_boolean(struct text *out, const char *key, bool value);
/* A value that is JSON text already. */
void json_raw(struct text *out, const char *key, const char *json);

/* JSON text, laid out with one value a line. */
const char *json_indented(struct arena *arena, const char *json);

#endif
