/*
 * Each launch pays the kernel to compile the filter, and to run it once for every call number. So
 * libseccomp's program is evaluated for each number, and what is left is laid out as one shallow
 * tree over ranges of numbers, with equal tests shared and constant ones gone. docs/performance.md
 * has what that saves, and filter_prove.c checks the result on every build.
 */
#include "targets/linux/filter_pack.h"

#include <string.h>

enum { LONGEST_JUMP = 255, UNREVIEWED = NR_LAST_REVIEWED + 1 };

/* The accumulator: a word of the call's description under a mask. */
struct operand {
	uint32_t offset, mask;
};

/* A return, or a test with its two outcomes. Outcomes always have lower indices. */
struct packed_test {
	struct operand operand;
	uint32_t code, k;
	size_t if_true, if_false;
};

struct packer {
	const struct program *source;
	struct packed_test decisions[BPF_MOST];
	size_t count;
	bool needs_load[BPF_MOST];
	/* Laid out from the end: how many instructions there are from a test, or its load, on. */
	size_t test_at[BPF_MOST], load_at[BPF_MOST];
	struct program reversed;
};

static size_t intern(struct packer *packer, struct packed_test made)
{
	if (made.code != BPF_RETURN && made.if_true == made.if_false)
		return made.if_true;
	for (size_t i = 0; i < packer->count; i++)
		if (!memcmp(&packer->decisions[i], &made, sizeof(made)))
			return i;
	build_require(packer->count < BPF_MOST, "too many decisions");
	packer->decisions[packer->count] = made;
	return packer->count++;
}

/* What the tests on the way here have shown. */
struct fact {
	struct operand operand;
	uint32_t value;
	const struct fact *earlier;
};

static bool is_known(const struct fact *fact, struct operand operand, uint32_t *value)
{
	while (fact &&
	       (fact->operand.offset != operand.offset || (operand.mask & ~fact->operand.mask)))
		fact = fact->earlier;
	*value = fact ? fact->value & operand.mask : 0;
	return fact || !operand.mask;
}

static bool holds(const struct bpf_instruction *test, uint32_t value)
{
	if (test->code == BPF_IF_EQUAL)
		return value == test->k;
	return test->code == BPF_IF_GREATER ? value > test->k : value >= test->k;
}

/* A test of bits needs no AND, and leaves the word in place for the next test. */
static struct packed_test unmasked(struct packed_test test)
{
	uint32_t mask = test.operand.mask;
	struct operand word = { test.operand.offset, UINT32_MAX };
	if (test.code != BPF_IF_EQUAL || mask == UINT32_MAX)
		return test;
	if (!test.k)
		return (struct packed_test){ word, BPF_IF_ANY_BIT, mask, test.if_false,
					     test.if_true };
	if (test.k == mask && !(mask & (mask - 1)))
		return (struct packed_test){ word, BPF_IF_ANY_BIT, mask, test.if_true,
					     test.if_false };
	return test;
}

/* NOLINTNEXTLINE(misc-no-recursion): jumps go only forward */
static size_t evaluate(struct packer *packer, size_t at, struct operand operand,
		       const struct fact *facts)
{
	const struct bpf_instruction *step = &packer->source->code[at++];
	uint32_t value = 0;
	switch (step->code) {
	case BPF_RETURN:
		return intern(packer, (struct packed_test){ .code = BPF_RETURN, .k = step->k });
	case BPF_LOAD:
		return evaluate(packer, at, (struct operand){ step->k, UINT32_MAX }, facts);
	case BPF_AND:
		return evaluate(packer, at,
				(struct operand){ operand.offset, operand.mask & step->k }, facts);
	case BPF_JUMP:
		return evaluate(packer, at + step->k, operand, facts);
	default:
		build_require(step->code == BPF_IF_EQUAL || step->code == BPF_IF_GREATER ||
				      step->code == BPF_IF_AT_LEAST,
			      "libseccomp used an unexpected instruction");
	}
	if (is_known(facts, operand, &value))
		return evaluate(packer, at + (holds(step, value) ? step->if_true : step->if_false),
				operand, facts);
	struct fact equal = { operand, step->k, facts };
	size_t if_true = evaluate(packer, at + step->if_true, operand,
				  step->code == BPF_IF_EQUAL ? &equal : facts);
	size_t if_false = evaluate(packer, at + step->if_false, operand, facts);
	return intern(packer, unmasked((struct packed_test){ operand, step->code, step->k, if_true,
							     if_false }));
}

static size_t test_word(struct packer *packer, uint32_t offset, uint32_t code, uint32_t k,
			size_t if_true, size_t if_false)
{
	return intern(packer,
		      (struct packed_test){ { offset, UINT32_MAX }, code, k, if_true, if_false });
}

static uint32_t distance(uint32_t a, uint32_t b)
{
	return a > b ? a - b : b - a;
}

