/* A settings file of Claude Code's as a policy: its sandbox block, variables and denials. */
#include "compiler/layers.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "compiler/vocabulary.h"

bool is_claude_settings(const struct node *root)
{
	/* A file with a key of ours is a policy, whose mistakes must not pass for the agent's keys. */
	for (size_t i = 0; i < root->count; i++) {
		const char *name = root->members[i].key->text;
		if (is_section(name) || key_named(name) || !strcmp(name, KEY_EXTENDS))
			return false;
	}
	return object_get(root, "sandbox") || object_get(root, "permissions") ||
	       text_holds(root->where.name, ".claude/settings");
}

/* The agent runs in the sandbox here, and would lose its model, login or state to such a rule. */
bool is_agents_own(const struct layers *layers, const struct key *key, const char *path)
{
	if (key->type != TYPE_PATHS)
		return key == &policy_keys[KEY_ID_denied_domains] && !strcmp(path, "*");
	size_t end = strlen(path);
	while (end && strchr("/.*", path[end - 1]))
		end--;
	for (size_t i = 0; i < layers->agent_settings.count; i++) {
		const char *file = layers->agent_settings.items[i];
		size_t length = (size_t)(path_leaf(file) - file) - 1;
		if ((*file == '~' || text_starts_with(file, "${env:")) && end >= length &&
		    !strncmp(file, path, length) &&
		    (end == length ||
		     words_match(".json /settings.json /./settings.json /.credentials.json "
				 "/./.credentials.json",
				 arena_strndup(layers->arena, path + length, end - length),
				 text_equals)))
			return true;
	}
	return false;
}

/* The patterns are gitignore's: // is the root, and one / is the place of the settings. */
static const char *path_of_rule(struct arena *arena, const char *pattern)
{
	struct text path = { .arena = arena };
	size_t first = strcspn(pattern, "/");
	bool one_name = !pattern[first] || words_match("/ /**", pattern + first, text_equals);
	bool anchored = !first || (first == 1 && strchr("~.", *pattern)) ||
			text_starts_with(pattern, "../");
	if (*pattern == '/')
		text_add(&path, *++pattern == '/' ? "" : "./");
	else if (!anchored || *pattern == '.')
		text_add(&path, one_name && !anchored ? "${start}/**/" : "${start}/");
	for (; *pattern && strcmp(pattern, "/**") != 0; pattern++) {
		pattern += *pattern == '\\' && pattern[1];
		bool plain = strchr("{$%", *pattern) ||
			     (path.length && pattern[-1] == '\\' && strchr("[*?", *pattern));
		text_printf(&path, plain ? "[%c]" : "%c", *pattern);
	}
	return path.length ? path.data : "/";
}

static bool merge_denial(struct merger *merger, const struct node *rule)
{
	static const char *const forms[][2] = { { "Read(", "filesystem.denyRead" },
						{ "Edit(", "filesystem.denyWrite" },
						{ "WebFetch(domain:", "network.deniedDomains" } };
	struct arena *arena = merger->report->arena;
	if (rule->type != NODE_STRING)
		return refuse_type(merger->report, "an entry of permissions.deny", rule,
				   "a string");
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		const struct key *key = key_named(forms[i][1]);
		const char *end = strrchr(rule->text, ')');
		if (!text_starts_with(rule->text, forms[i][0]) || !end)
			continue;
		const char *start = rule->text + strlen(forms[i][0]);
		const char *inner = arena_strndup(arena, start, (size_t)(end - start));
		/* A domain of ours has a wildcard only at its start. */
		if (*inner && *inner != '!' && (key->type == TYPE_PATHS || !strchr(inner + 1, '*')))
			return merge_text(merger, key,
					  key->type == TYPE_PATHS ? path_of_rule(arena, inner)
								  : inner,
					  rule->where);
	}
	warn_at(merger->report, rule->where, "only the agent itself obeys the denial %s",
		quoted(arena, rule->text));
	return true;
}

/* A login that the agent's sandbox would mask is hidden whole. */
static bool merge_credentials(struct merger *merger, const struct node *list, const char *member,
			      const char *key)
{
	for (size_t i = 0; list && i < list->count; i++) {
		const struct node *name = object_get(list->members[i].value, member);
		if (!name || name->type != NODE_STRING)
			return refuse(merger->report, list->members[i].value->where,
				      "an entry of sandbox.credentials lacks \"%s\"; add it",
				      member);
		if (!merge_text(merger, key_named(key), name->text, name->where))
			return false;
	}
	return true;
}

static bool merge_sandbox(struct merger *merger, const struct node *block)
{
	for (const struct member *each = block->members; each < block->members + block->count;
	     each++) {
		bool merged = strcmp(each->key->text, "credentials") != 0
				      ? merge_member(merger, NULL, *each)
				      : merge_credentials(merger, object_get(each->value, "files"),
							  "path", "filesystem.denyRead") &&
						merge_credentials(
							merger, object_get(each->value, "envVars"),
							"name", "environment.deny");
		if (!merged)
			return false;
	}
	return true;
}

static bool merge_setting(struct merger *merger, const char *name, struct member member)
{
	const struct node *value = member.value;
	struct arena *arena = merger->report->arena;
	bool listed = !strcmp(name, "permissions.deny");
	if (!listed && !words_match("sandbox permissions env", name, text_equals)) {
		if (*name != '$')
			warn_at(merger->report, member.key->where, "only the agent itself uses %s",
				quoted(arena, name));
		return true;
	}
	if (value->type != NODE_NULL && value->type != (listed ? NODE_LIST : NODE_OBJECT))
		return refuse_type(merger->report, name, value, listed ? "a list" : "an object");
	if (!strcmp(name, "sandbox"))
		return !value->count || merge_sandbox(merger, value);
	/* An agent sets its own variables, from a copy of the file in which secrets are masked. */
	if (!strcmp(name, "env") && merger->layers->agent_notes)
		return true;
	bool merged = true;
	for (size_t i = 0; merged && i < value->count; i++) {
		struct member each = value->members[i];
		const char *text =
			each.value->text ? each.value->text : node_json(arena, each.value);
		merged = listed ? merge_denial(merger, each.value)
			 : strcmp(name, "env") != 0
				 ? merge_setting(merger,
						 arena_printf(arena, "%s.%s", name, each.key->text),
						 each)
				 : merge_text(merger, key_named("environment.set"),
					      arena_printf(arena, "%s=%s", each.key->text, text),
					      each.key->where);
	}
	return merged;
}

bool merge_claude_settings(struct merger *merger, const struct node *root)
{
	struct layers *layers = merger->layers;
	const char *base = layers->base, *home = getenv("HOME");
	if (home && files_are_same(layers->arena, root->where.name,
				   path_join(layers->arena, home, ".claude/settings.json")))
		layers->base = "~/.claude/";
	bool merged = true;
	for (size_t i = 0; merged && i < root->count; i++)
		merged = merge_setting(merger, root->members[i].key->text, root->members[i]);
	layers->base = base;
	return merged;
}
