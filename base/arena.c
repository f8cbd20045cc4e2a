#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "base/format.h"

enum { BLOCK_SIZE = 32 * 1024, ALIGNMENT = 16, FIRST_CAPACITY = 8 };

struct arena_block {
	struct arena_block *next;
	size_t size, used;
	_Alignas(ALIGNMENT) unsigned char data[];
};

static _Noreturn void exhausted(const struct arena *arena)
{
	if (arena->on_exhausted)
		longjmp(*arena->on_exhausted, 1);
	static const char trap[] = "{\"kind\":\"internal\",\"code\":\"INTERNAL_ERROR\",\"message\":"
				   "\"out of memory\"}\n";
	(void)!write(STDERR_FILENO, trap, sizeof(trap) - 1);
	_Exit(1);
}

void arena_expect_much(struct arena *arena)
{
	(void)arena;
#ifdef MADV_HUGEPAGE
	enum { LARGE_PAGE = 2 << 20, SIZE = 2 * LARGE_PAGE };
	struct arena_block *block = aligned_alloc(LARGE_PAGE, SIZE);
	if (!block)
		return;
	madvise(block, SIZE, MADV_HUGEPAGE);
	*block = (struct arena_block){ .next = arena->head, .size = SIZE - sizeof(*block) };
	arena->head = block;
#endif
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t wanted;
	if (__builtin_mul_overflow(count, size, &wanted) || wanted > SIZE_MAX / 2)
		exhausted(arena);
	wanted = (wanted + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);

	struct arena_block *block = arena->head;
	if (!block || block->size - block->used < wanted) {
		size_t room = wanted > BLOCK_SIZE ? wanted : BLOCK_SIZE;
		block = malloc(sizeof(*block) + room);
		if (!block)
			exhausted(arena);
		*block = (struct arena_block){ .next = arena->head, .size = room };
		arena->head = block;
	}
	void *memory = block->data + block->used;
	block->used += wanted;
	return memset(memory, 0, wanted);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1, 1);
	return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	char small[256];
	va_list again;
	va_copy(again, args);
	size_t length = vformat_into(small, sizeof(small), format, again);
	va_end(again);
	if (length < sizeof(small))
		return arena_strndup(arena, small, length);
	char *text = arena_alloc(arena, length + 1, 1);
	vformat_into(text, length + 1, format, args);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

/* Capacity is the next power of two, so arrays need not store it. */
void *arena_extend(struct arena *arena, void *items, size_t count, size_t size)
{
	if (count == 0)
		return arena_alloc(arena, FIRST_CAPACITY, size);
	if (count < FIRST_CAPACITY || (count & (count - 1))) {
		memset((char *)items + count * size, 0, size);
		return items;
	}
	return memcpy(arena_alloc(arena, count * 2, size), items, count * size);
}

void arena_reset(struct arena *arena)
{
	while (arena->head && arena->head->next) {
		struct arena_block *block = arena->head;
		arena->head = block->next;
		free(block);
	}
	if (arena->head)
		arena->head->used = 0;
}

void arena_free(struct arena *arena)
{
	arena_reset(arena);
	free(arena->head);
	arena->head = NULL;
}

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
	*arena_push(arena, list->items, list->count) = text;
}

void strings_add_all(struct arena *arena, struct strings *list, struct strings more)
{
	for (size_t i = 0; i < more.count; i++)
		strings_add(arena, list, more.items[i]);
}

bool strings_have(struct strings list, const char *text)
{
	for (size_t i = 0; i < list.count; i++)
		if (!strcmp(list.items[i], text))
			return true;
	return false;
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, size, compare);
}

static int compare_strings(const void *first, const void *second)
{
	return strcmp(*(const char *const *)first, *(const char *const *)second);
}

struct strings strings_sorted_once(struct arena *arena, struct strings all)
{
	struct strings unique = { 0 };
	sort_items((void *)all.items, all.count, sizeof(*all.items), compare_strings);
	for (size_t i = 0; i < all.count; i++)
		if (!i || strcmp(all.items[i - 1], all.items[i]) != 0)
			strings_add(arena, &unique, all.items[i]);
	return unique;
}
