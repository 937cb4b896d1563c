#include "kernel/ftrace_page.h"

enum {
	WORD = sizeof(uint32_t),
	TYPE_BITS = 5,
	DELTA_BITS = 27,
	SIZE_BITS = 27,
	LOSS_BIT = 31,
	STAMP_BITS = 59,

	/* The types from 1 to 28 are records of that many words. */
	TYPE_LONG_RECORD = 0,
	TYPE_PADDING = 29,
	TYPE_LONG_DELTA = 30,
	TYPE_STAMP = 31,
};

struct ftrace_page ftrace_page_open(struct bytes page)
{
	const uint64_t time = bytes_fixed(&page, sizeof(uint64_t)),
		       commit = bytes_fixed(&page, sizeof(uint64_t));

	return (struct ftrace_page){ bytes_take(&page, commit % (1 << SIZE_BITS)), time,
		                     commit >> LOSS_BIT & 1 };
}

bool ftrace_page_next(struct ftrace_page *page, struct bytes *record)
{
	while (bytes_left(&page->rest)) {
		const uint64_t head = bytes_fixed(&page->rest, WORD),
			       type = head % (1 << TYPE_BITS);
		const bool has_word = type == TYPE_LONG_RECORD || type >= TYPE_PADDING;
		const uint64_t delta = head >> TYPE_BITS,
			       word = has_word ? bytes_fixed(&page->rest, WORD) : 0;

		if (type == TYPE_STAMP) {
			page->time =
				page->time >> STAMP_BITS << STAMP_BITS | word << DELTA_BITS | delta;
		} else if (type == TYPE_LONG_DELTA) {
			page->time += word << DELTA_BITS | delta;
		} else if (type == TYPE_PADDING && !delta) {
			return false;
		} else {
			page->time += delta;
			/* A length counts its own word. */
			*record = bytes_take(&page->rest, has_word ? word - WORD : type * WORD);
			if (type != TYPE_PADDING && !page->rest.failed)
				return true;
		}
	}
	return false;
}
