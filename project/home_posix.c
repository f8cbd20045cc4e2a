/*
 * This runs unconfined, in a folder that earlier commands have filled and may still be changing. So
 * each path is opened one name at a time with no symlink followed, and no file there is written: a
 * new one is made beside the home, and enters it by one rename.
 */
#include "project/home.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "base/keyset.h"
#include "base/posix/descriptors.h"
#include "base/sha256.h"
#include "base/text.h"
#include "policy/decide.h"
#include "project/settings_tree.h"
#include "runtime/system.h"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
/* The bytes of the note that a launch locks: one while it furnishes, and one until it ends. */
enum { FURNISHING, RUNNING };
enum { LARGEST_FILE = 4 << 20, MARK_BYTES = 8, MARK_LENGTH = 2 * MARK_BYTES };

/* An entry of the inventory is a mark, a name and a NUL. A file's mark is a digest of its text. */
static const char link_mark[MARK_LENGTH + 1] = "link------------";

struct furnisher {
	struct arena *arena;
	const struct policy *policy;
	struct home_items items;
	int home;
	struct keyset before, after; /* the inventory */
};

static bool was_made(const struct furnisher *self, const char *mark, const char *name)
{
	return keyset_has_text(&self->before, arena_printf(self->arena, "%s%s", mark, name));
}

static void note_made(struct furnisher *self, const char *mark, const char *name)
{
	keyset_add_text(&self->after, arena_printf(self->arena, "%s%s", mark, name));
}

static int open_parent(const struct furnisher *self, const char *name, bool make)
{
	int folder = fcntl(self->home, F_DUPFD_CLOEXEC, 0);
	for (const char *slash; folder >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
		const char *step = arena_strndup(self->arena, name, (size_t)(slash - name));
		int next = name_is_dots(step) ? -1 : openat(folder, step, FOLDER_FLAGS);
		if (next < 0 && make && !name_is_dots(step) && !mkdirat(folder, step, 0700))
			next = openat(folder, step, FOLDER_FLAGS);
		close(folder);
		folder = next;
	}
	return folder;
}

/* Its data is NULL unless it is a regular file. */
static struct bytes content_at(struct arena *arena, int parent, const char *leaf)
{
	struct stat status;
	AUTO_CLOSE int fd = openat(parent, leaf, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > LARGEST_FILE)
		return (struct bytes){ 0 };
	unsigned char *text = arena_alloc(arena, (size_t)status.st_size + 1, 1);
	ssize_t got = read(fd, text, (size_t)status.st_size);
	return got < 0 ? (struct bytes){ 0 } : (struct bytes){ text, (size_t)got };
}

const char *system_home_text(struct arena *arena, const char *home, const char *name)
{
	AUTO_CLOSE int top = open(home, FOLDER_FLAGS);
	AUTO_CLOSE int parent = open_parent(&(struct furnisher){ arena, .home = top }, name, false);
	return (const char *)content_at(arena, parent, path_leaf(name)).data;
}

/* The mark of what is there now. Anything that no launch could have made has the empty one. */
static const char *mark_at(struct arena *arena, int parent, const char *leaf)
{
	struct bytes content = content_at(arena, parent, leaf);
	return content.data ? sha256_hex(arena, content.data, content.size, MARK_BYTES)
	       : *link_text(arena, parent, leaf) ? link_mark
						 : "";
}

static bool exists(int parent, const char *leaf)
{
	struct stat status;
	return !fstatat(parent, leaf, &status, AT_SYMLINK_NOFOLLOW);
}

/* What a command saved under the name is its user's work. */
static bool make_way(const struct furnisher *self, int parent, const char *name, const char *mark)
{
	const char *leaf = path_leaf(name), *present = mark_at(self->arena, parent, leaf), *aside;
	if (!exists(parent, leaf) || !strcmp(present, mark) || was_made(self, present, name))
		return true;
	for (unsigned i = 1;
	     exists(parent, aside = arena_printf(self->arena, "%s.saved-%u", leaf, i));)
		i++;
	console_warn(arena_printf(self->arena,
				  "~/%s in the private home now follows your own; what a command "
				  "had saved there is beside it as %s",
				  name, aside));
	return !renameat(parent, leaf, parent, aside);
}

static bool put_text(const struct furnisher *self, struct bytes text, int parent, const char *leaf)
{
	const char *draft =
		arena_printf(self->arena, "%s" HOME_DRAFT, self->policy->place.private_home);
	AUTO_CLOSE int fd =
		open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd >= 0 && !host_write(fd, text.data, text.size) &&
	       !renameat(AT_FDCWD, draft, parent, leaf);
}

