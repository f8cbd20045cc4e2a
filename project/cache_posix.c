#include "project/cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/path.h"
#include "base/posix/descriptors.h"

bool system_make_cache(struct arena *arena, const char *cache, const char *project,
		       struct failure *failure)
{
	AUTO_CLOSE int beside = open_parent_exact(arena, cache, true);
	if (beside < 0 || (mkdirat(beside, path_leaf(cache), 0700) < 0 && errno != EEXIST))
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot use %s as a private folder: %s",
			    cache, strerror(errno));
	AUTO_CLOSE int note =
		openat(beside, PROJECT_NOTE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (note >= 0)
		host_write(note, project, strlen(project));
	return true;
}