/* Splits at the change of outcome nearest the middle, so that wide ranges end up near the top. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static size_t branch(struct packer *packer, const size_t *outcomes, uint32_t first, uint32_t last)
{
	uint32_t middle = (first + last + 1) / 2;
	uint32_t split = 0;
	uint32_t odd_one = 0;
	uint32_t odd_count = 0;
	for (uint32_t number = first + 1; number <= last; number++) {
		if (outcomes[number] != outcomes[first]) {
			odd_one = number;
			odd_count++;
		}
		if (outcomes[number] != outcomes[number - 1] &&
		    (!split || distance(number, middle) < distance(split, middle)))
			split = number;
	}
	if (!split)
		return outcomes[first];
	if (odd_count == 1 && last != UNREVIEWED)
		return test_word(packer, DATA_NUMBER, BPF_IF_EQUAL, odd_one, outcomes[odd_one],
				 outcomes[first]);
	size_t above = branch(packer, outcomes, split, last);
	size_t below = branch(packer, outcomes, first, split - 1);
	return test_word(packer, DATA_NUMBER, BPF_IF_GREATER, split - 1, above, below);
}

static bool shares_operand(const struct packed_test *from, const struct packed_test *to)
{
	return to->code == BPF_RETURN || !memcmp(&from->operand, &to->operand, sizeof(to->operand));
}

static void put(struct packer *packer, struct bpf_instruction instruction)
{
	packer->reversed.code[packer->reversed.length++] = instruction;
}

static size_t *entry_of(struct packer *packer, const struct packed_test *from, size_t to)
{
	return shares_operand(from, &packer->decisions[to]) ? &packer->test_at[to]
							    : &packer->load_at[to];
}

static uint8_t jump_to(struct packer *packer, const struct packed_test *from, size_t to)
{
	size_t length = packer->reversed.length - *entry_of(packer, from, to);
	build_require(length <= LONGEST_JUMP, "a jump is too long");
	return (uint8_t)length;
}

/* A return that is out of a test's reach is repeated, and another test is reached by a long jump. */
static void bring_near(struct packer *packer, const struct packed_test *from, size_t to)
{
	const struct packed_test *decision = &packer->decisions[to];
	size_t *entry = entry_of(packer, from, to);
	uint32_t length = (uint32_t)(packer->reversed.length - *entry);
	bool returns = decision->code == BPF_RETURN;
	if (length < LONGEST_JUMP)
		return;
	put(packer, (struct bpf_instruction){ .code = returns ? BPF_RETURN : BPF_JUMP,
					      .k = returns ? decision->k : length });
	*entry = packer->reversed.length;
}

/* The false outcome is placed last, and so directly after its test, which saves the kernel a jump. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void place(struct packer *packer, size_t index)
{
	const struct packed_test *decision = &packer->decisions[index];
	struct bpf_instruction made = { .code = (uint16_t)decision->code, .k = decision->k };
	if (packer->test_at[index])
		return;
	if (decision->code != BPF_RETURN) {
		place(packer, decision->if_true);
		place(packer, decision->if_false);
		bring_near(packer, decision, decision->if_true);
		bring_near(packer, decision, decision->if_false);
		made.if_true = jump_to(packer, decision, decision->if_true);
		made.if_false = jump_to(packer, decision, decision->if_false);
	}
	put(packer, made);
	packer->test_at[index] = packer->reversed.length;
	if (packer->needs_load[index] && decision->operand.mask != UINT32_MAX)
		put(packer,
		    (struct bpf_instruction){ .code = BPF_AND, .k = decision->operand.mask });
	if (packer->needs_load[index])
		put(packer,
		    (struct bpf_instruction){ .code = BPF_LOAD, .k = decision->operand.offset });
	packer->load_at[index] = packer->reversed.length;
}

static void mark_loads(struct packer *packer, size_t root)
{
	packer->needs_load[root] = true;
	for (size_t i = 0; i < packer->count; i++) {
		const struct packed_test *from = &packer->decisions[i];
		const size_t outcomes[] = { from->if_true, from->if_false };
		for (size_t j = 0; from->code != BPF_RETURN && j < 2; j++)
			packer->needs_load[outcomes[j]] |=
				!shares_operand(from, &packer->decisions[outcomes[j]]);
	}
}

/* The filter must refuse other architectures, and numbers past the reviewed ones, all alike. */
void filter_pack(struct program *program, uint32_t architecture)
{
	static struct packer packer;
	size_t outcomes[UNREVIEWED + 1];
	packer.source = program;
	struct fact machine = { { DATA_ARCHITECTURE, UINT32_MAX }, 0, NULL };
	struct fact call = { { DATA_NUMBER, UINT32_MAX }, 0, &machine };
	size_t foreign = evaluate(&packer, 0, (struct operand){ 0 }, &call);
	machine.value = architecture;
	for (; call.value <= UNREVIEWED; call.value++)
		outcomes[call.value] = evaluate(&packer, 0, (struct operand){ 0 }, &call);
	size_t native = branch(&packer, outcomes, 0, UNREVIEWED);
	size_t root =
		test_word(&packer, DATA_ARCHITECTURE, BPF_IF_EQUAL, architecture, native, foreign);

	mark_loads(&packer, root);
	place(&packer, root);
	program->length = packer.reversed.length;
	for (size_t i = 0; i < program->length; i++)
		program->code[i] = packer.reversed.code[program->length - 1 - i];
}