/* It takes no lock, so its draft has a name of its own. */
void system_home_put(struct arena *arena, const char *home, const char *name, const char *text)
{
	const char *draft = arena_printf(arena, "%s" HOME_DRAFT "%ld", home, (long)getpid());
	struct failure ignored;
	AUTO_CLOSE int top = open(home, FOLDER_FLAGS);
	AUTO_CLOSE int parent = open_parent(&(struct furnisher){ arena, .home = top }, name, false);
	if (file_replace(arena, draft, bytes_of(text), &ignored) &&
	    renameat(AT_FDCWD, draft, parent, path_leaf(name)) < 0)
		unlink(draft);
}

static cJSON *tree_at(struct arena *arena, const char *format, int parent, const char *leaf)
{
	const char *text = (const char *)content_at(arena, parent, leaf).data;
	return text ? tree_read(arena, format, text) : NULL;
}

/* An agent saves its state among its settings, so only what the user has changed is changed. */
static bool renew(const struct furnisher *self, const struct home_item *item, int parent,
		  const char *mark)
{
	struct arena *arena = self->arena;
	const char *leaf = path_leaf(item->name), *text = item->text;
	const char *seed = arena_printf(arena, "%s" HOME_SEED, leaf);
	cJSON *present = item->tree ? tree_at(arena, item->tree, parent, leaf) : NULL;
	if (present) {
		cJSON *before = tree_at(arena, item->tree, parent, seed);
		cJSON *after = tree_read(arena, item->tree, text);
		tree_follow(present, before, after, false);
		text = tree_write(arena, item->tree, present);
		cJSON_Delete(before), cJSON_Delete(after), cJSON_Delete(present);
	}
	return (text != item->text || make_way(self, parent, item->name, mark)) &&
	       put_text(self, bytes_of(text), parent, leaf) &&
	       (!item->tree || put_text(self, bytes_of(item->text), parent, seed));
}

/* While the user's own file stays the same, so do the changes that commands make to this one. */
static void furnish_file(struct furnisher *self, const struct home_item *item)
{
	const char *leaf = path_leaf(item->name);
	const char *mark = sha256_hex(self->arena, item->text, strlen(item->text), MARK_BYTES);
	AUTO_CLOSE int parent = open_parent(self, item->name, true);
	if (parent >= 0 && ((was_made(self, mark, item->name) && exists(parent, leaf)) ||
			    renew(self, item, parent, mark)))
		note_made(self, mark, item->name);
	else
		console_warn(arena_printf(self->arena, "the private home is without ~/%s: %s",
					  item->name, strerror(errno)));
}

static bool holds_settings(const struct furnisher *self, const char *name, word_test *test)
{
	for (size_t i = 0; i < self->items.count; i++)
		if (self->items.items[i].text && test(self->items.items[i].name, name))
			return true;
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static void furnish_link(struct furnisher *self, int parent, struct home_item item)
{
	struct arena *arena = self->arena;
	const char *leaf = *item.name ? path_leaf(item.name) : ".";
	const char *text = link_text(arena, parent, leaf), *present = *text ? text : NULL;
	struct stat status;
	if (item.spread && !present)
		mkdirat(parent, leaf, 0700);
	/* In a folder of links, an agent would save its renewed login over one, and not outside. */
	if (!present && !fstatat(parent, leaf, &status, AT_SYMLINK_NOFOLLOW) &&
	    (S_ISDIR(status.st_mode) ? item.shared && !holds_settings(self, item.name, path_within)
				     : item.named))
		make_way(self, parent, item.name, link_mark);
	if (present ? !strcmp(present, item.target) : !symlinkat(item.target, parent, leaf)) {
		note_made(self, link_mark, item.name);
		return;
	}
	if (item.writes)
		console_warn(
			arena_printf(arena,
				     "the private home has its own ~/%s, so what is made there "
				     "does not reach %s; use that path, or give --real-home",
				     item.name, item.target));
	AUTO_CLOSE int folder = openat(parent, leaf, FOLDER_FLAGS);
	struct strings names =
		folder < 0 ? (struct strings){ 0 } : system_folder_names(arena, item.target);
	for (size_t i = 0; i < names.count; i++) {
		struct home_item entry = {
			.name = *item.name ? path_join(arena, item.name, names.items[i])
					   : names.items[i],
			.target = path_join(arena, item.target, names.items[i])
		};
		/* The home's own cache stays its own, and so does the folder of the homes. */
		if ((*item.name || !words_match(".cache .landstrip", entry.name, text_equals)) &&
		    policy_decide(self->policy, OP_READ, entry.target).allowed)
			furnish_link(self, folder, entry);
	}
}

static void furnish(struct furnisher *self, const struct home_item *item)
{
	if (item->text) {
		furnish_file(self, item);
	} else if (!holds_settings(self, item->name, text_equals) &&
		   (item == self->items.items || strcmp(item[-1].name, item->name) != 0)) {
		/* This fails beneath another link, through which the path appears already. */
		AUTO_CLOSE int parent = open_parent(self, item->name, true);
		if (parent >= 0)
			furnish_link(self, parent, *item);
	}
}

static bool is_wanted(const struct furnisher *self, const char *name, bool link)
{
	bool wanted = false;
	const struct home_item *end = self->items.items + self->items.count;
	for (const struct home_item *item = self->items.items; item < end; item++) {
		bool same = !strcmp(item->name, name);
		if (!link || item->text) {
			if (same && item->text)
				return !link;
		} else if (same) {
			wanted |= !item->spread || !strcmp(item[-1].name, name);
		} else if (!*item->name || path_within(name, item->name)) {
			/* One link should stand for the whole folder, so it has to be emptied. */
			if (!item->spread && *item->name)
				return false;
			wanted |= !access(path_join(self->arena, self->policy->place.home, name),
					  F_OK);
		}
	}
	return wanted;
}

/* Takes out what an earlier launch put there, unless a command has changed it. */
static void withdraw(struct furnisher *self, const char *entry)
{
	for (char *name = arena_strdup(self->arena, entry + MARK_LENGTH), *slash;; *slash = '\0') {
		AUTO_CLOSE int parent = open_parent(self, name, false);
		bool first = !strcmp(name, entry + MARK_LENGTH);
		if (parent < 0 ||
		    (first && strncmp(mark_at(self->arena, parent, path_leaf(name)), entry,
				      MARK_LENGTH) != 0) ||
		    unlinkat(parent, path_leaf(name), first ? 0 : AT_REMOVEDIR) < 0 ||
		    !(slash = strrchr(name, '/')))
			return;
	}
}

/* A run in progress may have been allowed more than this one, and keeps its links. */
static void withdraw_unwanted(struct furnisher *self, bool alone)
{
	for (size_t i = 0; i < self->before.count; i++) {
		const char *entry = keyset_text(&self->before, i);
		bool link = text_starts_with(entry, link_mark);
		if (is_wanted(self, entry + MARK_LENGTH, link))
			continue;
		if (alone || !link)
			withdraw(self, entry);
		else
			keyset_add_text(&self->after, entry);
	}
}

static struct flock byte_lock(short type, int byte)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
}

