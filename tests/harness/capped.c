/* Linked into landstrip-capped alone: the shipped programs cannot be told to enforce less. */
#include <stdlib.h>

#include "targets/linux/plan.h"

int kernel_limit_abi(int probed)
{
	const char *text = getenv("LANDSTRIP_TEST_ABI");
	int cap = text ? (int)strtol(text, NULL, 10) : probed;
	return cap < probed ? cap : probed;
}
