/*
 * Proves that two filters answer every possible call alike. Each becomes a decision diagram over the
 * bits of a call's description. Bits are tested in one order and equal nodes are shared, so two
 * filters get the very same node if and only if they are equivalent. No code is shared with the
 * packer, whose work this checks.
 */
#include <string.h>

#include "targets/linux/filter_pack.h"

enum { WORD_BITS = 32, ANSWER = 1 << 16, SLOTS = 1 << 19 };

/* Tests a bit; or, if `bit` is ANSWER, holds an answer in both `clear` and `set`. */
struct diagram_node {
	uint32_t bit, clear, set;
};

/* The accumulator: a word of the call's description under a mask. */
struct accumulator {
	uint32_t offset, mask;
};

enum memo_kind { ASK_NODE = 1, ASK_CHOICE, ASK_FIRST_FILTER, ASK_SECOND_FILTER };

struct memo {
	uint32_t key[4];
	uint32_t node; /* 0 until it is known */
};

static struct diagram_node nodes[SLOTS];
static struct memo memos[SLOTS];
static uint32_t node_count, memo_count;

/* Where the node for a question is kept, so that none is worked out twice. */
static uint32_t *remembered(enum memo_kind question, uint32_t a, uint32_t b, uint32_t c)
{
	const uint32_t key[4] = { question, a, b, c };
	uint32_t slot = (((question * 8191 + a) * 8191 + b) * 8191 + c) * 2654435761U / 8192;
	while (memos[slot].key[0] && memcmp(memos[slot].key, key, sizeof(key)) != 0)
		slot = (slot + 1) % SLOTS;
	memo_count += !memos[slot].key[0];
	build_require(memo_count < SLOTS - 1, "the proof needs more slots");
	memcpy(memos[slot].key, key, sizeof(key));
	return &memos[slot].node;
}

static uint32_t node_of(uint32_t bit, uint32_t clear, uint32_t set)
{
	if (bit != ANSWER && clear == set)
		return set;
	uint32_t *node = remembered(ASK_NODE, bit, clear, set);
	if (!*node) {
		*node = ++node_count;
		nodes[*node] = (struct diagram_node){ bit, clear, set };
	}
	return *node;
}

static uint32_t answer(uint32_t value)
{
	return node_of(ANSWER, value, value);
}

static uint32_t given(uint32_t node, uint32_t bit, bool set)
{
	if (nodes[node].bit != bit)
		return node;
	return set ? nodes[node].set : nodes[node].clear;
}

/* The diagram of "test ? yes : no". */
/* NOLINTNEXTLINE(misc-no-recursion): one level for each bit */
static uint32_t choice(uint32_t test, uint32_t yes, uint32_t no)
{
	uint32_t bit = nodes[test].bit;
	if (bit == ANSWER)
		return nodes[test].set ? yes : no;
	uint32_t *node = remembered(ASK_CHOICE, test, yes, no);
	if (*node)
		return *node;
	bit = nodes[yes].bit < bit ? nodes[yes].bit : bit;
	bit = nodes[no].bit < bit ? nodes[no].bit : bit;
	uint32_t half[2];
	for (int set = 0; set < 2; set++)
		half[set] =
			choice(given(test, bit, set), given(yes, bit, set), given(no, bit, set));
	return *node = node_of(bit, half[0], half[1]);
}

/* The outcome of a jump once one bit is known; `lower` is what the bits below it would decide. */
static uint32_t compare_bit(uint16_t code, bool ours, bool constant, uint32_t lower)
{
	if (code == BPF_IF_ANY_BIT)
		return ours && constant ? answer(true) : lower;
	return ours == constant ? lower : answer(code != BPF_IF_EQUAL && ours);
}

static uint32_t condition(const struct bpf_instruction *jump, struct accumulator word)
{
	uint16_t code = jump->code;
	build_require(code == BPF_IF_EQUAL || code == BPF_IF_GREATER || code == BPF_IF_AT_LEAST ||
			      code == BPF_IF_ANY_BIT,
		      "the proof met an unknown instruction");
	uint32_t outcome = answer(code == BPF_IF_EQUAL || code == BPF_IF_AT_LEAST);
	for (uint32_t i = 0; i < WORD_BITS; i++) {
		bool constant = jump->k >> i & 1;
		outcome = node_of(word.offset * 8 + WORD_BITS - 1 - i,
				  compare_bit(code, false, constant, outcome),
				  compare_bit(code, word.mask >> i & 1, constant, outcome));
	}
	return outcome;
}

/* NOLINTNEXTLINE(misc-no-recursion): jumps go only forward */
static uint32_t diagram(const struct program *filter, enum memo_kind which, size_t at,
			struct accumulator word)
{
	build_require(at < filter->length, "a jump leaves the filter");
	uint32_t *node = remembered(which, (uint32_t)at, word.offset, word.mask);
	const struct bpf_instruction *step = &filter->code[at++];
	if (*node)
		return *node;
	switch (step->code) {
	case BPF_RETURN:
		return *node = answer(step->k);
	case BPF_LOAD:
		build_require(step->k < DATA_SIZE && step->k % 4 == 0, "a load misses the call");
		return *node = diagram(filter, which, at, (struct accumulator){ step->k, ~0U });
	case BPF_AND:
		word.mask &= step->k;
		return *node = diagram(filter, which, at, word);
	case BPF_JUMP:
		return *node = diagram(filter, which, at + step->k, word);
	default:
		return *node = choice(condition(step, word),
				      diagram(filter, which, at + step->if_true, word),
				      diagram(filter, which, at + step->if_false, word));
	}
}

void filter_prove_equivalent(const struct program *first, const struct program *second)
{
	build_require(!memo_count, "only one proof can be made");
	build_require(diagram(first, ASK_FIRST_FILTER, 0, (struct accumulator){ 0 }) ==
			      diagram(second, ASK_SECOND_FILTER, 0, (struct accumulator){ 0 }),
		      "the filter is not equivalent to libseccomp's");
}
