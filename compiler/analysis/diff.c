#include "compiler/analysis/diff.h"

void diff_note(struct comparison *comparison, bool widened, struct change change)
{
	struct changes *changes = widened ? &comparison->widened : &comparison->narrowed;
	*arena_push(comparison->arena, changes->items, changes->count) = change;
}

void diff_note_unproved(struct comparison *comparison, const char *operation)
{
	diff_note(comparison, true, (struct change){ .operation = operation });
}
