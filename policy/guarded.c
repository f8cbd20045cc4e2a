#include "policy/guarded.h"

#include <string.h>

#include "policy/indirect.h"
#include "policy/matcher.h"
#include "policy/pattern.h"
#include "policy/spelling.h"

static void bind_in_folder(struct arena *arena, struct policy *policy,
			   const struct guarded_name *entry, const char *folder)
{
	struct rule *source = arena_new(arena, struct rule);
	*source = entry->source;
	source->removable = false;
	const char *named = path_join(arena, folder, source->path);
	struct resolution where = { .path = named, .type = ENTRY_MISSING };
	/* A link that a command made must not carry the freedom to another place. */
	if (!entry->frees) {
		struct resolution real = place_follow(arena, &policy->place, folder, source->path);
		where = real.path ? real : where;
	}
	bind_resolved(arena, policy, source, ROLE_BUILTIN, &where);
	/* Whoever starts in a guarded folder means to work there. */
	if (!source->pattern && path_within(policy->place.cwd, named)) {
		struct rule *start = builtin_rule(arena, RULE_LIFT, ".", ORIGIN_GUARD_FILES);
		where = (struct resolution){ .path = policy->place.cwd, .type = ENTRY_FOLDER };
		bind_resolved(arena, policy, start, ROLE_BUILTIN, &where);
	}
}

static void read_entry(struct arena *arena, const char *text, struct guarded_name *entry)
{
	entry->frees = *text == '!';
	const char *path = text + entry->frees;
	entry->names = text_split(arena, path, "/");
	const char *wild = strpbrk(path, "*?[");
	while (wild && wild > path && wild[-1] != '/')
		wild--;
	entry->source = (struct rule){
		.kind = entry->frees ? RULE_LIFT : RULE_DENY_WRITE,
		.path = wild ? arena_strndup(arena, path, (size_t)(wild - path)) : path,
		.pattern = wild,
		.glob = wild && !entry->frees,
		.text = text,
		.origin.source = ORIGIN_GUARD_FILES,
		.guards_file = true,
		.removable = true,
	};
}

/* Whether a pattern with this byte at one end may match a name with that one, in either case. */
static bool may_match(char wanted, int byte)
{
	return !((wanted ^ byte) & 0x5f) || wanted == '*' || wanted == '?' || wanted == '[' ||
	       wanted == ']';
}

static void note_ends(struct guarded_files *guarded, const char *pattern)
{
	char last = pattern[strlen(pattern) - 1];
	for (int first = 0; first < (int)COUNT_OF(guarded->ends); first++)
		if (may_match(*pattern, first))
			guarded->ends[first] |= may_match(last, 0) ? UINT32_MAX : 1U << (last & 31);
}

struct guarded_files guarded_names_read(struct arena *arena, struct strings texts, const char *top)
{
	struct guarded_files guarded = { arena_array(arena, struct guarded_name, texts.count),
					 texts.count, .top = top };
	for (size_t i = 0; i < texts.count; i++) {
		read_entry(arena, texts.items[i], &guarded.items[i]);
		if (guarded.items[i].names.count)
			note_ends(&guarded, *guarded.items[i].names.items);
	}
	return guarded;
}

void bind_guarded_files(struct arena *arena, struct policy *policy)
{
	struct guarded_files *guarded = policy->guarded = arena_new(arena, struct guarded_files);
	*guarded = guarded_names_read(arena, policy->ir->guard_files,
				      project_top(arena, &policy->place));
	guarded->fold_case = policy->place.fold_case || policy->place.caseless.count;
	const char *outermost = outermost_top(arena, &policy->place);
	for (size_t i = 0; i < guarded->count; i++) {
		struct guarded_name *entry = &guarded->items[i];
		entry->rule = (struct bound_rule){ .kind = RULE_DENY_WRITE,
						   .role = ROLE_BUILTIN,
						   .path = guarded->top,
						   .liftable = true,
						   .source = &entry->source };
		for (const char *folder = policy->place.cwd;; folder = path_folder(arena, folder)) {
			bind_in_folder(arena, policy, entry, folder);
			if (strlen(folder) <= strlen(outermost))
				break;
		}
	}
}

