#include "compiler/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/keyset.h"
#include "base/options.h"

#define DIGITS "0123456789"

struct unit {
	const char *names; /* in lower case */
	uint64_t worth;
};

static const struct unit count_units[] = { { "", 1 }, { NULL, 0 } };
static const struct unit size_units[] = {
	{ "|b", 1 },
	{ "k|kb|kib", 1 << 10 },
	{ "m|mb|mib", 1 << 20 },
	{ "g|gb|gib", 1 << 30 },
	{ "t|tb|tib", 1ULL << 40 },
	{ NULL, 0 },
};
static const struct unit duration_units[] = {
	{ "ms", 1 },      { "|s", 1000 },    { "m|min", 60000 },
	{ "h", 3600000 }, { "d", 86400000 }, { NULL, 0 },
};

static const char *spelling_of(const struct report *report, const struct node *value)
{
	char number[32];
	snprintf(number, sizeof(number), "%.16g", value->number);
	return value->text ? value->text : arena_strdup(report->arena, number);
}

static bool read_port(const struct report *report, const char *what, const struct node *value,
		      uint64_t *port)
{
	if (value->type != NODE_NUMBER)
		return refuse_type(report, what, value,
				   "a port number from 1 to 65535, without quotes");
	double number = value->number;
	if (number < 1 || number > UINT16_MAX || number != (uint16_t)number)
		return refuse_as(report, CODE_POLICY_INVALID_PORT, value->where,
				 "%s is %.40s; use a port from 1 to 65535, or leave the key out",
				 what, spelling_of(report, value));
	*port = (uint16_t)number;
	return true;
}

static bool read_choice(const struct report *report, const struct key *key,
			const struct node *value, uint64_t *position)
{
	struct text choices = { .arena = report->arena };
	for (uint64_t i = 0; i <= key_largest(key); i++)
		text_printf(&choices, "%s\"%s\"", i ? " or " : "",
			    key_choice(report->arena, key, i));
	if (value->type != NODE_STRING)
		return refuse_type(report, key->name, value, choices.data);
	int found = option_choice(key->choices, value->text);
	if (found < 0)
		return refuse(report, value->where, "%s is %s; use %s", key->name,
			      quoted(report->arena, value->text), choices.data);
	*position = (uint64_t)found;
	return true;
}

/* 0 unless the text is digits, perhaps with a fraction, and then one of the units. */
static double amount_of(struct arena *arena, const char *text, const struct unit *unit)
{
	double number = 0, scale = 1;
	const char *at = text;
	for (; *at && strchr(DIGITS, *at); at++)
		number = number * 10 + (*at - '0');
	if (*at == '.')
		for (at++; *at && strchr(DIGITS, *at); at++) {
			number = number * 10 + (*at - '0');
			scale *= 10;
		}
	char *name = arena_strdup(arena, at + (*at == ' '));
	for (char *letter = name; *letter; letter++)
		*letter |= 0x20;
	while (unit->names && option_choice(unit->names, name) < 0)
		unit++;
	return number * (double)unit->worth / scale;
}

static bool read_amount(const struct report *report, const struct key *key,
			const struct node *value, uint64_t *scalar)
{
	bool size = key->type == TYPE_SIZE, count = key->type == TYPE_COUNT;
	const char *wanted = count  ? "a whole number above 0"
			     : size ? "a size above 0, such as 512M or 2G"
				    : "a time above 0, such as 90s, 10m or 2h";
	if (value->type != NODE_NUMBER && value->type != NODE_STRING)
		return refuse_type(report, key->name, value, wanted);
	const char *text = spelling_of(report, value);
	double amount = amount_of(report->arena, text,
				  count  ? count_units
				  : size ? size_units
					 : duration_units);
	if (amount < 1 || amount > (double)key_largest(key) || (count && strchr(text, '.')))
		return refuse(report, value->where, "%s is %s; use %s", key->name,
			      quoted(report->arena, text), wanted);
	*scalar = (uint64_t)amount;
	return true;
}

bool read_scalar_value(const struct report *report, const struct key *key, const struct node *value,
		       uint64_t *scalar)
{
	if (key->type == TYPE_PORT)
		return read_port(report, key->name, value, scalar);
	if (key->type == TYPE_CHOICE)
		return read_choice(report, key, value, scalar);
	if (key->type != TYPE_SWITCH)
		return read_amount(report, key, value, scalar);
	if (value->type != NODE_BOOLEAN)
		return refuse_type(report, key->name, value, "true or false, without quotes");
	*scalar = value->number != 0;
	return true;
}

static bool add_member_value(const struct report *report, struct text *object,
			     const struct member_spec *member, const struct node *value)
{
	if (value->type != NODE_STRING)
		return refuse_type(report, member->name, value,
				   member->list ? "a list of strings" : "a string");
	if ((!*value->text && !member->may_be_empty) || strpbrk(value->text, "\r\n"))
		return refuse(report, value->where, "%s must be one line that is not empty",
			      member->name);
	text_printf(object, "%s=%s\n", member->name, value->text);
	return true;
}

