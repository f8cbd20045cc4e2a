/* A command line, which a confined command chooses, made into a step's title. */
/* fuzz-objects: project/journal/title.o */
#include <string.h>

#include "project/journal/title.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct strings words = { 0 };
	char *line = memcpy(arena_alloc(&arena, size + 1, 1), size ? data : (const void *)"", size);
	for (size_t at = 0; at < size; at += strlen(line + at) + 1)
		strings_add(&arena, &words, line + at);
	strings_add(&arena, &words, NULL);
	char **title = title_of_words(&arena, (char *const *)words.items);
	REQUIRE(!*title == !size);
	for (; *title; title++)
		REQUIRE(strlen(*title) <= size);
	arena_free(&arena);
	return 0;
}
