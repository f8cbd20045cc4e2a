/*
 * A config file of git's. What was read must read the same once it is written out plainly, and the
 * guard must pass no new file that names a program. tests/policy/test_git_config.py gives this
 * fuzzer's corpus to git itself.
 */
#include <string.h>

#include "policy/git/content.h"
#include "policy/git/settings.h"
#include "tests/fuzz/fuzz.h"

static void check_value_survives(struct arena *arena, const char *value)
{
	struct text out = { .arena = arena };
	text_add(&out, "[a]b=\"");
	for (const char *at = value; *at; at++)
		text_printf(&out, "%s%c", strchr("\n\"\\", *at) ? "\\" : "",
			    *at == '\n' ? 'n' : *at);
	text_add(&out, "\"");
	struct git_settings again = { 0 };
	REQUIRE(git_settings_parse(arena, (struct bytes){ (void *)out.data, out.length }, &again));
	REQUIRE(again.count == 1 && !strcmp(again.items[0].value, value));
}

static bool passes(struct arena *arena, struct bytes before, struct bytes after)
{
	static const struct rule source;
	static const struct git_guard guard = { .rules[0][GIT_RULE_CONFIG].source = &source };
	static const struct ir ir;
	struct git_change change = { .path = "/r/config", .before = before, .after = after };
	return !git_judge_config(arena, &(struct policy){ .ir = &ir, .git = &guard }, &change)
			.denial_count;
}

/* The same input as the options of a `git am` that has stopped. */
static void check_apply_options(struct arena *arena, const uint8_t *data, size_t size)
{
	static const struct rule source;
	static const struct git_guard guard = { .rules[0][GIT_RULE_CODE].source = &source };
	char *text = arena_alloc(arena, size + 1, 1);
	if (size)
		memcpy(text, data, size);
	struct git_change change = { .path = "/r/rebase-apply/apply-opt",
				     .role.part = GIT_APPLY_OPTIONS,
				     .after = { (const unsigned char *)text, size } };
	if (!git_judge(arena, &(struct policy){ .git = &guard }, &change).denial_count)
		REQUIRE(!text_starts_with(text + strspn(text, " "), "'--b"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const programs[] = { "core.hookspath", "core.pager", "include*",
						"hook.*" };
	struct arena arena = { 0 };
	struct bytes text = { data, size };
	struct git_settings settings = { 0 };
	bool whole = git_settings_parse(&arena, text, &settings);
	bool passed = passes(&arena, (struct bytes){ 0 }, text);
	REQUIRE(passes(&arena, text, text) == whole && (whole || !passed));
	for (size_t i = 0; i < settings.count; i++) {
		if (settings.items[i].value)
			check_value_survives(&arena, settings.items[i].value);
		const char *value = settings.items[i].value;
		if (passed && git_key_is(settings.items[i].key, "alias.*"))
			REQUIRE(value && *value >= 'a' && *value <= 'z' &&
				!strstr(value, " --exec"));
		for (size_t j = 0; j < COUNT_OF(programs); j++)
			REQUIRE(!passed || !git_key_is(settings.items[i].key, programs[j]));
	}
	check_apply_options(&arena, data, size);
	arena_free(&arena);
	return 0;
}
