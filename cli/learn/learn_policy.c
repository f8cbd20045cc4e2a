/* One policy file that stands alone: the given layers, and what was learned. */
#include "cli/learn/learn.h"

#include <cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "policy/spelling.h"

enum { WANTED_WRITES = 8, WANTED_READS = 5, WANTED_SOCKETS = 2 };

struct draft {
	struct arena *arena;
	cJSON *root;
	bool damaged; /* memory ran out; a policy that lacks a denial must not be written */
};

static cJSON *child_of(cJSON *parent, const char *name, cJSON *(*add)(cJSON *, const char *))
{
	cJSON *child = cJSON_GetObjectItemCaseSensitive(parent, name);
	return child ? child : add(parent, name);
}

/* `key` is "section.name". */
static cJSON *section_of(const struct draft *draft, const char *key)
{
	return child_of(draft->root, arena_strndup(draft->arena, key, strcspn(key, ".")),
			cJSON_AddObjectToObject);
}

static const char *name_of(const char *key)
{
	return strchr(key, '.') + 1;
}

static void put(struct draft *draft, cJSON *object, const char *name, cJSON *value)
{
	cJSON_DeleteItemFromObjectCaseSensitive(object, name);
	draft->damaged |= !cJSON_AddItemToObject(object, name, value);
}

static void add_entry(struct draft *draft, const char *key, const char *entry)
{
	cJSON *section = section_of(draft, key);
	if (!strcmp(key, "environment.set")) {
		size_t length = strcspn(entry, "=");
		put(draft, child_of(section, name_of(key), cJSON_AddObjectToObject),
		    arena_strndup(draft->arena, entry, length),
		    cJSON_CreateString(entry + length + 1));
		return;
	}
	cJSON *list = child_of(section, name_of(key), cJSON_AddArrayToObject);
	draft->damaged |= !cJSON_AddItemToArray(list, cJSON_CreateString(entry));
}

static void add_entries(struct draft *draft, const char *key, struct strings entries)
{
	for (size_t i = 0; i < entries.count; i++)
		add_entry(draft, key, entries.items[i]);
}

static void turn_on(struct draft *draft, const char *key)
{
	put(draft, section_of(draft, key), name_of(key), cJSON_CreateTrue());
}

/* The stored form has "%25" for "%", and the like for bytes that no policy file can hold. */
static const char *unescape(struct arena *arena, const char *stored)
{
	struct text out = { .arena = arena };
	for (; *stored; stored += *stored == '%' ? strlen("%25") : 1)
		text_printf(&out, "%c",
			    *stored != '%' || !strncmp(stored, "%25", 3) ? *stored : '?');
	return text_string(&out);
}

static void add_given(struct draft *draft, const struct artifact *given)
{
	cJSON *stored = cJSON_Parse(given->policy);
	draft->damaged |= !stored;
	const cJSON *setting, *entry;
	cJSON_ArrayForEach(setting, cJSON_GetObjectItemCaseSensitive(stored, "policy"))
	{
		const char *key = setting->string;
		if (!cJSON_IsArray(setting))
			put(draft, section_of(draft, key), name_of(key),
			    cJSON_Duplicate(setting, false));
		cJSON_ArrayForEach(entry, setting)
			add_entry(draft, key, unescape(draft->arena, entry->child->valuestring));
	}
	cJSON_Delete(stored);
}

static bool is_git_rule(const struct bound_rule *rule)
{
	return rule->role == ROLE_BUILTIN && rule_is_from_mode(rule);
}

static const char *rule_entry(struct arena *arena, const struct place *place,
			      const struct bound_rule *rule)
{
	const char *entry = path_entry(arena, place, rule->path);
	return rule->pattern ? path_join(arena, entry, rule->pattern) : entry;
}

/* A file cannot name a mode, so it spells out what the mode found here. */
static void add_git_rules(struct draft *draft, const struct policy *policy)
{
	struct arena *arena = draft->arena;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (!is_git_rule(rule))
			continue;
		const char *entry = rule_entry(arena, &policy->place, rule);
		const char *folder = path_folder(arena, entry);
		/* Patterns that differ only in their last name share a line. */
		struct text names = { .arena = arena };
		while (rule->pattern && i + 1 < policy->rule_count &&
		       is_git_rule(&policy->rules[i + 1])) {
			const char *next = rule_entry(arena, &policy->place, &policy->rules[i + 1]);
			if (strcmp(path_folder(arena, next), folder) != 0)
				break;
			text_printf(&names, ",%s", strrchr(next, '/') + 1);
			i++;
		}
		if (names.length)
			entry = arena_printf(arena, "%s/{%s%s}", folder, strrchr(entry, '/') + 1,
					     names.data);
		add_entry(draft, arena_printf(arena, "filesystem.%s", rule_kind_name(rule->kind)),
			  entry);
	}
}

static void add_learned(struct draft *draft, struct lesson *lesson)
{
	struct strings writes = learn_entries(lesson, &lesson->writes, WANTED_WRITES);
	/* Any write grant brings the private temp folder, and this one brings little else. */
	if (lesson->used_temp && !writes.count &&
	    !ir_has_rule(lesson->policy->ir, RULE_ALLOW_WRITE))
		strings_add(draft->arena, &writes, "/dev/null");
	add_entries(draft, "filesystem.allowWrite", writes);
	add_entries(draft, "filesystem.allowRead",
		    learn_entries(lesson, &lesson->reads, WANTED_READS));
	if (lesson->whole_network) {
		turn_on(draft, "network.allowNetwork");
		console_warn("the command used the network, so the policy opens all of it; "
			    "allowedDomains with run --proxy is narrower");
		return;
	}
	if (lesson->local_network)
		turn_on(draft, "network.allowLocalBinding");
	if (lesson->all_sockets)
		turn_on(draft, "network.allowAllUnixSockets");
	else
		add_entries(draft, "network.allowUnixSockets",
			    learn_entries(lesson, &lesson->sockets, WANTED_SOCKETS));
}

/* YAML forbids cJSON's tabs. Within strings it escapes them. */
static const char *with_spaces(struct arena *arena, const char *printed)
{
	struct text out = { .arena = arena };
	for (const char *at = printed; *at; at++)
		if (*at == '\t')
			text_add(&out, at[-1] == ':' ? " " : "  ");
		else
			text_add_bytes(&out, at, 1);
	text_add(&out, "\n");
	return text_string(&out);
}

const char *learn_policy_text(struct lesson *lesson, const struct artifact *given)
{
	struct draft draft = { .arena = lesson->arena, .root = cJSON_CreateObject() };
	add_given(&draft, given);
	add_git_rules(&draft, lesson->policy);
	add_learned(&draft, lesson);
	char *printed = draft.damaged ? NULL : cJSON_Print(draft.root);
	const char *text = printed ? with_spaces(lesson->arena, printed) : NULL;
	cJSON_free(printed);
	cJSON_Delete(draft.root);
	return text;
}
