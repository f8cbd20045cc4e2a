#include "broker/supervisor/git/originals.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/linux/fd.h"
#include "base/path.h"

enum { MOST_COPIED = 1 << 30, SMALL_FILE = 1 << 14, MEMFD_CLOEXEC = 1 };

void originals_init(struct originals *all)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	/* The other half is for calls. */
	*all = (struct originals){ .by_path.arena = &all->arena,
				   .copies = -1,
				   .most_fd = (long)(limit.rlim_cur / 2) };
	pthread_mutex_init(&all->lock, NULL);
}

static void let_go(const struct originals *all, struct original *original)
{
	if (original->content != all->copies)
		fd_close(&original->content);
	fd_close(&original->left_index);
}

void originals_free(struct originals *all)
{
	for (struct original *each = all->latest; each; each = each->earlier)
		let_go(all, each);
	fd_close(&all->copies);
	arena_free(&all->arena);
}

struct version version_at(int folder, const char *name)
{
	struct stat at;
	if (fstatat(folder, name, &at, AT_SYMLINK_NOFOLLOW) < 0)
		return (struct version){ 0 };
	return (struct version){
		at.st_mode, at.st_uid, at.st_gid, at.st_ino, at.st_size, at.st_mtim
	};
}

/* The time of the last change is no use, since the journal links to files. */
bool version_equal(const struct version *a, const struct version *b)
{
	return a->inode == b->inode && (a->mode & S_IFMT) == (b->mode & S_IFMT) &&
	       (S_ISDIR(a->mode) ||
		(a->size == b->size && a->modified.tv_sec == b->modified.tv_sec &&
		 a->modified.tv_nsec == b->modified.tv_nsec));
}

int content_copy(int from, off_t offset, off_t size, int to)
{
	AUTO_CLOSE int source = (int)result_of(open(fd_link(from).text, O_RDONLY | O_CLOEXEC));
	for (off_t end = offset + size; source >= 0 && offset < end;) {
		long sent = result_of(syscall(SYS_sendfile, to, source, &offset, end - offset));
		if (sent <= 0 && sent != -EINTR)
			return sent ? (int)sent : -ENODATA;
	}
	return source < 0 ? source : 0;
}

/* On NFS, FUSE, 9P, SMB and Ceph, a removed file that is held keeps its folder or loses its data. */
static bool outlives_its_name(int fd)
{
	static const uint32_t remote[] = { 0x6969,     0x65735546, 0x01021997,
					   0xff534d42, 0xfe534d42, 0x00c36400 };
	struct statfs system;
	bool local = !fstatfs(fd, &system);
	for (size_t i = 0; i < COUNT_OF(remote); i++)
		local = local && (uint32_t)system.f_type != remote[i];
	return local;
}

static void copy_content(struct originals *all, struct original *original, int fd)
{
	if (all->copies < 0)
		all->copies = (int)syscall(SYS_memfd_create, "originals", MEMFD_CLOEXEC);
	off_t size = original->before.size;
	if (size <= MOST_COPIED - all->copied && !content_copy(fd, 0, size, all->copies)) {
		original->content = all->copies;
		original->offset = all->copied;
	}
	all->copied = lseek(all->copies, 0, SEEK_CUR);
}

static void keep(struct originals *all, struct original *original, const struct change *change,
		 const struct found *at)
{
	mode_t type = original->before.mode;
	const struct call_request *request = change->request;
	if (type || request->approval_count) {
		struct verdict verdict = policy_decide(
			request->supervisor->policy, S_ISREG(type) ? OP_WRITE : OP_ALTER, at->path);
		original->guarded = !verdict.allowed && (verdict.rule || request->approval_count);
	}
	const char *target = S_ISLNK(type) ? link_text(&all->arena, at->parent, at->leaf) : "";
	if (*target)
		original->target = target;
	AUTO_CLOSE int fd = S_ISREG(type) ? open_exact(at->parent, at->leaf, O_PATH, 0) : -1;
	if (fd < 0)
		return;
	bool rewritten = change->kind == CHANGE_OPEN && !(change->flags & O_APPEND);
	/* The kernel stalls every thread each time that it enlarges the table of descriptors. */
	bool is_small = original->before.size < SMALL_FILE && all->copied < MOST_COPIED / 4;
	if (original->guarded || rewritten || is_small || fd > all->most_fd ||
	    !outlives_its_name(fd))
		copy_content(all, original, fd);
	else
		original->content = fd_take(&fd);
}

