/* The subset construction over all the patterns at once, breadth first. */
#include "compiler/analysis/samples.h"

#include <string.h>

#include "policy/pattern.h"
#include "base/text.h"

enum { WORK_LIMIT = 300 * 1000 * 1000, MEMORY_LIMIT = 16 * 1000 * 1000, LAST_CHARACTER = 0x10ffff };

/* A place in a pattern: before one of its tokens, or at its end. */
struct position {
	struct pattern_token token;
	bool end;
	uint32_t group;
	bool settles; /* only stars are left, so the group matches whatever follows */
};

/*
 * A state is a rising list of positions. The first group_count positions belong to no pattern:
 * each says that its group is settled, and replaces the group's other positions.
 */
struct search {
	struct arena *arena;
	const struct sampling *sampling;
	size_t *work;
	struct position *positions;
	size_t position_count;
	uint32_t group_count;
	struct keyset alphabet, states, outcomes;
	struct strings state_names;
	size_t memory;
	uint32_t *reached, *next; /* a state that is being made */
	size_t reached_count;
	bool *settled;
};

static void add_character(struct text *out, uint32_t c)
{
	bool raw = c < 0x80 || (c >= UTF8_STRAY && c <= UTF8_STRAY + 0xff);
	int extra = raw ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
	unsigned char bytes[4] = { (unsigned char)(raw ? c : 0xff80U >> extra | c >> 6 * extra) };
	for (int i = 1; i <= extra; i++)
		bytes[i] = 0x80 | (c >> 6 * (extra - i) & 0x3f);
	text_add_bytes(out, bytes, (size_t)extra + 1);
}

static void add_letter(struct search *search, uint32_t c)
{
	bool surrogate =
		c >= 0xd800 && c < 0xe000 && (c < UTF8_STRAY + 0x80 || c > UTF8_STRAY + 0xff);
	if (c && c <= LAST_CHARACTER && !surrogate && c != (uint32_t)search->sampling->separator)
		keyset_add(&search->alphabet, &c, sizeof(c));
}

/* Every range of characters that the patterns treat alike begins or ends next to one they name. */
static void add_letters(struct search *search, const char *text, int offset)
{
	for (const char *end = text + strlen(text); text < end;)
		add_letter(search, utf8_next(&text, end) + (uint32_t)offset);
}

static void build_alphabet(struct search *search, const struct sample_pattern *patterns,
			   size_t count)
{
	/* Plain letters first, since the first name found is the one shown. */
	add_letters(search, "xyz", 0);
	static const int offsets[] = { 0, 1, -1 };
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		for (size_t j = 0; j < count; j++)
			add_letters(search, patterns[j].text, offsets[i]);
	add_letters(search, ".0<>\xff\xee\x80\x80", 0);
	if (search->sampling->fold_case)
		add_letters(search, "abcdefghijklmnopqrstuvw@[`{", 0);
}

static void reach(struct search *search, uint32_t at)
{
	for (;; at++) {
		const struct position *position = &search->positions[at];
		search->settled[position->group] |= position->settles;
		if (!search->reached_count || search->reached[search->reached_count - 1] < at)
			search->reached[search->reached_count++] = at;
		if (position->end || position->token.type != TOKEN_STAR)
			return;
	}
}

static void add_positions(struct search *search, const struct sample_pattern *pattern)
{
	const char *at = pattern->text, *end = at + strlen(at);
	for (bool last = false; !last;) {
		struct position *position =
			arena_push(search->arena, search->positions, search->position_count);
		position->group = (uint32_t)pattern->group;
		position->end = last = at == end;
		position->settles = !last && !at[strspn(at, "*")];
		if (!last)
			position->token = pattern_next(&at, end);
	}
}

/* Turns what was reached into a state in `next`, and returns its size. */
static size_t settle(struct search *search)
{
	size_t count = 0;
	for (uint32_t group = 0; group < search->group_count; group++)
		if (search->settled[group])
			search->next[count++] = group;
	for (size_t i = 0; i < search->reached_count; i++)
		if (!search->settled[search->positions[search->reached[i]].group])
			search->next[count++] = search->reached[i];
	memset(search->settled, 0, search->group_count);
	search->reached_count = 0;
	return count * sizeof(uint32_t);
}

static size_t step(struct search *search, struct bytes state, uint32_t c)
{
	const uint32_t *places = (const void *)state.data;
	size_t count = state.size / sizeof(*places);
	for (size_t i = 0; i < count; i++) {
		const struct position *position = &search->positions[places[i]];
		if (places[i] < search->group_count)
			search->settled[places[i]] = true;
		else if (!position->end && position->token.type == TOKEN_STAR)
			reach(search, places[i]);
		else if (!position->end &&
			 pattern_token_matches(position->token, c, search->sampling->fold_case))
			reach(search, places[i] + 1);
	}
	*search->work += count + search->group_count + 1;
	return settle(search);
}

