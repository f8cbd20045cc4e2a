/* A project's file, which may be Claude Code's settings. With no approval it must open nothing. */
#include <string.h>

#include "compiler/layers.h"
#include "tests/fuzz/fuzz.h"

static void require_tighter(const struct key *key, const struct setting *setting)
{
	REQUIRE(!setting->count || key->stricter == STRICTER_MORE);
	for (size_t i = 0; key->type != TYPE_PATHS && i < setting->count; i++)
		REQUIRE(setting->entries[i].text[0] != '!');
	if (setting->scalar != key->initial)
		REQUIRE(key->type <= TYPE_CHOICE &&
			key->stricter == (setting->scalar ? STRICTER_MORE : STRICTER_LESS));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct failure failure = { 0 };
	struct layers *layers = layers_new(&arena);
	struct review review = review_new(&arena, (struct place){ .cwd = "/p/a", .home = "/h" });
	review.project = "/p";
	review.has_switch = true;
	layers->review = &review;
	layers->base = "../";
	layers->agent_notes = size % 4 ? NULL : &review.notes;
	strings_add(&arena, &layers->agent_settings, "~/.claude/settings.json");
	if (!layers_add_text(layers, "/p/input", (struct bytes){ data, size }, FORMAT_YAML,
			     &failure))
		REQUIRE(failure.code != CODE_INTERNAL_ERROR && failure.message[0]);
	for (size_t i = 0; i < KEY_COUNT; i++)
		require_tighter(&policy_keys[i], &layers->settings[i]);
	for (size_t i = 0; i < review.count; i++)
		REQUIRE(request_entry(&arena, &review.requests[i]));
	arena_free(&arena);
	return 0;
}
