/* A command's request to the SSH agent. */
/* fuzz-objects: broker/proxy/agent.o broker/proxy/wire.o broker/proxy/system_posix.o */
#include <string.h>

#include "broker/proxy/agent.h"
#include "tests/fuzz/fuzz.h"

#define HOLDS(text) memmem(data, size, text, sizeof(text) - 1)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (agent_permits((struct bytes){ data, size }))
		REQUIRE(*data == 11 || (*data == 27 && HOLDS("session-bind@openssh.com")) ||
			(*data == 13 && (HOLDS("SSHSIG\0\0\0\3git") || HOLDS("ssh-connection"))));
	return 0;
}
