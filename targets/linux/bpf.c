#include "targets/linux/bpf.h"

#include <errno.h>
#include <string.h>

#include "targets/target.h"

enum { BPF_CLASS_BITS = 7, BPF_CLASS_JUMP = 5, BPF_CLASS_RETURN = 6 };

/* What the accumulator holds on entry to an instruction: a DATA_ offset, or these. */
enum { UNREACHED = -1, COMPUTED = -2 };
enum { COMMENT_COLUMN = 24 };

/* One filter serves every policy: which of its groups trap depends on the place, so binding says. */
bool linux_emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	(void)arena;
	(void)failure;
	artifact->architecture = architecture_names[ARCH_NATIVE];
	artifact->compiled = linux_filter;
	return true;
}

const char *syscall_name(uint32_t number)
{
	static const char *const from_headers[] = {
#include "targets/linux/syscall_names.inc"
	};
	/* These are newer than some build headers, and have one number everywhere. */
	enum { FIRST_RECENT = 447 };
	static const char *const recent[] = {
		"memfd_secret",      "process_mrelease",
		"futex_waitv",       "set_mempolicy_home_node",
		"cachestat",         "fchmodat2",
		"map_shadow_stack",  "futex_wake",
		"futex_wait",        "futex_requeue",
		"statmount",         "listmount",
		"lsm_get_self_attr", "lsm_set_self_attr",
		"lsm_list_modules",  "mseal",
		"setxattrat",        "getxattrat",
		"listxattrat",       "removexattrat",
		"open_tree_attr",    "file_getattr",
		"file_setattr",
	};
	if (number >= FIRST_RECENT && number - FIRST_RECENT < COUNT_OF(recent))
		return recent[number - FIRST_RECENT];
	return number < COUNT_OF(from_headers) ? from_headers[number] : NULL;
}

static const char *refusal_name(struct arena *arena, int error)
{
	static const char *const of_filters[] = {
		[0] = "success",
		[EBUSY] = "EBUSY",
		[EAFNOSUPPORT] = "EAFNOSUPPORT",
		[EPROTONOSUPPORT] = "EPROTONOSUPPORT",
		[EOPNOTSUPP] = "EOPNOTSUPP",
		[ENOPROTOOPT] = "ENOPROTOOPT",
	};
	if ((size_t)error < COUNT_OF(of_filters) && of_filters[error])
		return of_filters[error];
	const char *name = errno_name(error);
	return strcmp(name, "EUNKNOWN") != 0 ? name : arena_printf(arena, "errno %d", error);
}

const char *filter_action_name(struct arena *arena, uint32_t action)
{
	switch (action & RET_ACTION_MASK) {
	case RET_ALLOW:
		return "allow";
	case RET_USER_NOTIF:
		return "supervisor";
	case RET_ERRNO:
		return refusal_name(arena, (int)(action & ~RET_ACTION_MASK));
	case RET_KILL_PROCESS:
		return "kill";
	default:
		return arena_printf(arena, "0x%08x", (unsigned)action);
	}
}

struct bpf_filter filter_from_bytes(struct arena *arena, struct bytes bytes)
{
	size_t length = bytes.size / sizeof(struct bpf_instruction);
	struct bpf_instruction *code = arena_array(arena, struct bpf_instruction, length);
	if (length)
		memcpy(code, bytes.data, length * sizeof(*code));
	return (struct bpf_filter){ code, length };
}

int filter_placeholder(const struct bpf_instruction *instruction)
{
	uint32_t group = instruction->k - RET_TRACE;
	return instruction->code == BPF_RETURN && group < GROUP_COUNT ? (int)group : -1;
}

struct bpf_flow {
	const struct bpf_filter *filter;
	int number;
	int *held;
};

static void flow_to(struct bpf_flow *flow, size_t position, int held)
{
	if (position >= flow->filter->length)
		return;
	int *before = &flow->held[position];
	*before = *before == UNREACHED || *before == held ? held : COMPUTED;
}

/* 1 or 0 if the call's number or architecture decides the test, otherwise -1. */
static int outcome(const struct bpf_flow *flow, const struct bpf_instruction *test, int held)
{
	if (flow->number == FOREIGN_CALL && held == DATA_ARCHITECTURE && test->code == BPF_IF_EQUAL)
		return test->k == AUDIT_NATIVE ? 0 : -1;
	if (flow->number < 0 || (held != DATA_NUMBER && held != DATA_ARCHITECTURE))
		return -1;
	uint32_t value = held == DATA_NUMBER ? (uint32_t)flow->number : AUDIT_NATIVE;
	switch (test->code) {
	case BPF_IF_EQUAL:
		return value == test->k;
	case BPF_IF_GREATER:
		return value > test->k;
	case BPF_IF_AT_LEAST:
		return value >= test->k;
	case BPF_IF_ANY_BIT:
		return (value & test->k) != 0;
	default:
		return -1;
	}
}

static void flow_from(struct bpf_flow *flow, size_t position)
{
	const struct bpf_instruction *instruction = &flow->filter->code[position];
	int held = flow->held[position];
	size_t next = position + 1;
	if (instruction->code == BPF_JUMP) {
		flow_to(flow, next + instruction->k, held);
	} else if ((instruction->code & BPF_CLASS_BITS) == BPF_CLASS_JUMP) {
		int taken = outcome(flow, instruction, held);
		if (taken != 0)
			flow_to(flow, next + instruction->if_true, held);
		if (taken != 1)
			flow_to(flow, next + instruction->if_false, held);
	} else if ((instruction->code & BPF_CLASS_BITS) != BPF_CLASS_RETURN) {
		bool loads = instruction->code == BPF_LOAD && instruction->k < DATA_SIZE;
		flow_to(flow, next, loads ? (int)instruction->k : COMPUTED);
	}
}

