/* Reads a journal's bytes. Nothing in them is trusted to be well formed. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/linux/checksum.h"
#include "project/journal/store.h"

bool entry_next(struct bytes *rest, struct parsed_entry *parsed)
{
	size_t head = sizeof(parsed->entry);
	if (rest->size < head)
		return false;
	memcpy(&parsed->entry, rest->data, head);
	if (parsed->entry.size > rest->size - head)
		return false;
	parsed->data = (const char *)rest->data + head;
	rest->data += head + parsed->entry.size;
	rest->size -= head + parsed->entry.size;
	return true;
}

const char *entry_text(const struct parsed_entry *parsed)
{
	return parsed->entry.size && !parsed->data[parsed->entry.size - 1] ? parsed->data : NULL;
}

static struct strings entry_texts(struct arena *arena, const struct parsed_entry *parsed)
{
	struct strings texts = { 0 };
	const char *text = entry_text(parsed);
	for (; text && text < parsed->data + parsed->entry.size; text += strlen(text) + 1)
		strings_add(arena, &texts, text);
	return texts;
}

static bool is_sound(const struct parsed_entry *parsed, unsigned version)
{
	const struct journal_entry *entry = &parsed->entry;
	return version == 1 ? !entry->checksum && entry->kind && entry->kind <= JOURNAL_UNDONE
			    : entry->checksum == checksum_entry(*entry, parsed->data) &&
				      entry->kind && entry->kind < JOURNAL_KINDS;
}

static bool parse_heading(struct arena *arena, struct run *run, const struct parsed_entry *parsed)
{
	enum { FOLDER, TAG, UNDOES, WORDS };
	struct strings texts = entry_texts(arena, parsed);
	if (parsed->entry.kind != JOURNAL_BEGIN || !parsed->entry.value ||
	    parsed->entry.value > JOURNAL_VERSION || texts.count < WORDS ||
	    !is_sound(parsed, parsed->entry.value))
		return false;
	run->version = parsed->entry.value;
	run->started = run->unsure = parsed->entry.time;
	run->traits = parsed->entry.object;
	run->launched = parsed->entry.state.born;
	run->folder = texts.items[FOLDER];
	run->tag = texts.items[TAG];
	run->words = (struct strings){ texts.items + WORDS, texts.count - WORDS };
	run->undoes = text_split(arena, texts.items[UNDOES], " ");
	return true;
}

static void take_entry(struct arena *arena, struct run *run, const struct parsed_entry *parsed)
{
	int status = (int)parsed->entry.value;
	if (parsed->entry.kind == JOURNAL_STATUS)
		run->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	run->whole |= parsed->entry.kind == JOURNAL_UNDONE;
	if (parsed->entry.kind == JOURNAL_END && run->state == RUN_RUNNING) {
		run->state = parsed->entry.value ? RUN_KILLED : RUN_ENDED;
		run->ended = parsed->entry.time;
		run->unsure = parsed->entry.object ? run->unsure : INT64_MAX;
	}
	if (run->state == RUN_RUNNING && parsed->entry.kind != JOURNAL_DENIAL)
		run->unsure = parsed->entry.time;
	if (parsed->entry.kind == JOURNAL_TITLE)
		run->words = entry_texts(arena, parsed);
	if (parsed->entry.kind == JOURNAL_LAST_PATH)
		run->last_path = entry_text(parsed);
	if (parsed->entry.kind == JOURNAL_UNDONE_PATH)
		strings_add_all(arena, &run->undone_paths, entry_texts(arena, parsed));
	if (parsed->entry.kind != JOURNAL_DENIAL)
		return;
	struct strings texts = entry_texts(arena, parsed);
	for (size_t i = 0; texts.count == 2 && i < 2; i++)
		strings_add(arena, &run->denials, texts.items[i]);
}

void run_parse(struct arena *arena, struct run *run)
{
	struct bytes rest = run->journal;
	struct parsed_entry parsed;
	run->folder = run->tag = "";
	run->status = -1;
	run->ended = INT64_MAX;
	bool sound = entry_next(&rest, &parsed) && parse_heading(arena, run, &parsed);
	size_t left = sound ? rest.size : run->journal.size;
	while (sound && entry_next(&rest, &parsed) && (sound = is_sound(&parsed, run->version))) {
		take_entry(arena, run, &parsed);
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
