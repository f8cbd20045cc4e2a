#include "runtime/limits/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/text.h"

#define TOP "/sys/fs/cgroup"

enum { LONGEST_FILE = 64 * 1024, MOST_PIDS = 4 << 20 };

static int open_file(const char *cgroup, const char *file, int access)
{
	char path[PATH_MAX];
	if (!cgroup || snprintf(path, sizeof(path), "%s/%s", cgroup, file) >= PATH_MAX)
		return -1;
	return open(path, access | O_CLOEXEC);
}

static bool put(const char *cgroup, const char *file, const char *value)
{
	AUTO_CLOSE int fd = open_file(cgroup, file, O_WRONLY);
	return fd >= 0 && write(fd, value, strlen(value)) > 0;
}

/* Empty if there is no such file. */
static const char *get(struct arena *arena, const char *folder, const char *file)
{
	struct bytes content;
	return host_read_file(arena, arena_printf(arena, "%s/%s", folder, file), LONGEST_FILE,
			      &content)
		       ? ""
		       : (const char *)content.data;
}

/* NULL unless version 2 is the system's one hierarchy. */
static const char *own_cgroup(struct arena *arena)
{
	struct statfs system;
	if (statfs(TOP, &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC)
		return NULL;
	const char *line =
		strstr(arena_printf(arena, "\n%s", get(arena, "/proc/self", "cgroup")), "\n0::/");
	if (!line || strstr(line, "/.."))
		return NULL;
	const char *name = line + strlen("\n0::/");
	int length = (int)strcspn(name, "\n");
	return length ? arena_printf(arena, TOP "/%.*s", length, name) : TOP;
}

static bool is_delegated(struct arena *arena, const char *parent, const struct ir *ir)
{
	const char *controllers = get(arena, parent, "cgroup.subtree_control");
	return (!ir->max_memory || strstr(controllers, "memory")) &&
	       (!ir->max_processes || strstr(controllers, "pids")) &&
	       !faccessat(AT_FDCWD, arena_printf(arena, "%s/cgroup.procs", parent), W_OK,
			  AT_EACCESS);
}

/* The command leaves our cgroup, and must not get more than it would have had there. */
static bool copy_limits(struct arena *arena, const char *own, const char *cgroup)
{
	static const char *const files[] = { "memory.max", "memory.high", "memory.swap.max",
					     "pids.max",   "cpu.max",     "cpuset.cpus" };
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		const char *value = get(arena, own, files[i]);
		if (*value && !put(cgroup, files[i], value))
			return false;
	}
	return true;
}

static bool lower(struct arena *arena, const char *cgroup, const char *file, uint64_t limit)
{
	uint64_t now = strtoull(get(arena, cgroup, file), NULL, 10); /* 0 for "max" */
	return !limit || (now && now < limit) ||
	       put(cgroup, file, arena_printf(arena, "%" PRIu64, limit));
}

static bool set_limits(struct arena *arena, const char *cgroup, const struct ir *ir)
{
	/* Or the limit would only push memory out to swap. */
	if (ir->max_memory && !put(cgroup, "memory.swap.max", "0") && errno != ENOENT)
		return false;
	return lower(arena, cgroup, "memory.max", ir->max_memory) &&
	       lower(arena, cgroup, "pids.max",
		     ir->max_processes < MOST_PIDS ? ir->max_processes : MOST_PIDS);
}

/* Only the top cgroup can have both processes and limited children, so ours gets a sibling. */
static const char *delegated_parent(struct arena *arena, const char *own, const struct ir *ir)
{
	if (!own)
		return NULL;
	const char *parent = strcmp(own, TOP) == 0
				     ? own
				     : arena_strndup(arena, own, (size_t)(strrchr(own, '/') - own));
	return is_delegated(arena, parent, ir) ? parent : NULL;
}

bool cgroup_is_possible(struct arena *arena, const struct ir *ir)
{
	return delegated_parent(arena, own_cgroup(arena), ir) != NULL;
}

const char *cgroup_make(struct arena *arena, const struct ir *ir)
{
	const char *own = own_cgroup(arena);
	const char *parent = delegated_parent(arena, own, ir);
	char *cgroup = parent ? mkdtemp(arena_printf(arena, "%s/landstrip-XXXXXX", parent)) : NULL;
	if (!cgroup)
		return NULL;
	/* Runtimes read their own limits there, whichever user they run as. */
	if (!chmod(cgroup, 0755) && (own == parent || copy_limits(arena, own, cgroup)) &&
	    set_limits(arena, cgroup, ir))
		return cgroup;
	rmdir(cgroup);
	return NULL;
}

void cgroup_protect(struct arena *arena, struct run_facts *facts)
{
	facts_close(arena, facts, RULE_DENY_WRITE_ALWAYS, TOP, "limits");
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2") && strcmp(mount->mnt_dir, TOP) != 0)
			facts_close(arena, facts, RULE_DENY_WRITE_ALWAYS, mount->mnt_dir, "limits");
	if (mounts)
		endmntent(mounts);
}

bool cgroup_enter(const char *cgroup)
{
	return put(cgroup, "cgroup.procs", "0");
}

int cgroup_open(const char *cgroup, const char *file)
{
	return open_file(cgroup, file, O_RDONLY);
}

bool cgroup_counted(int events, const char *counter)
{
	char text[512] = "\n";
	char start[32];
	snprintf(start, sizeof(start), "\n%s ", counter);
	const char *line =
		pread(events, text + 1, sizeof(text) - 2, 0) > 0 ? strstr(text, start) : NULL;
	return line && line[strlen(start)] != '0';
}

void cgroup_kill(const char *cgroup)
{
	put(cgroup, "cgroup.kill", "1");
}

bool cgroup_remove(const char *cgroup)
{
	return cgroup && !rmdir(cgroup);
}
