#include "runtime/windows/journal.h"

#include <string.h>

#include "base/console.h"
#include "base/text.h"
#include "targets/windows/path.h"
#include "runtime/windows/aces.h"

static const char suffix[] = ".journal";

bool state_find(const struct loader *loader, struct state *state)
{
	return loader_did(loader, os_state_folder(loader->arena, &state->folder),
			  "make landstrip's folder in the local application data");
}

bool state_lock(const struct loader *loader, struct state *state)
{
	const char *path = winpath_join(loader->arena, state->folder, "lock");
	return state->lock || loader_did(loader, os_lock_file(path, &state->lock), "lock %s", path);
}

void state_unlock(struct state *state)
{
	if (state->lock)
		os_release_file(state->lock, false);
	state->lock = NULL;
}

static os_error hold(const struct loader *loader, const struct state *state, const char *name,
		     struct journal *journal, struct bytes *content)
{
	const char *path = arena_printf(loader->arena, "%s/%s%s", state->folder, name, suffix);
	*journal = (struct journal){ 0 };
	os_error error = os_hold_file(loader->arena, path, &journal->file, content);
	if (error == OS_OK)
		journal->pairs = pairs_parse(loader->arena, *content);
	return error;
}

os_error journal_open(const struct loader *loader, const struct state *state, const char *name,
		      struct journal *journal)
{
	struct bytes content;
	os_error error = hold(loader, state, name, journal, &content);
	if (error != OS_OK || content.size == 0)
		return error;
	os_release_file(journal->file, false);
	journal->file = NULL;
	return OS_BUSY;
}

bool journal_note(const struct loader *loader, struct journal *journal, const char *key,
		  const char *value)
{
	struct text pair = { .arena = loader->arena };
	pair_add(&pair, key, value);
	if (!loader_did(loader, os_append_file(journal->file, pairs_bytes(&pair)),
			"write the journal"))
		return false;
	*arena_push(loader->arena, journal->pairs.items, journal->pairs.count) =
		(struct pair){ key, value };
	return true;
}

/* A program can make files that are closed to us. Trying again would hold its account for ever. */
static bool remove_temp(const struct loader *loader, const char *path)
{
	os_error error = os_remove_tree(path);
	if (error != OS_DENIED)
		return loader_did(loader, error, "remove %s", path);
	console_warn(
		arena_printf(loader->arena, "%s stays: only an administrator can remove it", path));
	return true;
}

static bool undo_pair(const struct loader *loader, const struct run_identity *identity,
		      const struct strings *trees, const struct pair *pair)
{
	const char *key = pair->key;
	const char *run = identity->name;
	if (strcmp(key, JOURNAL_TREE) == 0)
		return aces_remove(loader, identity, pair->value, trees);
	if (strcmp(key, JOURNAL_OBJECT) == 0)
		return aces_remove(loader, identity, pair->value, NULL);
	if (strcmp(key, JOURNAL_LOOPBACK) == 0)
		return loader_did(loader,
				  os_exempt_loopback(sid_of_package(loader->arena, run), false),
				  "end the loopback exemption of %s", run);
	if (strcmp(key, JOURNAL_PROFILE) == 0)
		return loader_did(loader, os_remove_container(run), "delete the profile %s", run);
	/* Whatever a damaged journal says, no folder but the run's own is removed. */
	if (strcmp(key, JOURNAL_TEMP) == 0 && strcmp(path_leaf(pair->value), run) == 0)
		return remove_temp(loader, pair->value);
	return true;
}

static bool undo_pairs(const struct loader *loader, struct pairs pairs)
{
	struct arena *arena = loader->arena;
	const char *run = pairs_find(pairs, JOURNAL_RUN);
	if (!run || !text_starts_with(run, RUN_PREFIX))
		return loader_did(loader, pairs.count ? OS_BAD_DATA : OS_OK, "read the journal");

	enum target_id target = pairs_find(pairs, JOURNAL_PROFILE)
					? TARGET_WINDOWS
					: TARGET_WINDOWS_WRITE_RESTRICTED;
	const char *account = pairs_find(pairs, JOURNAL_ACCOUNT);
	struct run_identity identity = { .name = run,
					 .trustees = identity_trustees(arena, target, run, account),
					 .controller = pairs_find(pairs, JOURNAL_CONTROLLER) };
	struct strings trees = pairs_all(arena, pairs, JOURNAL_TREE);
	strings_add_all(arena, &trees, pairs_all(arena, pairs, JOURNAL_SKIPPED));
	winpaths_sort(&trees);
	/* One stubborn file is no reason to leave the rest. */
	bool undone = true;
	for (size_t i = pairs.count; i-- > 0;)
		undone &= undo_pair(loader, &identity, &trees, &pairs.items[i]);
	return undone;
}

bool journal_undo(const struct loader *loader, struct journal *journal)
{
	bool undone = undo_pairs(loader, journal->pairs);
	os_release_file(journal->file, undone);
	journal->file = NULL;
	return undone;
}

static bool recover(const struct loader *loader, const struct state *state, const char *name)
{
	struct failure failure;
	const struct loader aside = { loader->arena, loader->mechanism, &failure };
	struct journal journal;
	struct bytes content;
	os_error error = hold(loader, state, name, &journal, &content);
	if (error == OS_BUSY)
		return false;
	if (loader_did(&aside, error, "open its journal") && journal_undo(&aside, &journal))
		return true;
	console_warn(arena_printf(loader->arena, "an earlier run is not yet undone (%s/%s%s): %s",
				  state->folder, name, suffix, failure.message));
	return false;
}

bool journals_recover(const struct loader *loader, const struct state *state,
		      struct strings *remaining)
{
	struct listing files = { 0 };
	*remaining = (struct strings){ 0 };
	if (!list_path(loader->arena, state->folder, &files))
		return fail_setup(loader->failure, loader->mechanism, "cannot list %s",
				  state->folder);
	for (size_t i = 0; i < files.count; i++) {
		const char *file = files.items[i].name;
		const char *dot = strrchr(file, '.');
		if (!dot || strcmp(dot, suffix) != 0)
			continue;
		const char *name = arena_strndup(loader->arena, file, (size_t)(dot - file));
		if (!recover(loader, state, name))
			strings_add(loader->arena, remaining, name);
	}
	return true;
}