static bool add_member(const struct report *report, struct text *object,
		       const struct member_spec *member, const struct node *value)
{
	if (!member->list || value->type != NODE_LIST)
		return add_member_value(report, object, member, value);
	/* A missing list sets no limit, which is the opposite of what an empty one says. */
	if (!value->count)
		return refuse(report, value->where,
			      "%s is empty; give it an entry, or leave it out", member->name);
	for (size_t i = 0; i < value->count; i++)
		if (!add_member_value(report, object, member, value->members[i].value))
			return false;
	return true;
}

static bool check_member_names(const struct report *report, const struct key *key,
			       const struct node *item)
{
	struct text names = { .arena = report->arena };
	for (const struct member_spec *member = key_text(key)->members; member->name; member++)
		text_printf(&names, "%s%s", names.length ? "|" : "", member->name);
	for (size_t i = 0; i < item->count; i++) {
		const struct node *name = item->members[i].key;
		if (option_choice(text_string(&names), name->text) < 0)
			return refuse(report, name->where,
				      "an entry of %s has the unknown key %s; it takes %s",
				      key->name, quoted(report->arena, name->text),
				      text_string(&names));
	}
	return true;
}

static bool read_object(const struct report *report, const struct key *key, const struct node *item,
			struct text *object)
{
	if (!check_member_names(report, key, item))
		return false;
	for (const struct member_spec *member = key_text(key)->members; member->name; member++) {
		const struct node *value = object_get(item, member->name);
		if (value && value->type != NODE_NULL && !add_member(report, object, member, value))
			return false;
	}
	return true;
}

const char *read_item(const struct report *report, const struct key *key, const struct node *item)
{
	const char *what = arena_printf(report->arena, "an entry of %s", key->name);
	struct text object = { .arena = report->arena };
	uint64_t port = 0;
	if (key->type == TYPE_PORTS)
		return read_port(report, what, item, &port)
			       ? arena_printf(report->arena, "%u", (unsigned)port)
			       : NULL;
	bool read = item->type == NODE_OBJECT ? read_object(report, key, item, &object)
					      : refuse_type(report, what, item, "an object");
	return read ? text_string(&object) : NULL;
}

struct node node_of_word(const char *word, struct where where)
{
	bool digits = *word && !word[strspn(word, DIGITS)];
	return (struct node){ .type = digits ? NODE_NUMBER : NODE_STRING,
			      .where = where,
			      .text = word,
			      .number = digits ? (double)strtoull(word, NULL, 10) : 0 };
}

void scalar_add_json(struct text *out, const char *name, const struct key *key, uint64_t scalar)
{
	if (key->type == TYPE_SWITCH)
		json_boolean(out, name, scalar);
	else if (key->type == TYPE_CHOICE)
		json_string(out, name, key_choice(out->arena, key, scalar));
	else if (!scalar)
		json_string(out, name, NULL);
	else if (key->type == TYPE_DURATION)
		json_string(out, name,
			    arena_printf(out->arena, "%llums", (unsigned long long)scalar));
	else
		json_number(out, name, (int64_t)scalar);
}

static void object_add_json(struct text *out, const char *name, const struct key *key,
			    const char *object)
{
	json_begin_object(out, name);
	for (const struct member_spec *member = key_text(key)->members; member->name; member++) {
		struct strings values = member_values(out->arena, object, member->name);
		if (values.count && member->list)
			json_strings(out, member->name, values);
		else if (values.count)
			json_string(out, member->name, values.items[0]);
	}
	json_end_object(out);
}

static void lists_add_json(struct text *out, const char *name, struct strings entries)
{
	struct keyset names = { .arena = out->arena };
	for (size_t i = 0; i < entries.count; i++) {
		const char *entry = entries.items[i];
		size_t length = strcspn(entry, "\n");
		struct strings *list = keyset_value(&names, entry, length, sizeof(*list));
		strings_add(out->arena, list, entry + length + (entry[length] != '\0'));
	}
	json_begin_object(out, name);
	for (size_t i = 0; i < names.count; i++)
		json_strings(out, keyset_text(&names, i), *(struct strings *)names.values[i]);
	json_end_object(out);
}

void entries_add_json(struct text *out, const char *name, const struct key *key,
		      struct strings entries)
{
	if (key->type == TYPE_LISTS) {
		lists_add_json(out, name, entries);
		return;
	}
	bool variables = key->type == TYPE_VARIABLES;
	if (key->single) {
		object_add_json(out, name, key, entries.count ? entries.items[0] : "");
		return;
	}
	(variables ? json_begin_object : json_begin_array)(out, name);
	for (size_t i = 0; i < entries.count; i++) {
		const char *entry = entries.items[i];
		size_t length = strcspn(entry, "=");
		if (variables)
			json_string(out, arena_strndup(out->arena, entry, length),
				    entry + length + 1);
		else if (key->type == TYPE_PORTS)
			json_number(out, NULL, strtol(entry, NULL, 10));
		else if (key->type == TYPE_OBJECTS)
			object_add_json(out, NULL, key, entry);
		else
			json_string(out, NULL, entry);
	}
	(variables ? json_end_object : json_end_array)(out);
}
