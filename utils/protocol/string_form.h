/* Where the text of a C++ string lies, in each standard library, and how wide a character is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum string_layout {
	STRING_GNU,        /* address, length, and then a capacity or a short text */
	STRING_GNU_SHARED, /* the old ABI: an address, with length and capacity before the text */
	STRING_LLVM,       /* capacity, length, address; or a length byte and a short text */
	STRING_LLVM_V2,    /* address, length, capacity; or a short text and a length byte */
};

enum {
	STRING_FORM_BITS = 4,
	MAX_STRING_WORDS = 4,
	SHARED_STRING_HEADER = 24
};

/* A form is a layout, and the logarithm of a character's size. That of a `char *` is 0. */
static inline unsigned string_form(enum string_layout layout, unsigned unit_shift)
{
	return layout | unit_shift << 2;
}

static inline enum string_layout layout_of(unsigned form)
{
	return (enum string_layout)(form & 3);
}

static inline unsigned unit_of(unsigned form)
{
	return 1U << (form >> 2 < 2 ? form >> 2 : 2);
}

static inline unsigned string_object_size(unsigned form)
{
	return layout_of(form) == STRING_GNU ? 32 : layout_of(form) == STRING_GNU_SHARED ? 8 : 24;
}

/* libstdc++'s views have the length first. */
static inline bool view_has_address_first(unsigned form)
{
	return layout_of(form) >= STRING_LLVM;
}

struct string_text {
	uint64_t address;
	uint64_t length, capacity; /* in characters. It is no string if the length is greater */
};

/* `words` are those of the string at `object`, which is not of STRING_GNU_SHARED. */
static inline struct string_text find_string_text(unsigned form, uint64_t object,
                                                  const uint64_t words[MAX_STRING_WORDS])
{
	const unsigned unit = unit_of(form);

	if (layout_of(form) == STRING_GNU)
		return (struct string_text){ words[0], words[1],
			                     words[0] == object + 16 ? 15 / unit : words[2] };
	if (layout_of(form) == STRING_LLVM)
		return words[0] & 1 ? (struct string_text){ words[2], words[1], words[0] }
		                    : (struct string_text){ object + unit, (words[0] & 0xff) >> 1,
			                                    23 / unit - 1 };
	return words[2] >> 63 ? (struct string_text){ words[0], words[1], words[2] << 1 >> 1 }
	                      : (struct string_text){ object, words[2] >> 56, 23 / unit - 1 };
}
