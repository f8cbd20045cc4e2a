#include "compiler/analysis/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/spelling.h"

/* mkstemp fills in 6 characters, Python 8 and mktemp 10. */
enum { SHORTEST_RANDOM = 6, SHORTEST_NUMBER = 3, LONGEST_PREFIX = 3 };

static bool looks_random(const char *word, size_t length, bool fleeting)
{
	size_t digits = 0, inner_capitals = 0, small = 0;
	for (size_t i = 0; i < length; i++) {
		digits += isdigit((unsigned char)word[i]) != 0;
		small += islower((unsigned char)word[i]) != 0;
		inner_capitals += i && isupper((unsigned char)word[i]);
	}
	if (digits == length)
		return length >= SHORTEST_NUMBER || (fleeting && length);
	if (length < SHORTEST_RANDOM)
		return false;
	if (length == strlen("tmp12345678") && text_starts_with(word, "tmp"))
		return true;
	if (fleeting)
		return digits || inner_capitals || length == 6 || length == 8 || length == 10;
	return digits > 1 || (inner_capitals && (small || digits));
}

/* "sedAb3dEf" and "tmpk2j4h5g6" start with a few fixed letters. */
static size_t fixed_letters(const char *word, size_t length)
{
	if (text_starts_with(word, "tmp"))
		return strlen("tmp");
	if (length < SHORTEST_RANDOM || strspn(word, "0123456789abcdef") >= length)
		return 0;
	size_t prefix = length - SHORTEST_RANDOM;
	bool plausible =
		prefix <= LONGEST_PREFIX && strspn(word, "abcdefghijklmnopqrstuvwxyz") >= prefix;
	return plausible ? prefix : 0;
}

size_t name_stable_length(const char *name, bool fleeting)
{
	const char *first = name + strspn(name, ".");
	for (const char *word = first; *word; word += strspn(word, ".-")) {
		size_t length = strcspn(word, ".-");
		/* The first of several words is mostly the program's name, as in ".config.lock". */
		bool leads = word == first && word[length];
		if (looks_random(word, length, fleeting && !leads))
			return (size_t)(word - name) +
			       (word == first ? fixed_letters(word, length) : 0);
		word += length;
	}
	return strlen(name);
}

/* Folders that many programs keep things in, or that hold secrets or programs. */
static const char *const shared_in_system[] = {
	"/dev/shm",   "/etc",       "/home",     "/media",         "/mnt",
	"/opt",       "/proc",      "/run/lock", "/run/user",      "/srv",
	"/sys",       "/tmp",       "/usr/lib",  "/usr/local/lib", "/usr/local/share",
	"/usr/share", "/var/cache", "/var/lib",  "/var/log",       "/var/tmp",
};
static const char *const shared_in_home[] = {
	".aws",         ".cache", ".config", ".gnupg",    ".local/bin", ".local/share",
	".local/state", ".ssh",   "Desktop", "Documents", "Downloads",
};

static void share_with_parents(struct keyset *shared, const char *path)
{
	while (path && keyset_add_text(shared, path))
		path = path_folder(shared->arena, path);
}

static void share_program_folders(struct keyset *shared, const struct place *place)
{
	bool is_project = !keyset_has_text(shared, place->cwd);
	struct strings all = text_split(shared->arena, getenv("PATH") ? getenv("PATH") : "", ":");
	for (size_t i = 0; i < all.count; i++) {
		const char *folder = *all.items[i] == '/'
					     ? place_resolve(shared->arena, place, all.items[i])
					     : NULL;
		if (folder && !(is_project && path_is_in(folder, place->cwd)))
			share_with_parents(shared, folder);
	}
}

struct keyset shared_folders(struct arena *arena, const struct place *place)
{
	struct keyset shared = { .arena = arena };
	for (size_t i = 0; i < COUNT_OF(shared_in_system); i++)
		share_with_parents(&shared, shared_in_system[i]);
	for (size_t i = 0; place->home && i < COUNT_OF(shared_in_home); i++)
		share_with_parents(&shared, path_join(arena, place->home, shared_in_home[i]));
	share_with_parents(&shared, path_folder(arena, place->cwd));
	share_program_folders(&shared, place);
	return shared;
}

bool address_parse(struct arena *arena, const char *what, struct endpoint *target)
{
	size_t length = strlen(what);
	if (length > 2 && !strcmp(what + length - 2, ":0") && what[length - 3] != ':')
		what = arena_strndup(arena, what, length - 2);
	return endpoint_parse(what, target);
}

bool address_of(const struct endpoint *target, struct inet_address *address)
{
	*address = (struct inet_address){ .bytes = { 127, 0, 0, 1 }, .port = target->port };
	return !strcmp(target->host, "localhost") || address_of_endpoint(target, address);
}
