#include "policy/walk.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/keyset.h"
#include "policy/indirect.h"

/* So many folders are always listed, which costs little, and holds where times are unreliable. */
enum { NEAREST_FOLDERS = 256 };
/* A folder that changed just now could change again and keep its time. */
enum { SETTLING_SECONDS = 3 };
/* A memo is strings: a folder's stamp, and then its entries, each of which starts with one of these. */
enum { MARK_FOLDER = '/', MARK_WANTED = '+' };

struct walker {
	struct project_walk *walk;
	struct strings pending;
	struct keyset stamps; /* of the old memo, each with the address of its entries */
	const char *next;     /* in the old memo, the stamp after the one that was recalled last */
	bool is_last;         /* this folder holds packages, so its folders are left out */
	bool noting;          /* the entries of this folder go in the new memo */
};

#ifdef DT_DIR
#define LISTED_AS(entry, type) ((entry)->d_type == (type))
#define IS_UNLISTED(entry) LISTED_AS(entry, DT_UNKNOWN)
#else
#define LISTED_AS(entry, type) false
#define IS_UNLISTED(entry) true
#endif

static void take(struct walker *walker, const char *folder, char mark, const char *name)
{
	struct project_walk *walk = walker->walk;
	strings_add(walk->arena, mark == MARK_FOLDER ? &walker->pending : &walk->found,
		    path_join(walk->arena, folder, name));
	if (walker->noting) {
		text_add_bytes(&walk->new_memo, &mark, 1);
		text_add_bytes(&walk->new_memo, name, strlen(name) + 1);
	}
}

static void meet(struct walker *walker, const char *folder, const char *name, enum entry_type type)
{
	const struct project_walk *walk = walker->walk;
	if (walk->wants ? walk->wants(name) : type == ENTRY_LINK)
		take(walker, folder, MARK_WANTED, name);
	if (type == ENTRY_FOLDER && !walker->is_last &&
	    walker->pending.count != walk->most_folders &&
	    !words_match(". .. .git __pycache__", name, text_equals) &&
	    (walk->wants || !starts_with_dependencies(name)))
		take(walker, folder, MARK_FOLDER, name);
}

static int list_by_place(struct walker *walker, const char *folder)
{
	struct listing listing = { 0 };
	bool listed = walker->walk->place->list(walker->walk->arena, folder, &listing);
	for (size_t i = 0; listed && i < listing.count; i++)
		meet(walker, folder, listing.items[i].name, listing.items[i].type);
	return listed ? 0 : EIO;
}

static int list(struct walker *walker, const char *folder)
{
	struct arena *arena = walker->walk->arena;
	const struct place *place = walker->walk->place;
	DIR *listing = opendir(folder);
	for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));)
		meet(walker, folder, entry->d_name,
		     IS_UNLISTED(entry)
			     ? place->look(arena, path_join(arena, folder, entry->d_name)).type
		     : LISTED_AS(entry, DT_DIR) ? ENTRY_FOLDER
		     : LISTED_AS(entry, DT_LNK) ? ENTRY_LINK
						: ENTRY_OTHER);
	int error = errno;
	if (listing)
		closedir(listing);
	return error;
}

static bool is_entry(const char *string)
{
	return *string == MARK_FOLDER || *string == MARK_WANTED;
}

static const char *after(const char *string)
{
	return string + strlen(string) + 1;
}

static const char **indexed(struct walker *walker, const char *stamp)
{
	return (const char **)keyset_value(&walker->stamps, stamp, strlen(stamp), sizeof(char *));
}

/* Folders come in the order of the last walk, so only a change in the tree calls for an index. */
static const char *entries_of(struct walker *walker, const char *stamp)
{
	if (!walker->next)
		return NULL;
	if (!strcmp(walker->next, stamp))
		return after(walker->next);
	const char *memo = (const char *)walker->walk->memo.data;
	if (!walker->stamps.count)
		for (const char *at = memo; at < memo + walker->walk->memo.size; at = after(at))
			if (!is_entry(at))
				*indexed(walker, at) = after(at);
	return *indexed(walker, stamp);
}

/* Any change to a folder's names or mode moves its ctime, which no command can set. */
static bool recall(struct walker *walker, const char *folder)
{
	struct project_walk *walk = walker->walk;
	struct stat status;
	if (stat(folder, &status) < 0 || status.st_ctime > time(NULL) - SETTLING_SECONDS)
		return false;
	const char *stamp = arena_printf(
		walk->arena, "%llx %llx %llx", (unsigned long long)status.st_dev,
		(unsigned long long)status.st_ino, (unsigned long long)status.st_ctime);
	const char *entry = entries_of(walker, stamp);
	walker->noting = true;
	text_add_bytes(&walk->new_memo, stamp, strlen(stamp) + 1);
	if (!entry)
		return false;
	for (; is_entry(entry); entry = after(entry))
		take(walker, folder, *entry, entry + 1);
	walker->next = entry;
	return true;
}

void walk_project(struct project_walk *walk, const char *top)
{
	struct walker walker = { walk, .stamps.arena = walk->arena };
	const char *memo = (const char *)walk->memo.data;
	walker.next = walk->memo.size && !memo[walk->memo.size - 1] ? memo : NULL;
	strings_add(walk->arena, &walker.pending, top);
	for (size_t i = 0; i < walker.pending.count; i++) {
		const char *folder = walker.pending.items[i];
		size_t noted = walk->new_memo.length;
		walker.noting = false;
		walker.is_last = i && starts_with_dependencies(path_leaf(folder));
		bool may_recall = walk->new_memo.arena && i >= NEAREST_FOLDERS && !walker.is_last;
		int error = walk->place->list                       ? list_by_place(&walker, folder)
			    : may_recall && recall(&walker, folder) ? 0
								    : list(&walker, folder);
		if (error)
			walk->new_memo.length = noted;
		if (error && error != ENOENT && error != ENOTDIR && error != ENAMETOOLONG)
			strings_add(walk->arena, &walk->closed, folder);
	}
}
