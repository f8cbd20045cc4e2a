/*
 * The automaton against trying each rule in turn. The first line is a path. Each further line is a
 * rule: one byte for its kind, then the entry.
 */
#include <string.h>

#include "compiler/compiler.h"
#include "policy/keys.h"
#include "policy/matcher.h"
#include "policy/pattern.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_NAMES = 6, MOST_RULES = 64, LONGEST_INPUT = 300 };

static struct strings split(struct arena *arena, const char *text, const char *separator)
{
	struct strings parts = { 0 };
	for (size_t length; *(text += strspn(text, separator)); text += length) {
		length = strcspn(text, separator);
		strings_add(arena, &parts, arena_strndup(arena, text, length));
	}
	return parts;
}

static bool same_name(const char *a, const char *b, bool fold_case)
{
	return fold_case ? strcasecmp(a, b) == 0 : strcmp(a, b) == 0;
}

/* Bit n is set if the rule matches the path's first n names. */
static unsigned depths_matched(struct arena *arena, const struct bound_rule *rule,
			       struct strings names, bool fold_case)
{
	struct strings literal = split(arena, rule->path, "/");
	struct strings wild = split(arena, rule->pattern ? rule->pattern : "", "/");
	for (size_t i = 0; i < literal.count; i++)
		if (i >= names.count || !same_name(literal.items[i], names.items[i], fold_case))
			return 0;
	unsigned depths = 1U << literal.count;
	for (size_t i = 0; i < wild.count; i++) {
		bool deep = strcmp(wild.items[i], "**") == 0;
		unsigned next = deep ? depths : 0;
		for (size_t n = 0; n < names.count; n++)
			if (deep ? next >> n & 1
				 : depths >> n & 1 &&
					    pattern_matches_name(wild.items[i], names.items[n],
								 strlen(names.items[n]), fold_case))
				next |= 2U << n;
		depths = next;
	}
	return depths;
}

/* Deeper wins; then a concrete allow, a concrete deny, a glob deny, a glob allow. */
static int read_strength(const struct bound_rule *rule, unsigned depths)
{
	bool allow = rule->kind == RULE_ALLOW_READ;
	return 4 * (32 - __builtin_clz(depths)) + (rule->glob ? !allow : 2 + allow);
}

static void require_same_cover(struct arena *arena, const struct policy *policy, const char *path)
{
	struct strings names = split(arena, path, "/");
	struct cursor cursor = cursor_at(arena, policy->matcher, path);
	unsigned kinds = 0;
	int strongest = 0;
	bool denied = false;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		unsigned depths = depths_matched(arena, rule, names, policy->place.fold_case);
		kinds |= depths ? KIND_BIT(rule->kind) : 0;
		bool hides = rule->kind == RULE_DENY_READ || rule->kind == RULE_HIDE_CONTENT;
		if (depths && (rule->kind == RULE_ALLOW_READ || hides) &&
		    read_strength(rule, depths) > strongest) {
			strongest = read_strength(rule, depths);
			denied = hides;
		}
	}
	for (int kind = 0; kind < RULE_KINDS; kind++)
		REQUIRE(!cursor.covering[kind] == !(kinds & KIND_BIT(kind)));
	REQUIRE(denied == (cursor.read && cursor.read->kind != RULE_ALLOW_READ));
}

/* A folder called uniform is left to the kernel whole, so nothing beneath it may differ. */
static void require_honest_folders(struct arena *arena, const struct policy *policy,
				   const char *path)
{
	for (const char *at = path; (at = strchr(at, '/')); at++) {
		const char *folder = arena_strndup(arena, path, (size_t)(at - path));
		struct cursor cursor = cursor_at(arena, policy->matcher, folder);
		for (int operation = OP_READ; operation <= OP_BIND; operation++)
			if (cursor_uniform(policy, &cursor, operation))
				REQUIRE(cursor_decide(policy, &cursor, operation).allowed ==
					policy_decide(policy, operation, path).allowed);
	}
}

static bool compile(struct arena *arena, struct strings lines, struct artifact *artifact)
{
	struct layers *layers = layers_new(arena);
	struct failure failure;
	for (size_t i = 1; i < lines.count; i++) {
		const char *key =
			policy_keys[(unsigned char)lines.items[i][0] % PATH_KEY_COUNT].name;
		if (!layers_add_entry(layers, "--flag", key, lines.items[i] + 1, &failure))
			return false;
	}
	return layers_lower(layers, TARGET_LINUX, artifact, &failure) &&
	       artifact->ir.rule_count <= MOST_RULES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct strings lines = split(&arena, arena_strndup(&arena, (const char *)data, size), "\n");
	struct place place = { .cwd = "/", .home = "/h", .fold_case = size % 2 };
	struct artifact artifact;
	struct policy policy;
	struct failure failure;
	if (size <= LONGEST_INPUT && lines.count > 1 && compile(&arena, lines, &artifact) &&
	    policy_bind(&arena, &artifact.ir, &place, &policy, &failure)) {
		const char *path = place_resolve(&arena, &place, lines.items[0]);
		if (split(&arena, path, "/").count <= MOST_NAMES) {
			require_same_cover(&arena, &policy, path);
			require_honest_folders(&arena, &policy, path);
		}
	}
	arena_free(&arena);
	return 0;
}
