/*
 * What a project's file may set, and the record of what its user has approved. Every later release
 * must read the record:
 *
 *   {"version": 1, "project": PATH, "approved": [{"key": KEY, "value": VALUE}]}
 *
 * An entry may also have "literal", "record" (the value is the text of an object) and "leadsTo".
 */
#include "compiler/found.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "base/sha256.h"
#include "compiler/layers.h"
#include "policy/indirect.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"

enum { RECORD_VERSION = 1, LIMIT_OPENINGS = 1000 };

const char *request_entry(struct arena *arena, const struct request *request)
{
	struct text out = { .arena = arena };
	json_begin_object(&out, NULL);
	json_string(&out, "key", request->key);
	json_raw(&out, "value", request->value);
	if (request->literal)
		json_boolean(&out, "literal", true);
	if (request->record)
		json_boolean(&out, "record", true);
	if (request->leads_to)
		json_string(&out, "leadsTo", request->leads_to);
	json_end_object(&out);
	return out.data;
}

static const char *project_name(const struct review *review)
{
	char *name = arena_strdup(review->arena, review->project);
	for (char *at = name; review->place.windows && (at = strchr(at, '/'));)
		*at = '\\';
	return name;
}

bool review_could_supply(const struct review *review, const char *path)
{
	const struct place *place = &review->place;
	struct resolution where = place_follow(
		review->arena, place, place_is_absolute(place, path) ? "/" : place->cwd, path);
	return !where.path || path_is_projects(review->arena, place, where.path) ||
	       crosses_project_link(review->arena, place, &where);
}

/* NULL without a home. */
static const char *record_path(const struct review *review)
{
	const char *name = project_name(review);
	struct place place = review->place;
	const char *folder = approvals_folder(review->arena, &place);
	if (folder && review_could_supply(review, folder)) {
		place.variable = NULL;
		folder = approvals_folder(review->arena, &place);
	}
	return folder ? arena_printf(review->arena, "%s/%s.json", folder,
				     sha256_hex(review->arena, name, strlen(name), SHA256_SIZE))
		      : NULL;
}

bool approvals_read(struct review *review, struct failure *failure)
{
	const char *path = record_path(review);
	struct report report = { review->arena, failure, &(struct strings){ 0 } };
	const struct node *root, *version = NULL, *list = NULL;
	struct bytes bytes;
	char *text;
	review->approved = (struct strings){ 0 };
	if (!path || file_type_of(review->arena, path) == FILE_IS_MISSING)
		return true;
	if (read_source(&report, path, &bytes) && decode_source(&report, path, bytes, &text) &&
	    read_json(&report, path, text, LIMIT_NODES, &root)) {
		version = object_get(root, "version");
		list = object_get(root, "approved");
	}
	if (!version || version->number != RECORD_VERSION || !list || list->type != NODE_LIST)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "%s is damaged, or from a later release; remove it to be asked again",
			    path);
	for (size_t i = 0; i < list->count; i++)
		strings_add(review->arena, &review->approved,
			    node_json(review->arena, list->members[i].value));
	return true;
}

bool approval_set(struct review *review, const struct request *request, bool approved,
		  struct failure *failure)
{
	struct arena *arena = review->arena;
	struct text out = { .arena = arena };
	review->project = request->project;
	const char *path = record_path(review), *entry = request_entry(arena, request);
	if (!path)
		return fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
			    "approvals are kept in the home folder; set HOME to its absolute path");
	if (!folder_make_private(arena, path_folder(arena, path), failure) ||
	    !approvals_read(review, failure))
		return false;
	json_begin_object(&out, NULL);
	json_number(&out, "version", RECORD_VERSION);
	json_string(&out, "project", project_name(review));
	json_begin_array(&out, "approved");
	for (size_t i = 0; i < review->approved.count; i++)
		if (strcmp(review->approved.items[i], entry) != 0)
			json_raw(&out, NULL, review->approved.items[i]);
	if (approved)
		json_raw(&out, NULL, entry);
	json_end_array(&out);
	json_end_object(&out);
	const char *text = arena_printf(arena, "%s\n", json_indented(arena, out.data));
	return file_replace(arena, path, bytes_of(text), failure);
}

bool approvals_forget(struct review *review, struct failure *failure)
{
	size_t top = strlen(outermost_top(review->arena, &review->place));
	for (review->project = review->place.cwd;;
	     review->project = path_folder(review->arena, review->project)) {
		const char *path = record_path(review);
		if (path && remove(path) && errno != ENOENT)
			return fail(failure, CODE_POLICY_IO_FAILED, "cannot remove %s: %s", path,
				    strerror(errno));
		if (strlen(review->project) <= top)
			return true;
	}
}

static const char *text_json(struct arena *arena, const char *text)
{
	return node_json(arena, &(struct node){ .type = NODE_STRING, .text = text });
}

bool review_admits(struct review *review, struct request request, enum effect effect)
{
	request.file = review->file;
	request.project = review->project;
	request.value = request.value ? request.value : text_json(review->arena, request.text);
	request.applies = effect == EFFECT_TIGHTENS ||
			  strings_have(review->approved, request_entry(review->arena, &request));
	if (request.applies || effect != EFFECT_NONE)
		*arena_push(review->arena, review->requests, review->count) = request;
	return request.applies;
}

