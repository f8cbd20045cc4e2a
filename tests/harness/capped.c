/* Linked into landstrip-capped alone: the shipped programs cannot be told to enforce less. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/linux/capabilities.h"
#include "targets/linux/plan.h"

/* Takes on a container's seccomp filter, from a file, and Docker's default capabilities. */
__attribute__((constructor)) static void enter_container(void)
{
	static struct bpf_instruction code[BPF_MOST];
	const uint64_t kept = 0xa80425fb;
	const char *path = getenv("LANDSTRIP_TEST_FILTER");
	if (!path)
		return;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, code, sizeof(code));
	struct bpf_program program = { (unsigned short)((size_t)size / sizeof(*code)), code };
	struct capabilities sets;
	if (size <= 0 || close(fd) < 0 || !capabilities_get(0, &sets) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_seccomp, SECCOMP_LOAD_FILTER, 0, &program) < 0 ||
	    !capabilities_set(
		    &(struct capabilities){ sets.effective & kept, sets.permitted & kept, 0 }))
		abort();
	unsetenv("LANDSTRIP_TEST_FILTER");
}

int kernel_limit_abi(int probed)
{
	const char *text = getenv("LANDSTRIP_TEST_ABI");
	int cap = text ? (int)strtol(text, NULL, 10) : probed;
	return cap < probed ? cap : probed;
}
