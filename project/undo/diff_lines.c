/* Unified hunks, by the greedy method of Myers's "An O(ND) Difference Algorithm". */
#include <string.h>

#include "project/undo/diff.h"

/* Beyond this many edits, the rest of the file is shown as replaced. */
enum { CONTEXT = 3, MOST_EDITS = 2000 };

struct lines {
	struct line {
		struct bytes text;
		bool edited;
	} * items;
	long count;
};

static struct lines split(struct arena *arena, struct bytes rest)
{
	struct lines lines = { 0 };
	size_t count = 0;
	while (rest.size) {
		const unsigned char *end = memchr(rest.data, '\n', rest.size);
		size_t size = end ? (size_t)(end - rest.data) + 1 : rest.size;
		arena_push(arena, lines.items, count)->text = (struct bytes){ rest.data, size };
		rest = (struct bytes){ rest.data + size, rest.size - size };
	}
	lines.count = (long)count;
	return lines;
}

static bool same_line(struct lines old, long x, struct lines new, long y)
{
	return x < old.count && y < new.count &&old.items[x].text.size == new.items[y].text.size &&
	       !memcmp(old.items[x].text.data, new.items[y].text.data, old.items[x].text.size);
}

/* furthest[d][i] is how far into the old lines d edits get, of which i are removals. */
static bool came_by_adding(long *const *furthest, long d, long i)
{
	return i == 0 || (i < d && furthest[d - 1][i - 1] < furthest[d - 1][i]);
}

static void mark_edit(struct lines lines, long at)
{
	if (at < lines.count)
		lines.items[at].edited = true;
}

static void mark_path(long *const *furthest, long d, long i, struct lines old, struct lines new)
{
	for (long x = furthest[d][i]; x < old.count; x++)
		mark_edit(old, x);
	for (long y = furthest[d][i] + d - 2 * i; y < new.count; y++)
		mark_edit(new, y);
	for (; d > 0; d--) {
		if (came_by_adding(furthest, d, i))
			mark_edit(new, furthest[d - 1][i] + d - 1 - 2 * i);
		else
			mark_edit(old, furthest[d - 1][--i]);
	}
}

static void mark_edits(struct arena *arena, struct lines old, struct lines new)
{
	long **furthest = arena_array(arena, long *, MOST_EDITS + 1);
	for (long d = 0;; d++) {
		furthest[d] = arena_array(arena, long, (size_t)d + 1);
		for (long i = 0; i <= d; i++) {
			long x = !d                               ? 0
				 : came_by_adding(furthest, d, i) ? furthest[d - 1][i]
								  : furthest[d - 1][i - 1] + 1;
			while (same_line(old, x, new, x + d - 2 * i))
				x++;
			furthest[d][i] = x;
			bool done = x >= old.count && x + d - 2 * i >= new.count;
			if (done || !old.count || !new.count || (d == MOST_EDITS && 2 * i == d)) {
				mark_path(furthest, d, i, old, new);
				return;
			}
		}
	}
}

struct row {
	char sign;
	struct bytes text;
	long old, new; /* how many lines of each come before it */
};

static size_t interleave(struct row *rows, struct lines old, struct lines new)
{
	size_t count = 0;
	long x = 0;
	long y = 0;
	while (x < old.count || y < new.count) {
		bool removed = x < old.count && old.items[x].edited;
		bool added = !removed && (x >= old.count || (y < new.count &&new.items[y].edited));
		rows[count++] = (struct row){ removed ? '-'
					      : added ? '+'
						      : ' ',
					      added ? new.items[y].text : old.items[x].text, x, y };
		x += !added;
		y += !removed;
	}
	rows[count] = (struct row){ .old = x, .new = y };
	return count;
}

static void add_hunk(struct text *out, const struct row *row, const struct row *end)
{
	long old = end->old - row->old;
	long new = end->new - row->new;
	text_printf(out, "@@ -%ld,%ld +%ld,%ld @@\n", row->old + (old > 0), old,
		    row->new + (new > 0), new);
	for (; row < end; row++) {
		text_add_bytes(out, &row->sign, 1);
		text_add_bytes(out, row->text.data, row->text.size);
		if (row->text.data[row->text.size - 1] != '\n')
			text_add(out, "\n\\ No newline at end of file\n");
	}
}

void diff_add_hunks(struct text *out, struct bytes old, struct bytes new)
{
	struct lines before = split(out->arena, old);
	struct lines after = split(out->arena, new);
	mark_edits(out->arena, before, after);
	struct row *rows =
		arena_array(out->arena, struct row, (size_t)(before.count + after.count) + 1);
	size_t count = interleave(rows, before, after);
	for (size_t first = 0; first < count; first++) {
		if (rows[first].sign == ' ')
			continue;
		size_t last = first;
		for (size_t i = first; i < count && i <= last + CONTEXT + CONTEXT + 1; i++)
			last = rows[i].sign == ' ' ? last : i;
		add_hunk(out, rows + (first > CONTEXT ? first - CONTEXT : 0),
			 rows + (last + CONTEXT < count ? last + CONTEXT + 1 : count));
		first = last;
	}
}
