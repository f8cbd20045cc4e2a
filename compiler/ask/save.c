/*
 * The place for an entry is guessed from the layout of the file. The result is then read again, and
 * is used only if it holds just what the file held, and that entry.
 */
#include "compiler/ask/answers.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "compiler/tree.h"

/* A list is two steps from the root: its section, and its own name. */
enum { LIST_DEPTH = 2, PERMISSIONS = 0777 };

struct addition {
	struct arena *arena;
	const char *text, *newline; /* of the file */
	const char *keys[LIST_DEPTH];
	const char *value, *spelled;
};

struct policy_file policy_file_of(struct arena *arena, const struct sources *sources)
{
	char real[PATH_MAX];
	const char *name =
		sources->files.count ? sources->files.items[sources->files.count - 1] : "-";
	if (!strcmp(name, "-") || !realpath(name, real) ||
	    file_type_of(arena, real) != FILE_IS_REGULAR)
		return (struct policy_file){ 0 };
	bool yaml = sources->format == FORMAT_BY_NAME ? has_yaml_name(name)
						      : sources->format == FORMAT_YAML;
	return (struct policy_file){ name, arena_strdup(arena, real), yaml };
}

static const char *place_in(const char *text, uint32_t line, uint32_t column)
{
	const char *end = text + strlen(text);
	for (; line > 1 && text < end; text++)
		line -= *text == '\n';
	for (; column > 1 && text < end; column--)
		utf8_next(&text, end);
	return text;
}

/* The new member of a container at this depth, in brackets, as JSON and YAML both allow. */
static const char *bracketed(const struct addition *addition, size_t depth)
{
	if (depth == LIST_DEPTH)
		return addition->spelled;
	return arena_printf(addition->arena, depth ? "\"%s\": [%s]" : "\"%s\": {%s}",
			    addition->keys[depth], bracketed(addition, depth + 1));
}

/* The same as lines of YAML. */
static const char *indented(const struct addition *addition, size_t depth, const char *indent)
{
	struct arena *arena = addition->arena;
	if (depth == LIST_DEPTH)
		return arena_printf(arena, "%s- %s%s", indent, addition->spelled,
				    addition->newline);
	return arena_printf(arena, "%s%s:%s%s", indent, addition->keys[depth], addition->newline,
			    indented(addition, depth + 1, arena_printf(arena, "%s  ", indent)));
}

static const char *inserted(const struct addition *addition, const char *at, const char *words)
{
	return arena_printf(addition->arena, "%.*s%s%s", (int)(at - addition->text), addition->text,
			    words, at);
}

/* The member goes first, right under the bracket or the key, where it parts no comment from its line. */
static const char *with_member(const struct addition *addition, const struct node *node,
			       size_t depth, uint32_t key_line)
{
	struct arena *arena = addition->arena;
	const char *text = addition->text, *end = text + strlen(text);
	const char *start = place_in(text, node->where.line, node->where.column);
	const struct member *first =
		node->count ? node->members : &(struct member){ .value = node };
	uint32_t first_line = (first->key ? first->key : first->value)->where.line;
	const char *line = place_in(text, first_line, 1);
	const char *indent = arena_strndup(arena, line, strspn(line, " \t"));
	if (*start != '[' && *start != '{') {
		const char *at = depth ? place_in(text, key_line + 1, 1) : end;
		return inserted(addition, at,
				arena_printf(arena, "%s%s",
					     at > text && at[-1] != '\n' ? addition->newline : "",
					     indented(addition, depth, indent)));
	}
	const char *member = bracketed(addition, depth);
	if (first_line == node->where.line)
		return inserted(addition, start + 1,
				arena_printf(arena, "%s%s", member, node->count ? ", " : ""));
	return inserted(addition, place_in(text, node->where.line + 1, 1),
			arena_printf(arena, "%s%s,%s", indent, member, addition->newline));
}

static const char *with_entry(const struct addition *addition, const struct node *node,
			      size_t depth, uint32_t key_line)
{
	for (size_t i = 0; depth < LIST_DEPTH && node->type == NODE_OBJECT && i < node->count;
	     i++) {
		const struct member *member = &node->members[i];
		if (!strcmp(member->key->text, addition->keys[depth]))
			return with_entry(addition, member->value, depth + 1,
					  member->key->where.line);
	}
	return with_member(addition, node, depth, key_line);
}

static bool are_equal(const struct node *a, const struct node *b)
{
	if (!b || a->type != b->type || a->count != b->count || a->number != b->number ||
	    (a->type == NODE_STRING && strcmp(a->text, b->text) != 0))
		return false;
	for (size_t i = 0; i < a->count; i++) {
		const struct node *key = a->members[i].key;
		if (!are_equal(a->members[i].value,
			       key ? object_get(b, key->text) : b->members[i].value))
			return false;
	}
	return true;
}

static bool gained_first(const struct addition *addition, const struct node *before,
			 const struct node *after)
{
	if (after->type != NODE_LIST || !after->count)
		return false;
	struct node rest = *after;
	rest.members++;
	rest.count--;
	const struct node *entry = after->members[0].value;
	return (entry->type != NODE_STRING || !strcmp(entry->text, addition->value)) &&
	       (before ? are_equal(before, &rest) : !rest.count);
}

