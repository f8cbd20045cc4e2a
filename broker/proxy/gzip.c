#include "broker/proxy/gzip.h"

#include "broker/proxy/libssl.h"

enum { PIECE_SIZE = 32 * 1024, EITHER_HEADER = 32 };

struct gzip {
	z_stream stream;
	struct mask mask;
	struct text held;
	size_t released; /* of `held`, by the last call */
	/* That many more may go once the mask has let go of all that they gave. */
	size_t waiting;
	uint64_t waiting_for, inflated;
};

static void *allocate(void *arena, unsigned count, unsigned size)
{
	return arena_alloc(arena, count, size);
}

static void leave(void *arena, void *memory)
{
	(void)arena;
	(void)memory;
}

struct gzip *gzip_new(const struct mask *mask)
{
	struct arena *arena = mask->held.arena;
	struct gzip *gzip = arena_new(arena, struct gzip);
	gzip->stream = (z_stream){ .zalloc = allocate, .zfree = leave, .opaque = arena };
	gzip->mask = *mask;
	gzip->mask.found = false;
	gzip->mask.held = gzip->held = (struct text){ .arena = arena };
	return openssl.inflateInit2_(&gzip->stream, MAX_WBITS + EITHER_HEADER, ZLIB_VERSION,
				     sizeof(z_stream))
		       ? NULL
		       : gzip;
}

bool gzip_pass(struct gzip *gzip, struct bytes *bytes, bool last)
{
	char piece[PIECE_SIZE];
	z_stream *stream = &gzip->stream;
	stream->next_in = (unsigned char *)bytes->data;
	stream->avail_in = (unsigned)bytes->size;
	do {
		stream->next_out = (unsigned char *)piece;
		stream->avail_out = sizeof(piece);
		int result = openssl.inflate(stream, Z_SYNC_FLUSH);
		if (result == Z_STREAM_END)
			result = openssl.inflateReset(stream);
		mask_pass(&gzip->mask, piece, sizeof(piece) - stream->avail_out, false);
		gzip->inflated += sizeof(piece) - stream->avail_out;
		if (gzip->mask.found || (result != Z_OK && result != Z_BUF_ERROR))
			return false;
	} while (stream->avail_in || !stream->avail_out);

	struct text *held = &gzip->held;
	text_drop(held, gzip->released);
	text_add_bytes(held, bytes->data, bytes->size);
	size_t tail = gzip->mask.held.length - gzip->mask.released;
	gzip->released = 0;
	if (last || gzip->inflated - tail >= gzip->waiting_for) {
		gzip->released = last || !tail ? held->length : gzip->waiting;
		gzip->waiting = held->length - gzip->released;
		gzip->waiting_for = gzip->inflated;
	}
	*bytes = (struct bytes){ (const unsigned char *)text_string(held), gzip->released };
	return true;
}
