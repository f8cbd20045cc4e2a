#include "policy/keys.h"

#include <string.h>

#include "base/text.h"

#define ROW(at, kind, key_name, direction, about, ...)                                             \
	{ .offset = (at),                                                                          \
	  .name = (key_name),                                                                      \
	  .type = TYPE_##kind,                                                                     \
	  .stricter = STRICTER_##direction,                                                        \
	  __VA_ARGS__ },
#define PATH_ROW(kind, ...) [kind] = ROW(0, __VA_ARGS__, .witnessed = true)
#define NETWORK_ROW(field, ...) ROW(offsetof(struct ir, network.field), __VA_ARGS__)
#define ENVIRONMENT_ROW(field, ...) ROW(offsetof(struct ir, environment.field), __VA_ARGS__)
#define OTHER_ROW(field, ...) ROW(offsetof(struct ir, field), __VA_ARGS__)

/* clang-format off */
const struct key policy_keys[KEY_COUNT] = {
	PATH_KEYS(PATH_ROW)
	NETWORK_KEYS(NETWORK_ROW)
	ENVIRONMENT_KEYS(ENVIRONMENT_ROW)
	OTHER_KEYS(OTHER_ROW)
};
/* clang-format on */

_Static_assert((int)PATH_KEY_COUNT == RULE_DENY_SOCKET, "each kind that a file can hold has a row");

const struct key *key_named(const char *name)
{
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (strcmp(policy_keys[i].name, name) == 0)
			return &policy_keys[i];
	return NULL;
}

const char *key_leaf(const struct key *key)
{
	const char *dot = strchr(key->name, '.');
	return dot ? dot + 1 : key->name;
}

const char *rule_kind_name(enum rule_kind kind)
{
	if ((int)kind < PATH_KEY_COUNT)
		return key_leaf(&policy_keys[kind]);
	return kind == RULE_DENY_SOCKET ? "denyUnixSockets"
	       : kind == RULE_DEVICE    ? "allowDevice"
					: "liftDenyWrite";
}

bool key_is_list(const struct key *key)
{
	return key->type < TYPE_SWITCH;
}

const char *key_choice(struct arena *arena, const struct key *key, uint64_t position)
{
	return text_split(arena, key->choices, "|").items[position];
}

uint64_t key_largest(const struct key *key)
{
	/* JSON's numbers are exact up to here. */
	uint64_t largest = key->type == TYPE_CHOICE ? 0 : (uint64_t)1 << 53;
	for (const char *at = key->choices; at && *at; at++)
		largest += *at == '|';
	return key->type == TYPE_SWITCH ? 1 : key->type == TYPE_PORT ? UINT16_MAX : largest;
}

uint64_t ir_scalar(const struct ir *ir, const struct key *key)
{
	const void *field = (const char *)ir + key->offset;
	if (key->type == TYPE_SWITCH)
		return *(const bool *)field;
	return key->type == TYPE_PORT ? *(const uint16_t *)field : *(const uint64_t *)field;
}

void ir_set_scalar(struct ir *ir, const struct key *key, uint64_t value)
{
	void *field = (char *)ir + key->offset;
	if (key->type == TYPE_SWITCH)
		*(bool *)field = value;
	else if (key->type == TYPE_PORT)
		*(uint16_t *)field = (uint16_t)value;
	else
		*(uint64_t *)field = value;
}

struct strings ir_list(const struct ir *ir, const struct key *key)
{
	return *(const struct strings *)((const char *)ir + key->offset);
}

void ir_add_entry(struct arena *arena, struct ir *ir, const struct key *key, const char *entry)
{
	strings_add(arena, (struct strings *)((char *)ir + key->offset), entry);
}

struct strings member_values(struct arena *arena, const char *object, const char *member)
{
	struct strings values = { 0 };
	size_t name = strlen(member);
	for (size_t length; *object; object += length + (object[length] == '\n')) {
		length = strcspn(object, "\n");
		if (!strncmp(object, member, name) && object[name] == '=')
			strings_add(arena, &values,
				    arena_strndup(arena, object + name + 1, length - name - 1));
	}
	return values;
}

const char *member_value(struct arena *arena, const char *object, const char *member)
{
	struct strings values = member_values(arena, object, member);
	return values.count ? values.items[0] : NULL;
}
