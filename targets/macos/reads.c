/*
 * "The deepest rule wins" as "the last rule wins". Concrete rules go from shallow to deep, and each
 * is followed by what the globs can still match beneath it.
 */
#include <string.h>

#include "targets/macos/sbpl.h"
#include "policy/pattern.h"
#include "policy/private_home.h"
#include "policy/spelling.h"

#define OTHER_WAYS_IN "file-read-xattr file-clone file-link file-write-unlink"
#define ANY "[0-9a-z_-]"

struct read_layer {
	struct area area;
	bool allow;
	bool roaming; /* it can match at more than one depth */
	bool sticky;  /* it ends in "**", so it matches afresh at every depth */
	size_t depth; /* the least at which it matches */
	size_t serial;
};

struct read_layers {
	struct read_layer *items;
	size_t count;
};

struct reads {
	struct sbpl *sbpl;
	struct read_layers concrete, globs;
	struct read_layers allows, denials; /* numbered in the order that they override in */
	const struct bound_rule *outer,
		*nested; /* the first allow, and a denial that may beat it */
};

static bool is_deep(const char *name)
{
	return !strcmp(name, "**");
}

static void add_layer(struct arena *arena, struct read_layers *layers, struct area area, bool allow)
{
	struct read_layer layer = { .area = area, .allow = allow, .serial = layers->count };
	struct strings names = text_split(arena, area.pattern ? area.pattern : "", "/");
	layer.depth = text_split(arena, area.path, "/").count;
	for (size_t i = 0; i < names.count; i++) {
		layer.sticky = is_deep(names.items[i]);
		layer.roaming |= layer.sticky;
		layer.depth += !layer.sticky;
	}
	*arena_push(arena, layers->items, layers->count) = layer;
}

/* Where a glob's depth is open, the denial is taken to be the deeper. */
static size_t order_of(const struct read_layer *layer)
{
	if (layer->roaming && !layer->allow)
		return SIZE_MAX;
	bool wins_tie = layer->allow != layer->area.rule->glob;
	return layer->depth * 2 + wins_tie;
}

