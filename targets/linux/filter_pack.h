/* The parts of filter-gen, which runs during the build. */
#ifndef LANDSTRIP_LINUX_FILTER_PACK_H
#define LANDSTRIP_LINUX_FILTER_PACK_H

#include <stdbool.h>
#include <stddef.h>

#include "base/linux/kernel.h"

struct program {
	struct bpf_instruction code[BPF_MOST];
	size_t length;
};

/* Stops the build unless the condition holds. */
void build_require(bool condition, const char *what);
/* Rewrites a filter as a smaller one that gives every call the same answer. */
void filter_pack(struct program *program, uint32_t architecture);
/* Stops the build unless the two give every call, with any arguments, the same answer. */
void filter_prove_equivalent(const struct program *first, const struct program *second);

#endif
