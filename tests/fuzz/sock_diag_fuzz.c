/* A reply from sock_diag, in which the command chooses the abstract names. */
#include "broker/supervisor/network/sock_diag.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/fuzz/fuzz.h"

/* With nothing of the sandbox's own, no reply may say otherwise. */
bool own_socket(uint64_t cookie)
{
	(void)cookie;
	return false;
}

static void try_reply(const uint8_t *data, size_t size, struct destination to, judge_fn *judge)
{
	int pair[2];
	REQUIRE(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) && send(pair[0], data, size, 0) >= 0);
	enum holder holder = HOLDER_NOBODY;
	while (read_reply(pair[1], &to, judge, &holder))
		continue;
	REQUIRE(holder != HOLDER_OWN && judge(&to, (const char *)data, size) != HOLDER_OWN);
	close(pair[0]);
	close(pair[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size > REPLY_SIZE)
		return 0;
	try_reply(data, size, (struct destination){ .address.bytes = { 127, 0, 0, 1 } },
		  judge_inet);
	try_reply(data, size, (struct destination){ .name_length = 2 }, judge_unix);
	try_reply(data, size, (struct destination){ .inode = 1 }, judge_unix);
	return 0;
}
