#include "base/format.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct formatter {
	char *buffer;
	size_t size, length;
	const char *at;
	va_list args;
};

static void put(struct formatter *out, const char *text, size_t length)
{
	size_t left = out->length < out->size ? out->size - out->length - 1 : 0;
	if (left)
		memcpy(out->buffer + out->length, text, length < left ? length : left);
	out->length += length;
}

static bool skip(struct formatter *out, char expected)
{
	return *out->at == expected && ++out->at;
}

static int read_count(struct formatter *out)
{
	int count = 0;
	if (skip(out, '*'))
		return va_arg(out->args, int);
	while (*out->at >= '0' && *out->at <= '9')
		count = count * 10 + (*out->at++ - '0');
	return count;
}

/* Reads the size too, and leaves the conversion's letter to be read. */
static uint64_t read_integer(struct formatter *out)
{
	if (skip(out, 'z') || *out->at == 'p')
		return va_arg(out->args, size_t);
	bool is_long = skip(out, 'l');
	if (skip(out, 'l'))
		return va_arg(out->args, unsigned long long);
	if (*out->at == 'd')
		return (uint64_t)(is_long ? va_arg(out->args, long) : va_arg(out->args, int));
	return is_long ? va_arg(out->args, unsigned long) : va_arg(out->args, unsigned);
}

/* Writes backwards from `end`, and gives the start. */
static char *spell_integer(char *end, uint64_t value, char letter)
{
	if (!letter || !strchr("duoxXp", letter))
		abort();
	const char *digits = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	unsigned base = letter == 'd' || letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
	bool negative = letter == 'd' && (int64_t)value < 0;
	value = negative ? -value : value;
	do
		*--end = digits[value % base];
	while (value /= base);
	if (negative)
		*--end = '-';
	return end;
}

static void convert(struct formatter *out)
{
	bool left = skip(out, '-'), zeros = skip(out, '0');
	int width = read_count(out);
	char spelled[24], *end = spelled + sizeof(spelled);
	const char *text = spelled;
	size_t length = 1, most = skip(out, '.') ? (size_t)read_count(out) : SIZE_MAX;
	if (skip(out, 's')) {
		text = va_arg(out->args, const char *);
		text = text ? text : "(null)";
		length = most > INT32_MAX ? strlen(text) : strnlen(text, most);
	} else if (*out->at == 'c' || *out->at == '%') {
		*spelled = (char)(*out->at++ == 'c' ? va_arg(out->args, int) : '%');
	} else {
		uint64_t value = read_integer(out);
		text = spell_integer(end, value, *out->at++);
		length = (size_t)(end - text);
	}
	/* The text goes before the padding, or after it; zeros come between a sign and its digits. */
	size_t ahead = left || width < 0 ? length : zeros && *text == '-';
	put(out, text, ahead);
	for (size_t filled = length; filled < (size_t)abs(width); filled++)
		put(out, zeros ? "0" : " ", 1);
	put(out, text + ahead, length - ahead);
}

size_t vformat_into(char *buffer, size_t size, const char *format, va_list args)
{
	struct formatter out = { .buffer = buffer, .size = size, .at = format };
	va_copy(out.args, args);
	while (*out.at) {
		size_t plain = strcspn(out.at, "%");
		put(&out, out.at, plain);
		out.at += plain;
		if (skip(&out, '%'))
			convert(&out);
	}
	va_end(out.args);
	if (size)
		buffer[out.length < size ? out.length : size - 1] = '\0';
	return out.length;
}

size_t format_into(char *buffer, size_t size, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	size_t length = vformat_into(buffer, size, format, args);
	va_end(args);
	return length;
}
