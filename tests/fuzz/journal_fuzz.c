/* A recorded run's journal, read as undo reads it, and once more as a run beside it. */
/* fuzz-objects: project/journal/reader.o project/undo/history.o project/undo/outside.o base/linux/checksum.o project/journal/objects.o */
#include <string.h>

#include "base/linux/checksum.h"
#include "project/undo/history.h"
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

/* Without this, the checksums would keep almost every input from the reader. */
static struct bytes with_checksums(struct arena *arena, struct bytes journal)
{
	unsigned char *copy = arena_alloc(arena, journal.size + 1, 1);
	struct parsed_entry parsed;
	memcpy(copy, journal.data, journal.size);
	size_t at = 0;
	for (struct bytes rest = journal; entry_next(&rest, &parsed);
	     at = journal.size - rest.size) {
		parsed.entry.checksum = checksum_entry(parsed.entry, parsed.data);
		memcpy(copy + at, &parsed.entry, sizeof(parsed.entry));
	}
	return (struct bytes){ copy, journal.size };
}

static void read_as_undo_does(struct arena *arena, struct bytes journal)
{
	struct run run = { .id = "1", .path = "/store/1", .journal = journal };
	run_parse(arena, &run);
	struct run runs[] = { run, run, run };
	struct store store = { .arena = arena, .runs = runs, .count = COUNT_OF(runs) };
	struct history history;
	runs[0].chosen = runs[2].chosen = true;
	if (!history_load(&history, &store))
		require_plain_names(&history);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	read_as_undo_does(&arena, (struct bytes){ data, size });
	read_as_undo_does(&arena, with_checksums(&arena, (struct bytes){ data, size }));
	arena_free(&arena);
	return 0;
}