static int compare_layers(const void *left, const void *right)
{
	const struct read_layer *a = left, *b = right;
	if (order_of(a) != order_of(b))
		return order_of(a) < order_of(b) ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

/* For each name of the pattern, whether a path that has had these names can go on from there. */
static bool *positions_after(struct arena *arena, struct strings pattern, struct strings names)
{
	bool *now = arena_array(arena, bool, pattern.count + 1);
	now[0] = true;
	for (size_t n = 0; n < names.count; n++) {
		bool *next = arena_array(arena, bool, pattern.count + 1);
		for (size_t i = 0; i < pattern.count; i++) {
			if (now[i] && is_deep(pattern.items[i]))
				next[i] = now[i + 1] = true;
			else if (now[i] && pattern_matches_name(pattern.items[i], names.items[n],
								strlen(names.items[n]), true))
				next[i + 1] = true;
		}
		now = next;
	}
	return now;
}

/* The pattern from one name on, made to need at least one name. */
static const char *rest_of_pattern(struct arena *arena, struct strings pattern, size_t from)
{
	struct text rest = { .arena = arena };
	bool needs_a_name = false;
	for (size_t i = from; i < pattern.count; i++) {
		text_printf(&rest, "%s%s", i > from ? "/" : "", pattern.items[i]);
		needs_a_name |= !is_deep(pattern.items[i]);
	}
	return needs_a_name ? rest.data : "*/**";
}

static void add_beneath(struct arena *arena, struct read_layers *out, const struct read_layer *glob,
			const char *folder)
{
	const char *between = path_after(folder, glob->area.path);
	if (!between) {
		if (path_after(glob->area.path, folder))
			add_layer(arena, out, glob->area, glob->allow);
		return;
	}
	struct strings pattern =
		text_split(arena, glob->area.pattern ? glob->area.pattern : "", "/");
	const bool *open = positions_after(arena, pattern, text_split(arena, between, "/"));
	for (size_t i = 0; i < pattern.count; i++) {
		struct area rest = { glob->area.rule, folder, NULL, false };
		if (!open[i])
			continue;
		rest.pattern = rest_of_pattern(arena, pattern, i);
		add_layer(arena, out, rest, glob->allow);
	}
}

/* Whether some allow could match deeper than a denial that is ordered after it. */
static bool order_is_unsure(struct reads *reads, struct read_layers globs)
{
	bool unsure = false;
	for (const struct read_layer *a = globs.items; a < globs.items + globs.count; a++)
		for (const struct read_layer *d = a; a->allow && d < globs.items + globs.count; d++)
			if (!d->allow && (a->roaming || d->roaming) &&
			    paths_overlap_folded(a->area.path, d->area.path)) {
				if (!reads->outer && !a->sticky && !d->sticky) {
					reads->outer = a->area.rule;
					reads->nested = d->area.rule;
				}
				unsure = true;
			}
	return unsure;
}

static void append(struct reads *reads, struct area area, bool allow)
{
	struct read_layers *list = allow ? &reads->allows : &reads->denials;
	struct read_layer layer = { .area = area,
				    .serial = reads->allows.count + reads->denials.count };
	*arena_push(reads->sbpl->arena, list->items, list->count) = layer;
}

static void append_all_alone(struct reads *reads, struct read_layers globs, bool allow)
{
	for (size_t i = 0; i < globs.count; i++) {
		struct area area = globs.items[i].area;
		area.alone = true;
		if (globs.items[i].allow == allow)
			append(reads, area, allow);
	}
}

static void append_globs(struct reads *reads, struct read_layers globs, bool allowed_so_far)
{
	bool differs = false;
	sort_items(globs.items, globs.count, sizeof(*globs.items), compare_layers);
	for (size_t i = 0; i < globs.count; i++) {
		differs |= globs.items[i].allow != allowed_so_far;
		if (differs)
			append(reads, globs.items[i].area, globs.items[i].allow);
	}
	/* A match of the whole path is the deepest that there is. */
	if (globs.count && order_is_unsure(reads, globs)) {
		append_all_alone(reads, globs, true);
		append_all_alone(reads, globs, false);
	}
}

static void order_rules(struct reads *reads)
{
	struct arena *arena = reads->sbpl->arena;
	append_globs(reads, reads->globs, true);
	sort_items(reads->concrete.items, reads->concrete.count, sizeof(struct read_layer),
		   compare_layers);
	for (size_t i = 0; i < reads->concrete.count; i++) {
		const struct read_layer *layer = &reads->concrete.items[i];
		struct read_layers beneath = { 0 };
		for (size_t j = 0; j < reads->globs.count; j++)
			add_beneath(arena, &beneath, &reads->globs.items[j], layer->area.path);
		append(reads, layer->area, layer->allow);
		append_globs(reads, beneath, layer->allow);
	}
}

static void append_overrides(struct reads *reads)
{
	struct sbpl *sbpl = reads->sbpl;
	const struct policy *policy = sbpl->policy;
	const struct bound_rule *end = policy->rules + policy->rule_count;
	for (const struct bound_rule *rule = policy->rules; rule < end; rule++)
		if (rule->kind == RULE_DENY_READ_ALWAYS)
			append(reads, area_of(rule), false);
	for (const struct bound_rule *rule = policy->rules; rule < end; rule++)
		if (rule->kind == RULE_DEVICE && policy_decide(policy, OP_READ, rule->path).allowed)
			append(reads, area_of(rule), true);
	append(reads, (struct area){ .path = "/dev/fd" }, true);
	if (policy_decide(policy, OP_LIST, "/").allowed)
		return;
	append(reads, (struct area){ .path = "/", .alone = true }, true);
	gaps_add(sbpl->arena, &sbpl->gaps, true,
		 "the root folder can be listed, because no program starts otherwise");
}

static bool overrides(const struct read_layer *allow, const struct read_layer *deny)
{
	if (allow->serial < deny->serial)
		return false;
	if (allow->area.alone && !allow->area.pattern)
		return path_after(allow->area.path, deny->area.path);
	return paths_overlap_folded(allow->area.path, deny->area.path);
}

/*
 * A path is denied if some denial matches and no later allow does. Written that way, the rule needs
 * no allow, and so can also stop each way of giving the content another name.
 */
static struct strings denial_filters(struct reads *reads, bool hidden)
{
	struct sbpl *sbpl = reads->sbpl;
	struct strings filters = { 0 };
	for (size_t i = 0; i < reads->denials.count; i++) {
		const struct read_layer *deny = &reads->denials.items[i];
		struct strings denied = { 0 }, exceptions = { 0 };
		if (hidden != (deny->area.rule->kind == RULE_HIDE_CONTENT))
			continue;
		sbpl_add_filter(sbpl, &denied, deny->area);
		for (size_t j = 0; j < reads->allows.count; j++)
			if (overrides(&reads->allows.items[j], deny))
				sbpl_add_filter(sbpl, &exceptions, reads->allows.items[j].area);
		if (denied.count)
			strings_add(sbpl->arena, &filters,
				    sbpl_except(sbpl, denied, exceptions).items[0]);
	}
	return filters;
}

/* Under a private home, no run reads another's private temp folder. */
static void hide_other_temps(struct sbpl *sbpl)
{
	const struct place *place = &sbpl->policy->place;
	struct strings all = { 0 }, opened = { 0 };
	if (!place->private_home || !place->private_temp)
		return;
	const char *parent = path_folder(sbpl->arena, place->private_temp);
	const struct bound_rule others = { .kind = RULE_DENY_READ,
					   .path = parent,
					   .pattern = "landstrip-" ANY ANY ANY ANY ANY ANY };
	sbpl_add_filter(sbpl, &all, area_of(&others));
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if ((rule->kind == RULE_ALLOW_READ || rule->kind == RULE_ALLOW_WRITE) &&
		    !path_within(parent, rule->path) && path_within(rule->path, parent))
			sbpl_add_filter(sbpl, &opened, area_of(rule));
	}
	sbpl_rule(sbpl, "deny file-read-data " OTHER_WAYS_IN, sbpl_except(sbpl, all, opened));
}

