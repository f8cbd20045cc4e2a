/* The built-in first layers. */
#include "compiler/layers.h"

#include <string.h>

/*
 * No globs, which would send every open to the supervisor. Files that are often links out of /etc
 * are named one by one, since binding follows an entry to its real place.
 */
static const char *const linux_toolchain[] = {
	"/usr",          "/lib",           "/lib32",
	"/lib64",        "/libx32",        "/bin",
	"/sbin",         "/etc",           "/opt",
	"/proc",         "/dev",           "/etc/resolv.conf",
	"/etc/hosts",    "/etc/host.conf", "/etc/nsswitch.conf",
	"/etc/gai.conf", "/etc/localtime", NULL,
};

/* /System is not named whole, because /System/Volumes/Data holds everybody's files. */
static const char *const macos_toolchain[] = {
	"/usr",
	"/bin",
	"/sbin",
	"/opt",
	"/dev",
	"/private/etc",
	"/private/var/select",
	"/private/var/run/resolv.conf",
	"/private/var/db/dyld",
	"/private/var/db/timezone",
	"/private/var/db/xcode_select_link",
	"/System/Library",
	"/System/Cryptexes",
	"/System/Volumes/Preboot/Cryptexes",
	"/Library/Apple",
	"/Library/Developer",
	"/Library/Frameworks",
	"/Library/Java",
	"/Library/Preferences/com.apple.dt.Xcode.plist", /* says that the licence was accepted */
	"/Applications/Xcode.app",
	NULL,
};

static const char *const windows_toolchain[] = {
	"C:/Windows",
	"C:/Program Files",
	"C:/Program Files (x86)",
	NULL,
};

struct setting with_toolchain(struct arena *arena, const struct setting *reads,
			      enum target_id target)
{
	const char *const *path = target == TARGET_LINUX   ? linux_toolchain
				  : target == TARGET_MACOS ? macos_toolchain
							   : windows_toolchain;
	struct setting all = { 0 };
	for (; *path; path++)
		if (!keyset_has_text(&reads->identities, *path))
			*arena_push(arena, all.entries, all.count) = (struct list_entry){
				*path, { ORIGIN_WORKSPACE_ONLY, 0, 0 }, ORIGIN_WORKSPACE_ONLY, false
			};
	for (size_t i = 0; i < reads->count; i++)
		*arena_push(arena, all.entries, all.count) = reads->entries[i];
	return all;
}

bool layers_add_mode(struct layers *layers, const char *mode, struct failure *failure)
{
	if (strcmp(mode, "read-only") == 0)
		return true;
	bool only = strcmp(mode, "workspace-only") == 0;
	if (!only && strcmp(mode, "workspace-write") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "no policy has the mode %s; use read-only, workspace-write or "
			    "workspace-only, or danger-full-access to run with no sandbox",
			    quoted(layers->arena, mode));
	const char *origin = only ? ORIGIN_WORKSPACE_ONLY : ORIGIN_WORKSPACE_WRITE;
	layers->mode_guards_git = true;
	layers->toolchain_reads |= only;
	return layers_add_entry(layers, origin, "filesystem.allowWrite", ".", failure) &&
	       (!only || (layers_add_entry(layers, origin, "filesystem.denyRead", "/", failure) &&
			  layers_add_entry(layers, origin, "filesystem.allowRead", ".", failure)));
}
