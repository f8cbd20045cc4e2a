/* Bulk allocation: nothing is freed singly and no caller checks for NULL. */
#ifndef LANDSTRIP_ARENA_H
#define LANDSTRIP_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __MINGW32__
#define PRINTF_LIKE(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#endif
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A zeroed arena is ready for use. */
struct arena {
	struct arena_block *head;
	/* Where to go when memory runs out. Without it the process reports that and exits. */
	jmp_buf *on_exhausted;
};

struct bytes {
	const unsigned char *data;
	size_t size;
};

struct strings {
	const char **items;
	size_t count;
};

/*
 * For an arena that is about to grow by megabytes. Where the system has large pages, one fault then
 * does the work of hundreds, and a fork and an exit have less to do.
 */
void arena_expect_much(struct arena *arena);
/* Memory comes back zeroed. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length)
	__attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Makes room for one more item in an array that only this function has ever sized. */
void *arena_extend(struct arena *arena, void *items, size_t count, size_t size)
	__attribute__((returns_nonnull));
/* Forgets every allocation, and keeps the first block for the next use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

void strings_add(struct arena *arena, struct strings *list, const char *text);
void strings_add_all(struct arena *arena, struct strings *list, struct strings more);
bool strings_have(struct strings list, const char *text);
/* An empty list has a null array, which qsort must not be given. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
/* Sorts `all` in place, and returns a new list of its texts without the repeats. */
struct strings strings_sorted_once(struct arena *arena, struct strings all);

#define STRINGS_OF(array) ((struct strings){ (const char **)(array), COUNT_OF(array) })
#define arena_new(arena, type) ((type *)arena_alloc((arena), 1, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc((arena), (count), sizeof(type)))
/* Appends a zeroed item and yields its address. Earlier items may move. */
#define arena_push(arena, items, count)                                                            \
	((items) = arena_extend((arena), (void *)(items), (count), sizeof(__typeof__(*(items)))),  \
	 &(items)[(count)++])

#endif
