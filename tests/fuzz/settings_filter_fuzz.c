/* A settings file of the user's. With no name listed as safe, nothing may pass. */
/* fuzz-objects: project/settings_filter.o */
#include <string.h>

#include "project/settings_filter.h"
#include "tests/fuzz/fuzz.h"

static const char *as_it_is(struct settings_filter *filter, const char *path)
{
	(void)filter;
	return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const keep[] = { "*url*", "registry", "a.*" }, *const files[] = {
		"*cert"
	};
	struct arena arena = { 0 };
	char *text = arena_alloc(&arena, size + 1, 1), *no_variables[] = { NULL };
	if (size)
		memcpy(text, data, size);
	struct settings_filter filter = { .arena = &arena,
					  .bring = as_it_is,
					  .envp = no_variables };
	REQUIRE(!*settings_filter_lines(&filter, text) && !*settings_filter_xml(&filter, text));
	filter.keep = STRINGS_OF(keep);
	filter.files = STRINGS_OF(files);
	settings_filter_lines(&filter, text);
	settings_filter_xml(&filter, text);
	settings_filter_script(&arena, text);
	arena_free(&arena);
	return 0;
}