/* `before` is NULL where the file had no such key. */
static bool gained_only(const struct addition *addition, const struct node *before,
			const struct node *after, size_t depth)
{
	if (depth == LIST_DEPTH)
		return gained_first(addition, before, after);
	if (after->type != NODE_OBJECT || (before && before->type != NODE_OBJECT))
		return false;
	const char *key = addition->keys[depth];
	const struct node *old = before ? object_get(before, key) : NULL,
			  *new = object_get(after, key);
	size_t count = before ? before->count : 0;
	for (size_t i = 0; i < count; i++) {
		const char *other = before->members[i].key->text;
		if (strcmp(other, key) != 0 &&
		    !are_equal(before->members[i].value, object_get(after, other)))
			return false;
	}
	return new && after->count == count + !old &&gained_only(addition, old, new, depth + 1);
}

static const struct node *parse(const struct report *report, const struct policy_file *file,
				const char *text)
{
	const struct node *root = NULL;
	bool read = file->yaml ? read_yaml(report, file->name, text, &root)
			       : read_json(report, file->name, arena_strdup(report->arena, text),
					   LIMIT_NODES, &root);
	return read ? root : NULL;
}

static const char *spelling_of(struct arena *arena, const struct edit *edit)
{
	struct text text = { .arena = arena };
	(key_named(edit->key)->type == TYPE_PORTS ? json_raw : json_string)(&text, NULL,
									    edit->value);
	return text_string(&text);
}

static bool add_edit(const struct report *report, const struct policy_file *file,
		     const struct edit *edit, const char **text)
{
	struct arena *arena = report->arena;
	size_t section = strcspn(edit->key, ".");
	struct addition addition = { .arena = arena,
				     .text = *text,
				     .newline = strstr(*text, "\r\n") ? "\r\n" : "\n",
				     .keys = { arena_strndup(arena, edit->key, section),
					       edit->key + section + 1 },
				     .value = edit->value,
				     .spelled = spelling_of(arena, edit) };
	const struct node *before = parse(report, file, *text);
	if (!before)
		return false;
	*text = with_entry(&addition, before, 0, 0);
	const struct node *after = parse(report, file, *text);
	return (after && gained_only(&addition, before, after, 0)) ||
	       fail(report->failure, CODE_POLICY_IO_FAILED,
		    "its layout has no safe place for the entry");
}

static bool compiles(struct arena *arena, const struct policy_file *file, struct bytes content,
		     struct failure *failure)
{
	struct compilation trial = compilation_new(arena, NULL);
	return layers_add_text(trial.layers, file->name, content,
			       file->yaml ? FORMAT_YAML : FORMAT_JSON, failure) &&
	       compilation_finish(&trial, TARGET_LINUX, failure);
}

/* The new file is never open to more users than the old one, even for a moment. */
static bool replace(struct arena *arena, const char *path, struct bytes content,
		    struct failure *failure)
{
	struct stat status;
	if (lstat(path, &status) || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
	    status.st_uid != geteuid() || !(status.st_mode & S_IWUSR))
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "it is read-only, not yours, or has a second name");
	mode_t mask = umask(S_IRWXG | S_IRWXO);
	bool replaced = file_replace(arena, path, content, failure);
	umask(mask);
	if (replaced && !chown(path, (uid_t)-1, status.st_gid))
		chmod(path, status.st_mode & PERMISSIONS);
	return replaced;
}

static bool add_grant(const struct report *report, const struct policy_file *file,
		      const struct grant *grant)
{
	struct bytes old;
	char *decoded;
	if (!read_source(report, file->path, &old) ||
	    !decode_source(report, file->name, old, &decoded))
		return false;
	size_t length = strlen(decoded);
	if (length > old.size || memcmp(old.data + old.size - length, decoded, length) != 0)
		return fail(report->failure, CODE_POLICY_IO_FAILED, "it is not in UTF-8");
	const char *text = decoded;
	for (size_t i = 0; i < grant->edit_count; i++)
		if (!add_edit(report, file, &grant->edits[i], &text))
			return false;
	/* What decoding dropped is a byte order mark. */
	text = arena_printf(report->arena, "%.*s%s", (int)(old.size - length),
			    (const char *)old.data, text);
	struct bytes content = bytes_of(text);
	return compiles(report->arena, file, content, report->failure) &&
	       replace(report->arena, file->path, content, report->failure);
}

bool policy_file_add(struct arena *arena, const struct policy_file *file, const struct grant *grant,
		     struct failure *failure)
{
	struct strings warnings = { 0 };
	struct failure cause;
	if (add_grant(&(struct report){ arena, &cause, &warnings }, file, grant))
		return true;
	struct text edits = { .arena = arena };
	for (size_t i = 0; i < grant->edit_count; i++)
		text_printf(&edits, "%s%s to %s", i ? ", and " : "",
			    spelling_of(arena, &grant->edits[i]), grant->edits[i].key);
	return fail(failure, cause.code,
		    "allowed for this run, but %s is unchanged: %s; add %s by hand", file->name,
		    cause.message, text_string(&edits));
}
