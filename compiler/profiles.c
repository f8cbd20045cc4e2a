#include "compiler/compiler.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "compiler/layers.h"

const struct profile *profile_named(struct arena *arena, const char *name, struct failure *failure)
{
	struct text names = { .arena = arena };
	for (const struct profile *profile = builtin_profiles; profile->name; profile++) {
		if (!strcmp(profile->name, name))
			return profile;
		text_printf(&names, "%s%s", names.length ? ", " : "", profile->name);
	}
	fail(failure, CODE_USAGE_ERROR, "there is no profile %s; the profiles are %s",
	     quoted(arena, name), text_string(&names));
	return NULL;
}

const char *profile_description(struct arena *arena, const struct profile *profile)
{
	const char *line = profile->text + strspn(profile->text, "# ");
	return arena_strndup(arena, line, strcspn(line, "\r\n"));
}

bool document_program(struct arena *arena, const char *name, struct bytes text,
		      struct strings *words, struct failure *failure)
{
	struct strings warnings = { 0 }, named = { 0 };
	struct report report = { arena, failure, &warnings };
	const struct node *root;
	char *decoded;
	if ((!text.data && !read_source(&report, name, &text)) ||
	    !decode_source(&report, name, text, &decoded) ||
	    !read_yaml(&report, name, decoded, &root))
		return false;
	const struct node *value = root->type == NODE_OBJECT ? object_get(root, KEY_PROGRAM) : NULL;
	if (!value)
		return true;
	bool listed = value->type == NODE_LIST && value->count;
	for (size_t i = 0; i < (listed ? value->count : 1); i++) {
		const struct node *word = listed ? value->members[i].value : value;
		if (word->type == NODE_NULL || !word->text)
			return refuse_type(&report, KEY_PROGRAM, word,
					   "a name, or a list of a name and its arguments");
		strings_add(arena, &named, word->text);
	}
	*words = named;
	return true;
}

static bool merge_profile(struct layers *layers, const struct profile *profile,
			  struct failure *failure)
{
	if (strings_have(layers->profiles, profile->name))
		return true;
	strings_add(layers->arena, &layers->profiles, profile->name);
	return layers_add_text(layers,
			       arena_printf(layers->arena, ORIGIN_PROFILE "%s", profile->name),
			       bytes_of(profile->text), FORMAT_YAML, failure);
}

bool layers_add_profile(struct layers *layers, const char *name, struct failure *failure)
{
	const struct profile *profile = profile_named(layers->arena, name, failure);
	return profile && merge_profile(layers, profile, failure);
}

struct strings layers_profiles(const struct layers *layers)
{
	return layers->profiles;
}

struct strings layers_take_extended(struct layers *layers)
{
	struct strings fresh = { 0 };
	while (layers->extended_taken < layers->extended.count)
		strings_add(layers->arena, &fresh,
			    layers->extended.items[layers->extended_taken++]);
	return fresh;
}

/* A relative path starts at the folder of the file that names it. */
static const char *path_beside(struct arena *arena, const char *file, const char *path)
{
	const char *leaf = file + strlen(file);
	while (leaf > file && !strchr("/\\", leaf[-1]))
		leaf--;
	if (strchr("/\\", path[0]) || path[1] == ':')
		return path;
	return arena_printf(arena, "%.*s%s", (int)(leaf - file), file, path);
}

static size_t position_of(struct arena *arena, struct strings files, const char *path)
{
	size_t position = 0;
	while (position < files.count && !files_are_same(arena, files.items[position], path))
		position++;
	return position;
}

static bool refuse_cycle(const struct report *report, struct where where, struct strings open,
			 size_t first)
{
	struct text cycle = { .arena = report->arena };
	for (size_t i = first; i < open.count; i++)
		text_printf(&cycle, "%s extends ", open.items[i]);
	return refuse(report, where, "extends makes a cycle: %s%s; remove one of these entries",
		      text_string(&cycle), open.items[first]);
}

static bool extend_file(struct layers *layers, const struct report *report, const struct node *item)
{
	struct arena *arena = layers->arena;
	const char *path = path_beside(arena, item->where.name, item->text);
	struct review *review = layers->review;
	struct stat status;
	if (review && review->place.home && words_match("~/ ~\\", item->text, text_starts_with))
		path = path_join(arena, review->place.home, item->text + 2);
	if (review && !review_may_read(review, item->text, path))
		return true;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return refuse_as(
			report, CODE_POLICY_IO_FAILED, item->where,
			"extends names %s, which is not a file; write an absolute path, or "
			"one that starts at this policy's folder",
			quoted(arena, path));
	size_t open = position_of(arena, layers->extending, path);
	if (open < layers->extending.count)
		return refuse_cycle(report, item->where, layers->extending, open);
	if (layers->extending.count > LIMIT_NESTING)
		return refuse_nesting(report, item->where);
	if (position_of(arena, layers->extended, path) < layers->extended.count)
		return true;
	strings_add(arena, &layers->extended, path);
	return layers_add_file(layers, path, FORMAT_BY_NAME, report->failure);
}

static bool extend(struct layers *layers, const struct report *report, const struct node *item)
{
	if (item->type != NODE_STRING)
		return refuse_type(report, "an entry of extends", item,
				   "the name of a profile, or the path of a policy file");
	if (strpbrk(item->text, "./\\"))
		return extend_file(layers, report, item);
	struct failure unknown;
	const struct profile *profile = profile_named(layers->arena, item->text, &unknown);
	if (!profile)
		return refuse(report, item->where, "%s; for a file, put ./ before its name",
			      unknown.message);
	/* A profile is approved whole, and its paths do not start at the file that names it. */
	struct review *review = layers->review;
	const char *base = layers->base;
	struct request request = { .key = KEY_EXTENDS,
				   .text = item->text,
				   .about = profile_description(layers->arena, profile) };
	if (review &&
	    !review_admits(review, request,
			   strings_have(layers->profiles, item->text) ? EFFECT_NONE : EFFECT_OPENS))
		return true;
	layers->review = NULL;
	layers->base = NULL;
	bool merged = merge_profile(layers, profile, report->failure);
	layers->review = review;
	layers->base = base;
	return merged;
}

bool merge_extended(struct layers *layers, const struct report *report, const struct node *root)
{
	const struct node *value = object_get(root, KEY_EXTENDS);
	if (!value || value->type == NODE_NULL)
		return true;
	strings_add(layers->arena, &layers->extending, value->where.name);
	bool merged = value->type == NODE_LIST || extend(layers, report, value);
	for (size_t i = 0; merged && i < value->count; i++)
		merged = extend(layers, report, value->members[i].value);
	layers->extending.count--;
	return merged;
}
