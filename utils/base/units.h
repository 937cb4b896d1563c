/* Numbers, times and sizes, to and from text. Times are in nanoseconds. */
#pragma once

#include <time.h>

#include "base/buffer.h"

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL

enum {
	DURATION_WIDTH = 10,
	TIMESTAMP_WIDTH = 18
};

/* The following functions run for every line of a replay, so they avoid printf. */
void put_decimal(struct buffer *out, uint64_t value);
void put_signed(struct buffer *out, int64_t value);
void put_hex(struct buffer *out, uint64_t value);
void put_padded(struct buffer *out, uint64_t value, unsigned width, char padding);

/* "  1.250 ms", or blanks for 0. */
void put_duration(struct buffer *out, uint64_t time);

/* "1.250 ms", or "0 us", for a sentence. */
void put_short_duration(struct buffer *out, uint64_t time);

/* Seconds with nine decimals. */
void put_timestamp(struct buffer *out, uint64_t time);

/* "1.5 MB". */
void put_size(struct buffer *out, uint64_t bytes);

/* "1,234,567". */
void put_grouped(struct buffer *out, uint64_t value);

/* Right-aligns what was written since `start`. */
void pad_left(struct buffer *out, size_t start, size_t width);

/* "1.5ms", "1000 us", "2min". A bare number counts in `bare_unit`. */
bool parse_time(const char *text, uint64_t bare_unit, uint64_t *time);

/* Parses "4096", "2M", "1.5GB" or "64KiB". The units are powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count);

static inline uint64_t nanoseconds_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t monotonic_time(void);
