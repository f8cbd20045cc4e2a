#include "project/undo/aftermath.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/git/index.h"
#include "project/journal/room.h"
#include "project/undo/repositories.h"
#include "project/undo/review.h"
#include "project/undo/saved.h"

/* As in git, a file is what was staged if it has the inode, size and time that the index gives. */
struct stamp {
	uint32_t seconds, inode, size;
};

static void add_stamp(void *staged, struct bytes id)
{
	enum { TO_SECONDS = 32, TO_INODE = 20, TO_SIZE = 4 }; /* back from the id */
	struct stamp stamp = { big_endian(id.data - TO_SECONDS, 4),
			       big_endian(id.data - TO_INODE, 4),
			       big_endian(id.data - TO_SIZE, 4) };
	keyset_add(staged, &stamp, sizeof(stamp));
}

/* The command may have left a FIFO at the name. */
static struct bytes read_regular(struct arena *arena, const char *path, size_t limit)
{
	struct bytes content = bytes_of("");
	struct stat status;
	AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
	bool regular = !fstat(fd, &status) && S_ISREG(status.st_mode);
	return regular && !host_read_file(arena, fd_link(fd).text, limit, &content) ? content
										    : bytes_of("");
}

/* In a submodule or a further work tree, .git is a file that names the folder. */
static void add_index_of(struct keyset *staged, const char *top)
{
	static const char label[] = "gitdir: ";
	struct arena arena = { 0 };
	const char *git = path_join(&arena, top, ".git");
	struct bytes text = read_regular(&arena, git, PATH_MAX);
	char *line = arena_strndup(&arena, (const char *)text.data, text.size);
	line[strcspn(line, "\r\n")] = '\0';
	if (text_starts_with(line, label))
		git = *(line += strlen(label)) == '/' ? line : path_join(&arena, top, line);
	each_staged(read_regular(&arena, path_join(&arena, git, "index"), LARGEST_INDEX), add_stamp,
		    staged);
	arena_free(&arena);
}

/* What `git rm` or a checkout removed is only in the index from before the launch. */
static struct keyset find_staged(struct history *history)
{
	struct keyset staged = { .arena = history->arena };
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		struct bytes index;
		if (name->now && S_ISDIR(name->now->now.mode) && name->now->matters)
			add_index_of(&staged, path_now(history->arena, name));
		if (name->before && name->folder->repository && !strcmp(name->text, "index") &&
		    name->before->copy && !saved_read(history->arena, name->before, true, &index))
			each_staged(index, add_stamp, &staged);
	}
	return staged;
}

static bool is_lost_to_git(const struct review *review, const struct keyset *staged,
			   struct name *name)
{
	const struct object *old = name->before;
	if (!old || name->now || old->at || !S_ISREG(old->before.mode) || name->in_temp ||
	    name->folder->repository)
		return false;
	struct stamp stamp = { (uint32_t)(old->before.modified / NANOSECONDS),
			       (uint32_t)old->before.inode, (uint32_t)old->before.size };
	const char *path = path_before(review->store.arena, name);
	struct stat status;
	/* The path may lead through a new folder, as after a git command that was put back. */
	return !keyset_has(staged, &stamp, sizeof(stamp)) &&
	       !repositories_hold(&review->history, path) &&
	       !room_can_rebuild(review->place.cwd, path) && lstat(path, &status) < 0;
}

/* One step is named if it removed all of it, since the whole run would also undo earlier edits. */
static struct strings undo_command(const struct review *review, const char *path, int64_t until)
{
	struct arena *arena = review->store.arena;
	const struct run *run = review->run_count == 1 ? *review->runs : NULL;
	for (size_t i = 0; i < review->run_count; i++)
		run = review->runs[i]->ended == until ? review->runs[i] : run;
	const char *cwd = review->place.cwd;
	bool inside = path_within(path, cwd) && path[strlen(cwd)] == '/';
	struct strings words =
		text_split(arena, run ? "landstrip undo" : "landstrip undo --tag", " ");
	strings_add(arena, &words, run ? run->id : (*review->runs)->tag);
	strings_add(arena, &words, "--");
	strings_add(arena, &words, inside ? path + strlen(cwd) + 1 : path);
	return words;
}

static void find_losses(struct review *review, struct aftermath *out)
{
	struct arena *arena = review->store.arena;
	struct keyset staged = { 0 }, tops = { .arena = arena };
	for (size_t i = 0; i < review->history.name_count; i++) {
		struct name *name = review->history.names[i], *top = name;
		if (!staged.arena && name->before && !name->now)
			staged = find_staged(&review->history);
		if (!is_lost_to_git(review, &staged, name))
			continue;
		while (!top->folder->now.mode && top->folder->home)
			top = top->folder->home;
		const char *path = path_before(arena, top);
		size_t number = keyset_number(&tops, path, strlen(path));
		if (number == out->loss_count)
			arena_push(arena, out->losses, out->loss_count)->path = path;
		struct loss *loss = &out->losses[number];
		loss->files++;
		if (!object_is_lost(name->before) &&
		    (!loss->undo.count || name->until != top->until))
			loss->undo = undo_command(review, path,
						  name->until == top->until ? top->until : 0);
	}
}

bool aftermath_read(struct arena *arena, const struct recorder *recorder, struct aftermath *out)
{
	struct failure ignored;
	struct review review = { .launched = recorder ? recorder_launched(recorder) : 0 };
	review.store.since = review.launched;
	*out = (struct aftermath){ 0 };
	if (!recorder || !review_begin(arena, &review, &ignored) ||
	    !review_changes(&review, false, &ignored))
		return false;
	out->changes = review.changes;
	out->thinned = recorder_missed(recorder);
	for (size_t i = 0; i < review.run_count; i++)
		out->thinned += review.runs[i]->thinned;
	find_losses(&review, out);
	return true;
}
