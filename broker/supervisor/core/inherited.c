#include "broker/supervisor/core/inherited.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/linux/fd.h"

struct inherited {
	dev_t device;
	ino_t inode;
	bool reads, writes;
};

static void note_inherited(struct locked_state *state, int fd)
{
	struct supervisor *supervisor = state->supervisor;
	struct stat status;
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_PATH) || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode))
		return;
	/* Left open, so that the number cannot pass to another file. It holds no pipe open. */
	if (S_ISREG(status.st_mode) && open(fd_link(fd).text, O_PATH | O_CLOEXEC) < 0)
		return;
	int access = flags & O_ACCMODE;
	*arena_push(state->lasting, supervisor->inherited, supervisor->inherited_count) =
		(struct inherited){ status.st_dev, status.st_ino,
				    access == O_RDONLY || access == O_RDWR,
				    access == O_WRONLY || access == O_RDWR };
}

void inherited_init(struct locked_state *state)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		note_inherited(state, fd);
	for (size_t i = 0; i < state->supervisor->options->inherit_count; i++)
		note_inherited(state, state->supervisor->options->inherit[i]);
}

static bool is_inherited(const struct supervisor *view, const struct found *found, bool reads,
			 bool writes)
{
	for (size_t i = 0; found->exists && i < view->inherited_count; i++) {
		const struct inherited *it = &view->inherited[i];
		if (it->device == found->status.st_dev && it->inode == found->status.st_ino &&
		    (it->reads || !reads) && (it->writes || !writes))
			return true;
	}
	return false;
}

bool inherited_is(const struct supervisor *view, const struct found *found)
{
	return is_inherited(view, found, false, false);
}

bool inherited_is_for(const struct supervisor *view, const struct found *found,
		      enum operation operation)
{
	return operation != OP_ALTER &&
	       is_inherited(view, found, operation == OP_READ, operation == OP_WRITE);
}
