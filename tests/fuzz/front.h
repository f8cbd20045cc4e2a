/* What must hold for any input to the front end. */
#ifndef LANDSTRIP_FUZZ_FRONT_H
#define LANDSTRIP_FUZZ_FRONT_H

#include <string.h>

#include "policy/pattern.h"
#include "tests/fuzz/fuzz.h"
#include "tests/policy/ir_json.h"

static inline void require_names(const char *names)
{
	size_t length = strlen(names);
	REQUIRE(length == 0 || (names[0] != '/' && names[length - 1] != '/'));
	REQUIRE(!strstr(names, "//") && !strstr(names, "/./"));
}

static inline void require_pattern_name(const char *at, const char *end)
{
	bool deep = end - at == 2 && strncmp(at, "**", 2) == 0, after_star = false;
	REQUIRE(end - at != 2 || strncmp(at, "..", 2) != 0);
	while (!deep && at < end) {
		struct pattern_token token = pattern_next(&at, end);
		REQUIRE(token.type != TOKEN_CHARACTER || token.character != '[');
		REQUIRE(token.type != TOKEN_STAR || !after_star);
		after_star = token.type == TOKEN_STAR;
	}
}

/* The form that policy/ir.h promises. */
static inline void require_rule(const struct rule *rule)
{
	require_names(rule->path);
	if (!rule->pattern)
		return;
	require_names(rule->pattern);
	REQUIRE(rule->glob && strcspn(rule->pattern, "*?[") < strcspn(rule->pattern, "/"));
	for (const char *at = rule->pattern; *at; at += *at == '/') {
		const char *end = at + strcspn(at, "/");
		require_pattern_name(at, end);
		at = end;
	}
}

static inline void require_reason(const struct failure *failure)
{
	REQUIRE(failure->code != CODE_INTERNAL_ERROR && failure->message[0]);
}

static inline void require_lowering(struct arena *arena, struct layers *layers)
{
	static const enum target_id targets[] = { TARGET_LINUX, TARGET_WINDOWS };
	for (size_t t = 0; t < COUNT_OF(targets); t++) {
		struct artifact artifact;
		struct failure failure = { 0 };
		if (!layers_lower(layers, targets[t], &artifact, &failure)) {
			require_reason(&failure);
			continue;
		}
		for (size_t i = 0; i < artifact.ir.rule_count; i++)
			require_rule(&artifact.ir.rules[i]);
		/* Comparing huge expansions would only slow the search. */
		REQUIRE(artifact.ir.rule_count > 200 || survives_storage(arena, &artifact));
	}
}

static inline int fuzz_document(const uint8_t *data, size_t size, enum policy_format format)
{
	struct arena arena = { 0 };
	struct layers *layers = layers_new(&arena);
	struct failure failure = { 0 };
	if (layers_add_text(layers, "input", (struct bytes){ data, size }, format, &failure)) {
		require_lowering(&arena, layers);
	} else {
		require_reason(&failure);
		REQUIRE(strstr(failure.message, "input"));
	}
	arena_free(&arena);
	return 0;
}

#endif
