#include "policy/git/remotes.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/keyset.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/spelling.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-/"

/* Includes and insteadOf do not count, since the notes do not cover them. */
static struct git_settings addresses_in(struct arena *arena, struct bytes text)
{
	struct git_settings all = { 0 }, found = { 0 };
	git_settings_parse(arena, text, &all);
	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].value &&
		    words_match("remote.*.url remote.*.pushurl", all.items[i].key, git_key_is))
			*arena_push(arena, found.items, found.count) = all.items[i];
	return found;
}

/* The inode follows a move of the repository, and the guard judges a copy anew. */
static const char *note_of(struct arena *arena, const char *notes, uint64_t inode,
			   const char *address)
{
	return state_note(arena, notes, "remote",
			  arena_printf(arena, "%llx %s", (unsigned long long)inode, address));
}

/* Outside a .git, what passes for a repository may be plain files, with any config among them. */
static bool may_be_plain_files(struct arena *arena, const char *git_dir)
{
	return git_dir && !strstr(path_join(arena, git_dir, "x"), "/.git/");
}

struct strings git_remote_notes(struct arena *arena, const struct policy *policy, uint64_t inode,
				const struct git_change *change)
{
	const struct git_guard *guard = policy->git;
	struct strings notes = { 0 };
	if (change->role.part == GIT_POINTER && change->after.size && guard->notes) {
		const char *target =
			git_pointer_target(arena, &policy->place, path_folder(arena, change->path),
					   (const char *)change->after.data);
		/* By the text that the guard installs, which no later link or move changes. */
		if (may_be_plain_files(arena, target))
			strings_add(arena, &notes,
				    note_of(arena, guard->notes, 0,
					    arena_printf(arena, "gitdir: %s\n", target)));
	}
	if (change->role.part != GIT_CONFIG)
		return notes;
	struct git_settings before = addresses_in(arena, change->before),
			    after = addresses_in(arena, change->after);
	struct keyset seen = { .arena = arena };
	for (size_t i = 0; i < before.count; i++)
		keyset_add_text(&seen, before.items[i].value);
	for (size_t i = 0; i < after.count; i++) {
		const char *address = after.items[i].value, *note;
		if (strchr(address, ':') && keyset_add_text(&seen, address) &&
		    (note = note_of(arena, guard->notes, inode, address)))
			strings_add(arena, &notes, note);
	}
	return notes;
}

const char *git_remote_path(struct arena *arena, const char *address, const char *host)
{
	const char *scheme = strstr(address, "://"), *start = scheme ? scheme + 3 : address;
	const char *end = start + strcspn(start, scheme ? "/" : ":");
	for (const char *at = start; at < end; at++)
		start = *at == '@' ? at + 1 : start;
	if (!*end || strcspn(start, ":/") != strlen(host) ||
	    strncasecmp(start, host, strlen(host)) != 0)
		return NULL;
	char *path = arena_strdup(arena, end + 1 + (end[1] == '/')), *last = path + strlen(path);
	last -= last > path && last[-1] == '/';
	*last = '\0';
	if (last - path > 4 && !strcmp(last - 4, ".git"))
		last[-4] = '\0';
	return strchr(path, '/') && !path[strspn(path, NAME_CHARACTERS)] ? path : NULL;
}

struct strings git_own_remotes(struct arena *arena, const struct place *place, const char *host,
			       struct strings *warnings)
{
	const char *top = project_top(arena, place), *notes = folder_of_notes(arena, place);
	const char *folder = git_folder_of(arena, place, top);
	struct strings paths = { 0 };
	struct stat status;
	struct bytes text;
	if (!folder || stat(folder = git_common_folder(arena, place, folder), &status) < 0)
		return paths;
	git_read_file(arena, path_join(arena, top, ".git"), &text);
	const char *pointed = note_of(arena, notes, 0, (const char *)text.data);
	git_read_file(arena, path_join(arena, folder, "config"), &text);
	struct git_settings all = addresses_in(arena, text);
	for (size_t i = 0; i < all.count; i++) {
		const char *path = git_remote_path(arena, all.items[i].value, host);
		const char *note = note_of(arena, notes, status.st_ino, all.items[i].value);
		if (pointed && place->look(arena, pointed).type != ENTRY_MISSING)
			note = pointed;
		if (path && !note)
			strings_add(arena, warnings,
				    "no remote gets your login, since without a writable home "
				    "landstrip cannot tell who added it");
		else if (path && place->look(arena, note).type != ENTRY_MISSING)
			strings_add(
				arena, warnings,
				arena_printf(arena,
					     "a sandboxed command added the remote %s/%s, so it "
					     "does not get your login; to trust it, remove %s",
					     host, path, note));
		else if (path)
			strings_add(arena, &paths, path);
	}
	return paths;
}