/* Whether no earlier name matched just the groups that the state in `next` does. */
static bool is_new_outcome(struct search *search, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint32_t); i++) {
		const struct position *position = &search->positions[search->next[i]];
		search->settled[position->group] |= position->end;
	}
	bool fresh = keyset_add(&search->outcomes, search->settled, search->group_count);
	memset(search->settled, 0, search->group_count);
	return fresh;
}

static void begin(struct search *search, const struct sample_pattern *patterns, size_t count)
{
	struct arena *arena = search->arena;
	search->alphabet.arena = search->states.arena = search->outcomes.arena = arena;
	for (size_t i = 0; i < count; i++)
		if (patterns[i].group >= search->group_count)
			search->group_count = (uint32_t)patterns[i].group + 1;
	for (uint32_t group = 0; group < search->group_count; group++)
		*arena_push(arena, search->positions, search->position_count) =
			(struct position){ .end = true, .group = group };
	for (size_t i = 0; i < count; i++)
		add_positions(search, &patterns[i]);
	search->reached = arena_array(arena, uint32_t, search->position_count);
	search->next = arena_array(arena, uint32_t, search->position_count);
	search->settled = arena_array(arena, bool, search->group_count);
	build_alphabet(search, patterns, count);
}

static void expand(struct search *search, struct bytes state, const char *name,
		   struct strings *found)
{
	for (size_t i = 0; i < search->alphabet.count; i++) {
		uint32_t c;
		memcpy(&c, search->alphabet.keys[i].data, sizeof(c));
		size_t size = step(search, state, c);
		if (!keyset_add(&search->states, search->next, size))
			continue;
		struct text longer = { .arena = search->arena };
		text_add(&longer, name);
		add_character(&longer, c);
		strings_add(search->arena, &search->state_names, longer.data);
		search->memory += size + search->group_count + longer.capacity;
		if (is_new_outcome(search, size))
			strings_add(search->arena, found, longer.data);
	}
}

static bool explore(struct search *search, struct strings *found)
{
	/* The start is kept out of the set, since the empty name is no name. */
	for (uint32_t at = search->group_count; at < search->position_count; at++)
		if (at == search->group_count || search->positions[at - 1].end)
			reach(search, at);
	size_t size = settle(search);
	const void *start = arena_strndup(search->arena, (const char *)search->next, size);
	expand(search, (struct bytes){ start, size }, "", found);
	for (size_t i = 0; i < search->states.count; i++) {
		if (*search->work > WORK_LIMIT || search->memory > MEMORY_LIMIT)
			return false;
		expand(search, search->states.keys[i], search->state_names.items[i], found);
	}
	return true;
}

static const char *literal_pattern(struct arena *arena, const char *name)
{
	struct text out = { .arena = arena };
	for (; *name; name++)
		text_printf(&out, strchr("*?[", *name) ? "[%c]" : "%c", *name);
	return text_string(&out);
}

static bool run_round(struct arena *arena, struct sampling *sampling, struct keyset *avoided,
		      size_t *work, struct strings *names)
{
	struct arena scratch = { 0 };
	struct search search = { .arena = &scratch, .sampling = sampling, .work = work };
	struct strings found = { 0 };
	begin(&search, sampling->patterns, sampling->pattern_count);
	bool complete = explore(&search, &found);
	*names = (struct strings){ 0 };
	for (size_t i = 0; i < found.count; i++) {
		const char *name = fold_name(arena, found.items[i], sampling->fold_case);
		if (!keyset_has_text(sampling->taken, name))
			strings_add(arena, names, name);
		else if (keyset_add_text(avoided, name))
			arena_push(arena, sampling->patterns, sampling->pattern_count)->text =
				literal_pattern(arena, name);
	}
	arena_free(&scratch);
	return complete;
}

/*
 * A sample that turns out to be taken becomes a pattern, which makes the next round find another
 * name in its place. Few ever do, whereas the taken names may be very many.
 */
bool samples_find(struct arena *arena, struct sampling sampling, struct strings *names)
{
	struct keyset avoided = { .arena = arena };
	/* Group 0 holds the taken names met so far. */
	for (size_t i = 0; i < sampling.pattern_count; i++)
		sampling.patterns[i].group++;
	for (size_t work = 0;;) {
		size_t before = avoided.count;
		bool complete = run_round(arena, &sampling, &avoided, &work, names);
		if (complete && avoided.count > before)
			continue;
		for (size_t i = 0; i < avoided.count; i++)
			strings_add(arena, names, keyset_text(&avoided, i));
		return complete;
	}
}
