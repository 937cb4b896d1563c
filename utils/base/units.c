#include "base/units.h"

#include <ctype.h>
#include <time.h>

enum {
	MAX_DIGITS = 20
};

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

struct unit {
	const char *name;
	uint64_t factor;
};

static unsigned count_digits(uint64_t value)
{
	static const uint64_t powers[MAX_DIGITS] = { 0,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
		                                     1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
		                                     1e14, 1e15, 1e16, 1e17, 1e18, 1e19 };
	unsigned guess = (64 - (unsigned)__builtin_clzll(value | 1)) * 1233 >> 12; /* log10(2) */

	return guess + (value >= powers[guess]);
}

/* Writes backwards from `end`, two digits at a time. */
static void write_digits(uint8_t *end, uint64_t value)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930"
				    "31323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374757677787980"
				    "81828384858687888990919293949596979899";

	for (; value >= 100; value /= 100)
		memcpy(end -= 2, pairs + value % 100 * 2, 2);
	if (value >= 10)
		memcpy(end - 2, pairs + value * 2, 2);
	else
		end[-1] = (uint8_t)('0' + value);
}

void put_padded(struct buffer *out, uint64_t value, unsigned width, char padding)
{
	unsigned length = MAX(count_digits(value), MIN(width, MAX_DIGITS));

	if (!buffer_reserve(out, MAX_DIGITS))
		return;
	memset(out->data + out->size, padding, MAX_DIGITS);
	out->size += length;
	write_digits(out->data + out->size, value);
}

void put_decimal(struct buffer *out, uint64_t value)
{
	put_padded(out, value, 0, ' ');
}

void put_signed(struct buffer *out, int64_t value)
{
	if (value < 0)
		buffer_put_byte(out, '-');
	put_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void put_hex(struct buffer *out, uint64_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		buffer_put_byte(out, (uint8_t) "0123456789abcdef"[value >> shift & 15]);
}

void put_duration(struct buffer *out, uint64_t time)
{
	const char *layout = "  0.000 us";
	uint64_t thousandths = time;

	if (!buffer_reserve(out, DURATION_WIDTH))
		return;
	/* Each unit lasts until its three digits are full. */
	if (UNLIKELY(time >= 1000 * MINUTE)) {
		layout = "  0.000  h";
		thousandths = MIN(time / (HOUR / 1000), 999999);
	} else if (UNLIKELY(time >= 1000 * SECOND)) {
		layout = "  0.000  m";
		thousandths = time / (MINUTE / 1000);
	} else if (time >= SECOND) {
		layout = "  0.000  s";
		thousandths = time / MILLISECOND;
	} else if (time >= MILLISECOND) {
		layout = "  0.000 ms";
		thousandths = time / MICROSECOND;
	}

	uint8_t *field = out->data + out->size;
	out->size += DURATION_WIDTH;
	memcpy(field, time ? layout : "          ", DURATION_WIDTH);
	if (time) {
		write_digits(field + 3, thousandths / 1000);
		write_digits(field + 7, thousandths % 1000);
	}
}

void put_short_duration(struct buffer *out, uint64_t time)
{
	AUTO_BUFFER struct buffer padded = { 0 };

	put_duration(&padded, time);

	const char *number = buffer_text(&padded) + strspn(buffer_text(&padded), " ");
	buffer_put_text(out, time ? number : "0 us");
}

void put_timestamp(struct buffer *out, uint64_t time)
{
	put_decimal(out, time / SECOND);
	buffer_put_byte(out, '.');
	put_padded(out, time % SECOND, 9, '0');
}

void put_size(struct buffer *out, uint64_t bytes)
{
	const char *prefix = "KMGT";
	double scaled = (double)bytes / 1024;

	for (; scaled >= 1024 && prefix[1]; prefix++)
		scaled /= 1024;
	buffer_printf(out, "%.1f %cB", scaled, *prefix);
}

void put_grouped(struct buffer *out, uint64_t value)
{
	uint64_t group = 1;

	while (value / group >= 1000)
		group *= 1000;
	put_decimal(out, value / group);
	while ((group /= 1000)) {
		buffer_put_byte(out, ',');
		put_padded(out, value / group % 1000, 3, '0');
	}
}

void pad_left(struct buffer *out, size_t start, size_t width)
{
	size_t length = out->size - start;

	if (length >= width || !buffer_reserve(out, width))
		return;
	memmove(out->data + start + width - length, out->data + start, length);
	memset(out->data + start, ' ', width - length);
	out->size = start + width;
}

/* Computes in integers, so that 0.1s is exactly a hundred million nanoseconds. */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t bare_unit,
                           uint64_t *value)
{
	unsigned __int128 digits = 0, divisor = 1;
	bool in_fraction = false, has_digit = false;

	text += strspn(text, " \t");
	for (; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction); text++) {
		if (*text == '.') {
			in_fraction = true;
			continue;
		}
		has_digit = true;
		digits = digits * 10 + (unsigned)(*text - '0');
		divisor *= in_fraction ? 10 : 1;
		if (digits > UINT64_MAX || divisor > UINT64_MAX)
			return false;
	}
	text += strspn(text, " \t");

	uint64_t factor = *text ? 0 : bare_unit;
	for (; units->name; units++)
		if (strcasecmp(text, units->name) == 0)
			factor = units->factor;
	if (!has_digit || !factor || digits * factor / divisor > INT64_MAX)
		return false;
	*value = (uint64_t)(digits * factor / divisor);
	return true;
}

bool parse_time(const char *text, uint64_t bare_unit, uint64_t *time)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "nsec", 1 },
		{ "us", MICROSECOND },
		{ "usec", MICROSECOND },
		{ "\u00b5s", MICROSECOND },
		{ "\u03bcs", MICROSECOND },
		{ "ms", MILLISECOND },
		{ "msec", MILLISECOND },
		{ "s", SECOND },
		{ "sec", SECOND },
		{ "m", MINUTE },
		{ "min", MINUTE },
		{ "h", HOUR },
		{ 0 },
	};

	return parse_quantity(text, units, bare_unit, time);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "b", 1 },
		{ "k", 1 << 10 },
		{ "kb", 1 << 10 },
		{ "kib", 1 << 10 },
		{ "m", 1 << 20 },
		{ "mb", 1 << 20 },
		{ "mib", 1 << 20 },
		{ "g", 1 << 30 },
		{ "gb", 1 << 30 },
		{ "gib", 1 << 30 },
		{ 0 },
	};

	return parse_quantity(text, units, 1, bytes);
}

bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count)
{
	static const struct unit none[] = { { 0 } };

	return !strchr(text, '.') && parse_quantity(text, none, 1, count) && *count >= lowest &&
	       *count <= highest;
}

uint64_t monotonic_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return nanoseconds_of(now);
}
