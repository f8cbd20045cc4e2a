#ifndef LANDSTRIP_LINUX_FILTER_PACK_H
#define LANDSTRIP_LINUX_FILTER_PACK_H

#include <stdbool.h>
#include <stddef.h>

#include "base/linux/kernel.h"

struct program {
	struct bpf_instruction code[BPF_MOST];
	size_t length;
};

enum { NUMBER_OFFSET = 0, ARCHITECTURE_OFFSET = 4 };

/* Stops the build unless the condition holds. */
void require(bool condition, const char *what);
/* Rewrites a filter as a smaller one that gives every call the same answer. */
void pack(struct program *program, uint32_t architecture);

#endif
