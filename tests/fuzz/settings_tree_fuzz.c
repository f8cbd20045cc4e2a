/* An agent's settings, which a command may have written. With no name listed, nothing may pass. */
/* fuzz-objects: project/settings_toml.o project/settings_tree.o */
/* fuzz-objects: broker/proxy/stored_keys.o broker/proxy/key_file.o */
#include <string.h>

#include "broker/proxy/key_sources.h"
#include "project/settings_tree.h"
#include "tests/fuzz/fuzz.h"

static void try_as(struct arena *arena, const char *format, const char *text)
{
	static const char *const keep[] = { "*", "!projects.*", "projects.${project}.*" };
	cJSON *tree = tree_read(arena, format, text), *other = tree_read(arena, format, text);
	if (!tree)
		return;
	tree_write(arena, format, tree);
	struct tree_filter filter = { .arena = arena,
				      .keep = STRINGS_OF(keep),
				      .project = "/p",
				      .from = "/a",
				      .to = "/a/b" };
	tree_filter(&filter, other, "");
	cJSON *merged = cJSON_Duplicate(tree, true);
	tree_follow(merged, tree, other, false);
	tree_follow(merged, NULL, tree, true);
	tree_take_back(arena, filter.keep, "", merged, tree, other);
	filter.keep.count = 0;
	tree_filter(&filter, other, "");
	REQUIRE(!other->child);
	cJSON_Delete(tree), cJSON_Delete(other), cJSON_Delete(merged);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	char *text = arena_alloc(&arena, size + 1, 1);
	if (size)
		memcpy(text, data, size);
	try_as(&arena, "toml", text);
	try_as(&arena, "json", text);
	/* A value comes from the text, which the escapes of JSON only shorten. */
	REQUIRE(strlen(stored_value(&arena, text, "a.key", &(struct strings){ 0 })) <= size);
	const char *key = stored_value(&arena, text, "API_KEY", &(struct strings){ 0 });
	REQUIRE(strchr(text, '\\') || strstr(text, key));
	arena_free(&arena);
	return 0;
}