static struct original **slot_of(struct originals *all, const char *path)
{
	return keyset_value(&all->by_path, path, strlen(path), sizeof(struct original *));
}

struct original *originals_find(struct originals *all, const char *path)
{
	return *slot_of(all, path);
}

/* The kernel grants such a lease only while nobody has the file open for writing. */
static bool is_closed(const char *path)
{
	struct stat status;
	AUTO_CLOSE int object = open_exact(AT_FDCWD, path, O_PATH, 0);
	if (fstat(object, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = open(fd_link(object).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK);
}

void originals_settle(struct originals *all, pid_t caller)
{
	HOLDING(&all->lock);
	for (struct original **link = &all->open, *each; (each = *link);) {
		if (each->writer && each->writer != caller &&
		    result_of(kill(each->writer, 0)) != -ESRCH &&
		    (caller || !each->made || !is_closed(each->path))) {
			link = &each->next_open;
			continue;
		}
		if (each->writer)
			each->left = version_at(AT_FDCWD, each->path);
		each->writer = 0;
		*link = each->next_open;
	}
}

/* One name of a change. Nothing is listed until the change has been made. */
struct touch {
	const struct found *at;
	struct original *known, fresh;
	bool shared;
};

static struct touch touch_before(struct originals *all, const struct change *change,
				 const struct found *at, bool moves_folder)
{
	struct touch touch = { .at = at, .known = originals_find(all, at->path) };
	struct version now = version_at(at->parent, at->leaf);
	if (touch.known && (touch.known->moves != all->moves || moves_folder))
		touch.known = NULL;
	touch.shared =
		touch.known && !touch.known->writer && !version_equal(&touch.known->left, &now);
	touch.fresh = (struct original){
		.before = now, .content = -1, .left_index = -1, .moves = all->moves
	};
	if (!touch.known)
		keep(all, &touch.fresh, change, at);
	return touch;
}

static struct original *touch_after(struct originals *all, const struct touch *touch)
{
	const struct found *at = touch->at;
	struct original *original = touch->known;
	if (!original) {
		original = *slot_of(all, at->path) = arena_new(&all->arena, struct original);
		*original = touch->fresh;
		original->path = arena_strdup(&all->arena, at->path);
		original->earlier = all->latest;
		all->latest = original;
	}
	for (struct original **link = &all->open; original->writer; link = &(*link)->next_open)
		if (*link == original) {
			*link = original->next_open;
			original->writer = 0;
		}
	original->shared |= touch->shared;
	return original;
}

static void note(struct originals *all, const struct change *change, const struct touch *to)
{
	struct original *original = touch_after(all, to);
	const struct found *at = change->at;
	original->left = (struct version){ 0 };
	if (change->kind == CHANGE_OPEN) {
		original->writer = change->request->tid;
		original->made = change->flags & O_EXCL;
		original->next_open = all->open;
		all->open = original;
	} else if (change->kind != CHANGE_REMOVE) {
		original->left = version_at(at->parent, at->leaf);
	}
	if (change->kind == CHANGE_RENAME && !strcmp(at->leaf, "index")) {
		fd_close(&original->left_index);
		original->left_index = open_exact(at->parent, at->leaf, O_PATH, 0);
	}
}

long originals_act(struct originals *all, struct change *change)
{
	bool renames = change->kind == CHANGE_RENAME;
	bool moves_folder = renames && S_ISDIR(change->from->status.st_mode);
	struct touch from = { .fresh = { .content = -1, .left_index = -1 } }, to;
	originals_settle(all, change->request->tid);
	{
		HOLDING(&all->lock);
		to = touch_before(all, change, change->at, moves_folder);
		if (renames && !moves_folder)
			from = touch_before(all, change, change->from, false);
	}
	long result = change->act(change);
	HOLDING(&all->lock);
	/* Where the kernel opens the file, we do not hear that another git holds the lock. */
	if ((result < 0 && result != REPLY_CONTINUE) ||
	    (change->kind == CHANGE_OPEN && (change->flags & O_EXCL) && to.fresh.before.mode)) {
		let_go(all, &to.fresh);
		let_go(all, &from.fresh);
		return result;
	}
	if (from.at)
		touch_after(all, &from)->left = (struct version){ 0 };
	note(all, change, &to);
	if (moves_folder) {
		all->latest->moved_from = arena_strdup(&all->arena, change->from->path);
		all->moves++;
	}
	return result;
}
