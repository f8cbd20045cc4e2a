/* The starting directory, home and disk of this process. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/indirect.h"
#include "runtime/posix/posix.h"

/* The system's own links, such as /lib and /dev/stdout, count as fixed even for root. */
static bool link_is_fixed(struct arena *arena, const char *path)
{
	const char *folder = arena_strndup(arena, path, (size_t)(strrchr(path, '/') - path));
	if (!*folder || !strcmp(folder, "/dev"))
		return true;
	struct stat status;
	return !stat(folder, &status) && status.st_uid != geteuid() && access(folder, W_OK) < 0;
}

static struct entry look(struct arena *arena, const char *path)
{
	struct stat status;
	if (lstat(path, &status) < 0)
		return (struct entry){ .type = ENTRY_MISSING };
	if (!S_ISLNK(status.st_mode))
		return (struct entry){ .type = S_ISDIR(status.st_mode) ? ENTRY_FOLDER
								       : ENTRY_OTHER };
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	if (length <= 0)
		return (struct entry){ .type = ENTRY_MISSING };
	return (struct entry){ .type = ENTRY_LINK,
			       .target = arena_strndup(arena, target, (size_t)length),
			       .fixed = link_is_fixed(arena, path) };
}

static void add_address(struct arena *arena, struct strings *paths, const char *variable,
			const char *marker)
{
	const char *at = getenv(variable);
	while (at && (at = strstr(at, marker))) {
		at += strlen(marker);
		strings_add(arena, paths, arena_strndup(arena, at, strcspn(at, ",;")));
	}
}

static struct strings find_launchers(struct arena *arena)
{
	struct strings paths = { 0 };
	add_address(arena, &paths, "DBUS_SESSION_BUS_ADDRESS", "path=");
	add_address(arena, &paths, "DBUS_SYSTEM_BUS_ADDRESS", "path=");
	add_address(arena, &paths, "DOCKER_HOST", "unix://");
	add_address(arena, &paths, "CONTAINER_HOST", "unix://");
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	if (runtime && runtime[0] == '/') {
		strings_add(arena, &paths, path_join(arena, runtime, "bus"));
		strings_add(arena, &paths, path_join(arena, runtime, "systemd"));
	}
	return paths;
}

static const char *variable(struct arena *arena, const char *name)
{
	(void)arena;
	return getenv(name);
}

bool posix_place(struct arena *arena, struct place *place, struct failure *failure)
{
	char cwd[PATH_MAX];
	errno = ENOENT;
	if (!getcwd(cwd, sizeof(cwd)) || cwd[0] != '/')
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "cannot find the starting directory: %s; change to one that exists",
			    strerror(errno));
	const char *home = getenv("HOME");
	*place = (struct place){ .cwd = arena_strdup(arena, cwd),
				 .home = home && home[0] == '/' ? home : NULL,
				 .launchers = find_launchers(arena),
				 .variable = variable,
				 .look = look };
	return true;
}

const char *posix_trusted_path(struct arena *arena, const char *path)
{
	struct place place = { 0 };
	struct failure ignored;
	if (!posix_place(arena, &place, &ignored))
		return NULL;
	if (place.home)
		place.home = place_resolve(arena, &place, place.home);
	struct resolution where = place_follow(arena, &place, *path == '/' ? "/" : place.cwd, path);
	return crosses_project_link(arena, &place, &where) ? NULL : where.path;
}

struct strings system_folder_names(struct arena *arena, const char *path)
{
	struct strings names = { 0 };
	DIR *folder = opendir(path);
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (!name_is_dots(entry->d_name))
			strings_add(arena, &names, arena_strdup(arena, entry->d_name));
	if (folder)
		closedir(folder);
	return names;
}
