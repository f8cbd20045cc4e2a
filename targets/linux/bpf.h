/* Reading a seccomp filter back, so that a review sees what an artifact really holds. */
#ifndef LANDSTRIP_LINUX_BPF_H
#define LANDSTRIP_LINUX_BPF_H

#include <stdbool.h>

#include "base/linux/kernel.h"
#include "base/text.h"

struct bpf_filter {
	const struct bpf_instruction *code;
	size_t length;
};

/* In place of a number: any call at all, and any call of another architecture. */
enum { ANY_CALL = -1, FOREIGN_CALL = -2 };

struct bpf_filter filter_from_bytes(struct arena *arena, struct bytes bytes);
/* The different returns that the native call of this number can get to. */
struct bpf_filter filter_outcomes(struct arena *arena, const struct bpf_filter *filter, int number);
/* The group that an instruction of an unbound filter stands in for, or -1. */
int filter_placeholder(const struct bpf_instruction *instruction);
/* `unbound` is the same filter with its placeholders, which name the groups. */
void filter_disassemble(struct text *out, const struct bpf_filter *filter,
			const struct bpf_filter *unbound);

/* "allow", "supervisor", "EACCES", "kill"... */
const char *filter_action_name(struct arena *arena, uint32_t action);
/* NULL if this architecture has no such call. */
const char *syscall_name(uint32_t number);

#endif
