/* The compiled seccomp filter, and reading one back, so that a review sees what an artifact holds. */
#ifndef LANDSTRIP_LINUX_BPF_H
#define LANDSTRIP_LINUX_BPF_H

#include "targets/linux/plan.h"

/* Written by filter_gen.c while building. */
extern const struct bytes linux_filter;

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
/* The routes of a plan, and then its filter, which was bound from `compiled`. */
void review_add_bpf(struct text *out, const struct plan *plan, struct bytes compiled);

/* "allow", "supervisor", "EACCES", "kill"... */
const char *filter_action_name(struct arena *arena, uint32_t action);
/* NULL if this architecture has no such call. */
const char *syscall_name(uint32_t number);

#endif
