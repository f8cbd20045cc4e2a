/*
 * The merged policy as artifacts hold it. Every later release must read this form, so change its
 * shape only under a new format number.
 *
 *   {"format":1,"gitWorkspace":false,"policy":{
 *     "filesystem.allowWrite":[[".","policy.json",3]],"network.allowNetwork":true}}
 *
 * A list holds [entry, source, line], followed by true for a literal path.
 * Keys with their default value are left out. Flags and file
 * names need not be UTF-8, so in strings such bytes, and "%", are written as %XX.
 */
#include "compiler/layers.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "compiler/values.h"

enum { EMBEDDED_FORMAT = 1, EMBEDDED_NODES = 4 * LIMIT_NODES };

static void embed_string(struct text *out, const char *text)
{
	struct text escaped = { .arena = out->arena };
	const char *plain = text;
	for (const char *end = text + strlen(text); text < end;) {
		const char *start = text;
		uint32_t c = utf8_next(&text, end);
		if (c != '%' && !utf8_is_stray(c))
			continue;
		text_printf(&escaped, "%.*s%%%02X", (int)(start - plain), plain,
			    (unsigned)c & 0xff);
		plain = text;
	}
	if (escaped.length)
		text_add(&escaped, plain);
	json_string(out, NULL, escaped.length ? escaped.data : plain);
}

static void embed_list(struct text *out, const char *name, const struct setting *setting)
{
	json_begin_array(out, name);
	for (size_t i = 0; i < setting->count; i++) {
		json_begin_array(out, NULL);
		embed_string(out, setting->entries[i].text);
		embed_string(out, setting->entries[i].source);
		json_number(out, NULL, setting->entries[i].where.line);
		if (setting->entries[i].literal)
			json_boolean(out, NULL, true);
		json_end_array(out);
	}
	json_end_array(out);
}

void layers_skip_embedding(struct layers *layers)
{
	layers->unembedded = true;
}

const char *embed_policy(const struct layers *layers)
{
	if (layers->unembedded)
		return "";
	struct text out = { .arena = layers->arena };
	json_begin_object(&out, NULL);
	json_number(&out, "format", EMBEDDED_FORMAT);
	json_boolean(&out, "gitWorkspace", layers->mode_guards_git);
	json_begin_object(&out, "policy");
	const struct setting *settings = layers->settings;
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (settings[i].count)
			embed_list(&out, policy_keys[i].name, &settings[i]);
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (settings[i].scalar != policy_keys[i].initial)
			scalar_add_json(&out, policy_keys[i].name, &policy_keys[i],
					settings[i].scalar);
	json_end_object(&out);
	json_end_object(&out);
	return text_string(&out);
}

static bool has_type(const struct node *node, enum node_type type)
{
	return node && node->type == type;
}

/* NULL if the node is not an embedded string. */
static const char *load_string(struct arena *arena, const struct node *node)
{
	if (node->type != NODE_STRING || !strchr(node->text, '%'))
		return node->text;
	char *text = arena_strdup(arena, node->text), *out = text;
	for (const char *at = node->text; *at; out++) {
		*out = *at++;
		if (*out != '%')
			continue;
		char digits[3] = { at[0], at[0] ? at[1] : '\0', '\0' };
		if (strspn(digits, "0123456789ABCDEF") != 2 || strcmp(digits, "00") == 0)
			return NULL;
		*out = (char)strtoul(digits, NULL, 16);
		at += 2;
	}
	*out = '\0';
	return text;
}

static bool refuse_shape(const struct report *report, const struct node *node)
{
	return refuse(report, node->where, "this is not the embedded form");
}

static bool load_entry(struct layers *layers, const struct report *report, const struct key *key,
		       const struct node *node)
{
	const struct node *mark = node->count == 4 ? node->members[3].value : NULL;
	bool literal = key->type == TYPE_PATHS && has_type(mark, NODE_BOOLEAN) && mark->number != 0;
	if (node->type != NODE_LIST || (node->count != 3 && !literal))
		return refuse_shape(report, node);
	const char *text = load_string(layers->arena, node->members[0].value);
	const char *source = load_string(layers->arena, node->members[1].value);
	const struct node *line = node->members[2].value;
	if (!text || !source || line->type != NODE_NUMBER || line->number < 0 ||
	    line->number > UINT32_MAX)
		return refuse_shape(report, node);
	struct list_entry entry = { text, { source, (uint32_t)line->number, 0 }, source, literal };
	return merge_entry(layers, report, key, entry);
}

static bool load_member(struct layers *layers, const struct report *report, struct member member)
{
	const struct key *key = key_named(member.key->text);
	if (key && !key_is_list(key))
		return merge_scalar(layers, report, key, member.value, NULL);
	if (!key || member.value->type != NODE_LIST)
		return refuse_shape(report, member.key);
	for (size_t i = 0; i < member.value->count; i++)
		if (!load_entry(layers, report, key, member.value->members[i].value))
			return false;
	return true;
}

static bool load_document(struct layers *layers, const struct report *report,
			  const struct node *root)
{
	const struct node *format = object_get(root, "format");
	const struct node *git = object_get(root, "gitWorkspace");
	const struct node *policy = object_get(root, "policy");
	if (has_type(format, NODE_NUMBER) && format->number > EMBEDDED_FORMAT)
		return refuse(report, format->where, "a later release of landstrip wrote it");
	if (!has_type(format, NODE_NUMBER) || format->number != EMBEDDED_FORMAT ||
	    !has_type(git, NODE_BOOLEAN) || !has_type(policy, NODE_OBJECT) || root->count != 3)
		return refuse_shape(report, root);
	layers->mode_guards_git |= git->number != 0;
	for (size_t i = 0; i < policy->count; i++)
		if (!load_member(layers, report, policy->members[i]))
			return false;
	return true;
}

bool layers_add_artifact(struct layers *layers, const struct artifact *artifact,
			 struct failure *failure)
{
	struct report report = layers_report(layers, failure);
	char *text = arena_strdup(layers->arena, artifact->policy);
	const struct node *root;
	if (read_json(&report, "embedded policy", text, EMBEDDED_NODES, &root) &&
	    load_document(layers, &report, root))
		return true;
	if (failure->code == CODE_INTERNAL_ERROR)
		return false;
	return fail(failure, CODE_ARTIFACT_INVALID,
		    "the policy in the artifact cannot be read (%s); compile it again",
		    failure->message);
}
