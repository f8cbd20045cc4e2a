/* Reads a journal's bytes. Nothing in them is trusted to be well formed. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "project/journal/checksum.h"
#include "project/journal/store.h"

bool record_next(struct bytes *rest, struct record *record)
{
	size_t head = sizeof(record->entry);
	if (rest->size < head)
		return false;
	memcpy(&record->entry, rest->data, head);
	if (record->entry.size > rest->size - head)
		return false;
	record->data = (const char *)rest->data + head;
	rest->data += head + record->entry.size;
	rest->size -= head + record->entry.size;
	return true;
}

const char *record_text(const struct record *record)
{
	return record->entry.size && !record->data[record->entry.size - 1] ? record->data : NULL;
}

static struct strings record_texts(struct arena *arena, const struct record *record)
{
	struct strings texts = { 0 };
	const char *text = record_text(record);
	for (; text && text < record->data + record->entry.size; text += strlen(text) + 1)
		strings_add(arena, &texts, text);
	return texts;
}

static bool is_sound(const struct record *record, unsigned version)
{
	const struct journal_entry *entry = &record->entry;
	return version == 1 ? !entry->checksum && entry->kind && entry->kind <= JOURNAL_UNDONE
			    : entry->checksum == checksum_record(*entry, record->data) &&
				      entry->kind && entry->kind <= JOURNAL_REWRITTEN;
}

static bool parse_heading(struct arena *arena, struct run *run, const struct record *record)
{
	enum { FOLDER, TAG, UNDOES, WORDS };
	struct strings texts = record_texts(arena, record);
	if (record->entry.kind != JOURNAL_BEGIN || !record->entry.value ||
	    record->entry.value > JOURNAL_VERSION || texts.count < WORDS ||
	    !is_sound(record, record->entry.value))
		return false;
	run->version = record->entry.value;
	run->started = run->unsure = record->entry.time;
	run->folder = texts.items[FOLDER];
	run->tag = texts.items[TAG];
	run->words = (struct strings){ texts.items + WORDS, texts.count - WORDS };
	run->undoes = text_split(arena, texts.items[UNDOES], " ");
	return true;
}

static void take_record(struct arena *arena, struct run *run, const struct record *record)
{
	int status = (int)record->entry.value;
	if (record->entry.kind == JOURNAL_STATUS)
		run->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	run->whole |= record->entry.kind == JOURNAL_UNDONE;
	if (record->entry.kind == JOURNAL_END && run->state == RUN_RUNNING) {
		run->state = record->entry.value ? RUN_KILLED : RUN_ENDED;
		run->ended = record->entry.time;
		run->unsure = record->entry.object ? run->unsure : INT64_MAX;
	}
	if (run->state == RUN_RUNNING && record->entry.kind != JOURNAL_DENIAL)
		run->unsure = record->entry.time;
	if (record->entry.kind != JOURNAL_DENIAL)
		return;
	struct strings texts = record_texts(arena, record);
	for (size_t i = 0; texts.count == 2 && i < 2; i++)
		strings_add(arena, &run->denials, texts.items[i]);
}

void run_parse(struct arena *arena, struct run *run)
{
	struct bytes rest = run->journal;
	struct record record;
	run->folder = run->tag = "";
	run->status = -1;
	run->ended = INT64_MAX;
	bool sound = record_next(&rest, &record) && parse_heading(arena, run, &record);
	size_t left = sound ? rest.size : run->journal.size;
	while (sound && record_next(&rest, &record) && (sound = is_sound(&record, run->version))) {
		take_record(arena, run, &record);
		left = rest.size;
	}
	run->journal.size -= left;
	if (!sound)
		run->state = RUN_DAMAGED;
}

bool run_may_be_of(const struct run *run, const char *tag, const char *folder)
{
	if (run->version)
		return tag ? !strcmp(run->tag, tag) : !strcmp(run->folder, folder);
	unsigned of_folder, of_tag;
	return !run->label || sscanf(run->label, JOURNAL_LABEL, &of_folder, &of_tag) != 2 ||
	       (tag ? of_tag == checksum_text(tag) : of_folder == checksum_text(folder));
}
