/* A recorded run's journal, read as undo reads it, and once more as a run beside it. */
/* fuzz-objects: cli/undo/records.o cli/undo/history.o */
#include <string.h>

#include "cli/undo/history.h"
#include "tests/fuzz/fuzz.h"

/* No name may lead out of its folder. */
static void require_plain_names(const struct history *history)
{
	for (size_t i = 0; i < history->name_count; i++) {
		const char *text = history->names[i]->text;
		REQUIRE(*text && !strchr(text, '/') && strcmp(text, ".") != 0 &&
			strcmp(text, "..") != 0);
		REQUIRE(*path_before(history->arena, history->names[i]) == '/');
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct run run = { .id = "1", .path = "/store/1", .journal = { data, size } };
	if (run_parse(&arena, &run)) {
		struct run runs[] = { run, run, run };
		struct store store = { .arena = &arena, .runs = runs, .count = COUNT_OF(runs) };
		struct history history;
		runs[0].chosen = runs[2].chosen = true;
		if (history_load(&history, &store))
			require_plain_names(&history);
	}
	arena_free(&arena);
	return 0;
}