/* How far an entry matches the names of a path. */
struct reach {
	bool covers;      /* all of the entry matched */
	bool leads;       /* all of the path matched, and the entry goes on */
	const char *last; /* the slash before the last name that matched */
};

/* `at` is a slash of the path. */
static struct reach reach_of(const struct guarded_files *guarded, const struct guarded_name *entry,
			     const char *at)
{
	struct reach reach = { 0 };
	for (size_t i = 0; i < entry->names.count; i++) {
		const char *pattern = entry->names.items[i];
		if (!*at)
			return (struct reach){ .leads = true, .last = reach.last };
		if (!may_match(*pattern, at[1]))
			return (struct reach){ 0 };
		size_t length = strcspn(at + 1, "/");
		if (!pattern_matches_name(pattern, at + 1, length, guarded->fold_case))
			return (struct reach){ 0 };
		reach.last = at;
		at += 1 + length;
	}
	reach.covers = reach.last != NULL;
	return reach;
}

static bool is_freed(const struct guarded_files *guarded, const char *at, bool beneath)
{
	for (size_t i = 0; i < guarded->count; i++) {
		if (!guarded->items[i].frees)
			continue;
		struct reach reach = reach_of(guarded, &guarded->items[i], at);
		if (beneath ? reach.leads : reach.covers)
			return true;
	}
	return false;
}

/* Whether the folder that ends at `holder` is the run's own, or an entry names the guarded path. */
static bool is_open(const struct policy *policy, const char *path, const char *holder,
		    const char *last)
{
	struct arena scratch = { 0 };
	const char *folder = arena_strndup(&scratch, path, (size_t)(holder - path));
	const char *above = arena_strndup(&scratch, path, (size_t)(last - path));
	const struct place *place = &policy->place;
	bool open = cursor_at(NULL, policy->matcher, above).covering[RULE_LIFT] !=
			    cursor_at(NULL, policy->matcher, path).covering[RULE_LIFT] ||
		    (policy->guarded->made_by_run
			     ? policy->guarded->made_by_run(folder)
			     : !place->look || place->look(&scratch, folder).type == ENTRY_MISSING);
	arena_free(&scratch);
	return open;
}

/* Without a policy, nothing is open. */
static const struct bound_rule *find(const struct guarded_files *guarded,
				     const struct policy *policy, const char *path, bool beneath)
{
	if (!guarded || !path_within(path, guarded->top))
		return NULL;
	const char *first = path + strlen(guarded->top) - !guarded->top[1];
	for (const char *at = first, *end; *at; at = end) {
		end = at + 1 + strcspn(at + 1, "/");
		/* Every write comes here, so most names are told apart by their two ends. */
		if (!(guarded->ends[at[1] & 127] >> (end[-1] & 31) & 1))
			continue;
		for (; first < at; first += 1 + strcspn(first + 1, "/"))
			if (starts_with_dependencies(first + 1))
				return NULL;
		for (size_t i = 0; i < guarded->count; i++) {
			const struct guarded_name *entry = &guarded->items[i];
			struct reach reach = reach_of(guarded, entry, at);
			if (!entry->frees && (beneath ? reach.leads : reach.covers) &&
			    !is_freed(guarded, at, false) &&
			    !(policy && is_open(policy, path, at, reach.last)))
				return &entry->rule;
		}
	}
	return NULL;
}

const struct bound_rule *guarded_denial(const struct policy *policy, const char *path)
{
	return find(policy->guarded, policy, path, false);
}

const struct bound_rule *guarded_beneath(const struct policy *policy, const char *path)
{
	return find(policy->guarded, policy, path, true);
}

bool guarded_names_match(const struct guarded_files *guarded, const char *path)
{
	return find(guarded, NULL, path, false);
}

bool guarded_leads_to_free(const struct policy *policy, const struct bound_rule *rule,
			   const char *path)
{
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	if (!rule->liftable || cursor.firm_denial)
		return false;
	for (const char *at = path; rule->source->removable && (at = strchr(at, '/')); at++)
		if (is_freed(policy->guarded, at, true))
			return true;
	return cursor_kinds_below(policy->matcher, &cursor) & KIND_BIT(RULE_LIFT);
}
