#include "cli/json_pool.h"

#include <cJSON.h>
#include <stdint.h>
#include <stdlib.h>

enum { POOL_SIZE = 16 * 1024, ALIGNMENT = 16 };

static _Alignas(ALIGNMENT) unsigned char pool[POOL_SIZE];
static size_t used;

static void *take(size_t size)
{
	if (size >= POOL_SIZE - used)
		return malloc(size);
	void *memory = pool + used;
	used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	return memory;
}

static void give_back(void *memory)
{
	if ((uintptr_t)memory - (uintptr_t)pool >= POOL_SIZE)
		free(memory);
}

void json_pool_open(void)
{
	cJSON_InitHooks(&(cJSON_Hooks){ take, give_back });
}

void json_pool_close(void)
{
	cJSON_InitHooks(NULL);
}