/* An error or a request would quote the file, so one outside the project is not even read unasked. */
bool review_may_read(struct review *review, const char *written, const char *path)
{
	const char *real = place_resolve(review->arena, &review->place, path);
	struct request request = {
		.key = KEY_EXTENDS, .text = written, .leads_to = real, .is_file = true
	};
	return (real && (path_within(real, review->project) ||
			 path_is_projects(review->arena, &review->place, real))) ||
	       review_admits(review, request, EFFECT_OPENS);
}

/* A limit, like any key with no strictest value, can also break a run, so it needs approval. */
bool review_scalar(struct layers *layers, const struct key *key, const struct node *value,
		   uint64_t scalar)
{
	uint64_t strictest = key->stricter == STRICTER_MORE ? key_largest(key) : 0;
	bool tightens = key->type <= TYPE_CHOICE && key->stricter && scalar == strictest;
	const char *json = node_json(layers->arena, value);
	struct request request = { .key = key->name,
				   .value = json,
				   .text = value->type == NODE_STRING ? value->text : json };
	return review_admits(layers->review, request,
			     tightens ? EFFECT_TIGHTENS
			     : scalar == layers->settings[key - policy_keys].scalar ? EFFECT_NONE
										    : EFFECT_OPENS);
}

/* A short entry can stand for 100,000 patterns, which nobody could review, so each counts. */
static bool count_openings(struct review *review, const struct report *report, struct where where,
			   size_t count)
{
	review->openings += count ? count : 1;
	return review->openings <= LIMIT_OPENINGS ||
	       refuse_as(
		       report, CODE_POLICY_LIMIT_EXCEEDED, where,
		       "a project may ask for 1,000 entries at most, with braces and ** expanded; "
		       "name folders or use simple globs");
}

/* A clone brings its own symlinks. In a policy that lets nothing be written, all are followed. */
static bool locate(struct review *review, const struct report *report, struct list_entry *entry,
		   struct request *request)
{
	struct arena *arena = review->arena;
	struct compilation trial = compilation_new(arena, NULL);
	enum target_id target = review->place.windows ? TARGET_WINDOWS : TARGET_LINUX;
	struct policy policy;
	if (!merge_entry(trial.layers, report, &policy_keys[RULE_ALLOW_READ], *entry) ||
	    !compilation_finish(&trial, target, report->failure) ||
	    !count_openings(review, report, entry->where, trial.artifact.ir.rule_count) ||
	    !compilation_bind(&trial, review->place, target, &policy, report->failure))
		return false;
	struct place spelling = { .cwd = review->place.cwd, .windows = review->place.windows };
	bool in_home = *entry->text == '~' && review->place.home;
	const char *spelled = place_resolve(
		arena, &spelling,
		in_home ? arena_printf(arena, "%s%s", review->place.home, entry->text + 1)
			: entry->text);
	struct keyset seen = { .arena = arena };
	struct text others = { .arena = arena };
	const struct bound_rule *moved = NULL;
	for (const struct bound_rule *rule = policy.rules; rule < policy.rules + policy.rule_count;
	     rule++) {
		const char *path =
			rule->pattern ? path_join(arena, rule->path, rule->pattern) : rule->path;
		if (rule->role == ROLE_POLICY && keyset_add_text(&seen, path) &&
		    strcmp(path, spelled) != 0) {
			text_printf(&others, "%s%s", others.length ? ", " : "", path);
			moved = rule;
		}
	}
	/* The place that was shown is the one to open, wherever the link leads by the launch. */
	if (moved && seen.count == 1 && moved->source->anchor <= ANCHOR_HOME && !moved->pattern &&
	    key_named(request->key)->type == TYPE_PATHS) {
		entry->text = moved->path;
		entry->literal = true;
	}
	request->leads_to = seen.count ? others.data : "nothing at present";
	return true;
}

static enum effect effect_of(const struct layers *layers, const struct key *key,
			     const struct list_entry *entry)
{
	const struct setting *setting = &layers->settings[key - policy_keys];
	/* Only the paths have keys of their own for exceptions. */
	if (key->stricter == STRICTER_MORE && (key->type == TYPE_PATHS || *entry->text != '!'))
		return EFFECT_TIGHTENS;
	for (size_t i = 0; i < setting->count; i++)
		if (!strcmp(setting->entries[i].text, entry->text) &&
		    setting->entries[i].literal == entry->literal)
			return EFFECT_NONE;
	return EFFECT_OPENS;
}

bool review_entry(struct layers *layers, const struct report *report, const struct key *key,
		  const char *written, struct list_entry entry, const struct node *item)
{
	struct arena *arena = layers->arena;
	struct list_entry checked = entry;
	if (!check_entry(report, key, &checked))
		return false;
	enum effect effect = effect_of(layers, key, &checked);
	struct request request = { .key = key->name,
				   .text = written,
				   .moved = written != entry.text ? entry.text : NULL,
				   .value = key->type == TYPE_PORTS ? written : NULL,
				   .literal = entry.literal,
				   .record = key->type == TYPE_OBJECTS };
	if (request.record)
		request.text = node_json(arena, item);
	if (key->type == TYPE_VARIABLES || key->type == TYPE_LISTS) {
		int length = (int)strcspn(written, key->type == TYPE_LISTS ? "\n" : "=");
		request.key = arena_printf(arena, "%s.%.*s", key->name, length, written);
		request.text = written + length + 1;
	}
	if (effect != EFFECT_TIGHTENS &&
	    !(key_names_paths(key) ? locate(layers->review, report, &entry, &request)
				   : count_openings(layers->review, report, entry.where, 1)))
		return false;
	return !review_admits(layers->review, request, effect) ||
	       merge_entry(layers, report, key, entry);
}