/* Yarn and Cargo stop at settings above the project that they cannot read, unless they see none. */
static void hide_settings_names(struct sbpl *sbpl)
{
	const struct policy *policy = sbpl->policy;
	struct strings files = { 0 };
	for (const struct bound_rule *rule = policy->rules;
	     rule < policy->rules + policy->rule_count; rule++)
		if (rule->role == ROLE_BUILTIN && rule->type != ENTRY_FOLDER &&
		    !strcmp(rule->source->origin.source, ORIGIN_PRIVATE_HOME) &&
		    path_within(path_folder(sbpl->arena, rule->path), policy->place.home) &&
		    !policy_decide(policy, OP_READ, rule->path).allowed)
			sbpl_add_filter(sbpl, &files,
					(struct area){ .path = rule->path, .alone = true });
	sbpl_rule(sbpl, "deny file-read-metadata", files);
}

void sbpl_add_reads(struct sbpl *sbpl)
{
	struct reads reads = { .sbpl = sbpl };
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if (rule->kind == RULE_ALLOW_READ || rule->kind == RULE_DENY_READ ||
		    rule->kind == RULE_HIDE_CONTENT)
			add_layer(sbpl->arena, rule->glob ? &reads.globs : &reads.concrete,
				  area_of(rule), rule->kind == RULE_ALLOW_READ);
	}
	order_rules(&reads);
	if (reads.outer)
		gaps_add(sbpl->arena, &sbpl->gaps, true,
			 arena_printf(sbpl->arena,
				      "Seatbelt cannot tell which of two globs matches deeper, so "
				      "%s also hides what is inside a folder that %s matches",
				      rule_text(sbpl->arena, reads.nested),
				      rule_text(sbpl->arena, reads.outer)));
	append_overrides(&reads);
	/* Hiding content is the same denial, but it leaves the data of folders: their listings. */
	struct strings hidden = denial_filters(&reads, true);
	sbpl_rule(sbpl, "deny file-read-data " OTHER_WAYS_IN, denial_filters(&reads, false));
	sbpl_rule(sbpl, "deny " OTHER_WAYS_IN, hidden);
	sbpl_rule(sbpl, "deny file-read-data",
		  sbpl_wrap(sbpl, "require-all (require-not (vnode-type DIRECTORY))", hidden));
	hide_other_temps(sbpl);
	hide_settings_names(sbpl);
}