static void lock(int note, short type, int byte)
{
	struct flock range = byte_lock(type, byte);
	while (fcntl(note, F_SETLKW, &range) < 0 && errno == EINTR)
		continue;
}

static bool others_run(int note)
{
	struct flock range = byte_lock(F_WRLCK, RUNNING);
	return !fcntl(note, F_GETLK, &range) && range.l_type != F_UNLCK;
}

bool system_home_is_in_use(struct arena *arena, const char *home)
{
	AUTO_CLOSE int note = open(arena_printf(arena, "%s" HOME_NOTE, home), O_RDONLY | O_CLOEXEC);
	return others_run(note);
}

static void update(struct furnisher *self, bool alone)
{
	struct arena *arena = self->arena;
	const char *path =
		arena_printf(arena, "%s" HOME_INVENTORY, self->policy->place.private_home);
	struct bytes old = { 0 };
	if (host_read_file(arena, path, LARGEST_FILE, &old))
		old.size = 0;
	for (size_t at = 0, length; at < old.size; at += length + 1)
		if ((length = strlen((const char *)old.data + at)) > MARK_LENGTH)
			keyset_add(&self->before, (const char *)old.data + at, length);
	withdraw_unwanted(self, alone);
	mkdirat(self->home, path_leaf(self->policy->place.cache), 0700);
	for (size_t i = 0; i < self->items.count; i++)
		furnish(self, &self->items.items[i]);
	struct text now = { .arena = arena };
	for (size_t i = 0; i < self->after.count; i++)
		text_add_bytes(&now, keyset_text(&self->after, i),
			       strlen(keyset_text(&self->after, i)) + 1);
	if (now.length != old.size || (old.size && memcmp(now.data, old.data, old.size) != 0))
		put_text(self, (struct bytes){ (const unsigned char *)now.data, now.length },
			 AT_FDCWD, path);
}

void system_furnish_home(struct arena *arena, const struct policy *policy, const char *owner,
			 struct home_items items)
{
	const char *path = policy->place.private_home;
	AUTO_CLOSE int home = open(path, FOLDER_FLAGS);
	/* It stays open, since the lock on it tells later launches of this run. */
	int note = open(arena_printf(arena, "%s" HOME_NOTE, path),
			O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (home < 0 || note < 0) {
		console_warn(arena_printf(arena, "cannot set up the private home %s: %s", path,
					  strerror(errno)));
		return;
	}
	lock(note, F_WRLCK, FURNISHING);
	if (!lseek(note, 0, SEEK_END))
		host_write(note, owner, strlen(owner));
	struct furnisher self = {
		arena, policy, items, home, { .arena = arena }, { .arena = arena }
	};
	update(&self, !others_run(note));
	lock(note, F_RDLCK, RUNNING);
	lock(note, F_UNLCK, FURNISHING);
}