/* Jumps go only forward, so one pass settles every instruction. */
static int *trace(struct arena *arena, const struct bpf_filter *filter, int number)
{
	struct bpf_flow flow = { filter, number, arena_array(arena, int, filter->length) };
	for (size_t i = 0; i < filter->length; i++)
		flow.held[i] = i ? UNREACHED : COMPUTED;
	for (size_t i = 0; i < filter->length; i++)
		if (flow.held[i] != UNREACHED)
			flow_from(&flow, i);
	return flow.held;
}

struct bpf_filter filter_outcomes(struct arena *arena, const struct bpf_filter *filter, int number)
{
	const int *held = trace(arena, filter, number);
	struct bpf_instruction *ends = NULL;
	size_t count = 0;
	for (size_t i = 0; i < filter->length; i++) {
		bool is_new = held[i] != UNREACHED && filter->code[i].code == BPF_RETURN;
		for (size_t earlier = 0; is_new && earlier < count; earlier++)
			is_new = ends[earlier].k != filter->code[i].k;
		if (is_new)
			*arena_push(arena, ends, count) = filter->code[i];
	}
	return (struct bpf_filter){ ends, count };
}

static const char *field_name(struct arena *arena, uint32_t offset)
{
	if (offset == DATA_NUMBER)
		return "call";
	if (offset == DATA_ARCHITECTURE)
		return "architecture";
	if (offset < DATA_ARGUMENTS || offset >= DATA_SIZE || offset % 4)
		return arena_printf(arena, "[%u]", (unsigned)offset);
	return arena_printf(arena, "arg%u.%s", (unsigned)(offset - DATA_ARGUMENTS) / 8,
			    offset % 8 ? "high" : "low");
}

static const char *constant_name(struct arena *arena, uint32_t constant, int held)
{
	if (held == DATA_NUMBER && syscall_name(constant))
		return syscall_name(constant);
	if (held == DATA_ARCHITECTURE && constant == AUDIT_NATIVE)
		return architecture_names[ARCH_NATIVE];
	return arena_printf(arena, "0x%x", (unsigned)constant);
}

static const char *spell(struct arena *arena, const struct bpf_instruction *instruction,
			 size_t next, int held)
{
	static const char *const tests[] = { [BPF_IF_EQUAL] = "jeq",
					     [BPF_IF_GREATER] = "jgt",
					     [BPF_IF_AT_LEAST] = "jge",
					     [BPF_IF_ANY_BIT] = "jset" };
	uint32_t k = instruction->k;
	if (instruction->code < COUNT_OF(tests) && tests[instruction->code])
		return arena_printf(arena, "%-4s %s ? %04zu : %04zu", tests[instruction->code],
				    constant_name(arena, k, held), next + instruction->if_true,
				    next + instruction->if_false);
	switch (instruction->code) {
	case BPF_LOAD:
		return arena_printf(arena, "ld   %s", field_name(arena, k));
	case BPF_AND:
		return arena_printf(arena, "and  0x%x", (unsigned)k);
	case BPF_JUMP:
		return arena_printf(arena, "jmp  %04zu", next + k);
	case BPF_RETURN:
		return arena_printf(arena, "ret  %s", filter_action_name(arena, k));
	default:
		return arena_printf(arena, "raw  0x%04x %u %u 0x%x", instruction->code,
				    instruction->if_true, instruction->if_false, (unsigned)k);
	}
}

/* The filter tests ranges of numbers, which would hide most calls' names from a reader. */
static void list_outcomes(struct text *out, const struct bpf_filter *filter)
{
	text_add(out, "\n# The calls that are not always allowed, and what each can come to:\n");
	for (int number = 0; number <= NR_LAST_REVIEWED; number++) {
		struct bpf_filter ends = filter_outcomes(out->arena, filter, number);
		struct text outcomes = { .arena = out->arena };
		for (size_t i = 0; i < ends.length; i++)
			text_printf(&outcomes, "%s%s", i ? ", " : "",
				    filter_action_name(out->arena, ends.code[i].k));
		if (strcmp(text_string(&outcomes), "allow") != 0)
			text_printf(out, "#   %s: %s\n",
				    constant_name(out->arena, (uint32_t)number, DATA_NUMBER),
				    text_string(&outcomes));
	}
}

void filter_disassemble(struct text *out, const struct bpf_filter *filter,
			const struct bpf_filter *unbound)
{
	const int *held = trace(out->arena, filter, ANY_CALL);
	for (size_t i = 0; i < filter->length; i++) {
		const char *line = spell(out->arena, &filter->code[i], i + 1, held[i]);
		int group = unbound->length == filter->length
				    ? filter_placeholder(&unbound->code[i])
				    : -1;
		if (group < 0)
			text_printf(out, "%04zu  %s\n", i, line);
		else
			text_printf(out, "%04zu  %-*s# %s\n", i, COMMENT_COLUMN, line,
				    group_labels[group].name);
	}
	list_outcomes(out, filter);
}
