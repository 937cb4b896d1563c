#include "freed.h"

#include "peek.h"

enum {
	ALIGNMENT = 16,
	HEADER_SIZE = 16, /* the size of the block before, and this one's with its flags */
	BACK_LINK = HEADER_SIZE + 8,
	MASK_SHIFT = 12, /* from glibc 2.32, a link is xor-ed with its own address, shifted */
	ADDRESS_BITS = 48,
	/* Of the block that holds a thread's cache, in glibc 2.28 and 2.29, and in 2.30 and 2.31.
	 */
	OLDER_CACHE_SIZE = 0x250,
	OLD_CACHE_SIZE = 0x290,
};

static bool could_be_address(uintptr_t word, uintptr_t alignment)
{
	return word % alignment == 0 && word >> ADDRESS_BITS == 0 && word > MAX_PAGE_SIZE;
}

static bool could_be_block(uintptr_t address)
{
	return could_be_address(address, ALIGNMENT);
}

static uintptr_t word_at(uintptr_t address)
{
	uintptr_t word = 0;

	read_untrusted(&word, address, sizeof(word));
	return word;
}

static uintptr_t size_of(uintptr_t block)
{
	return word_at(block - sizeof(uintptr_t)) & -(uintptr_t)ALIGNMENT;
}

static bool is_as_small_as(uintptr_t block, uintptr_t other)
{
	uintptr_t size = could_be_block(other) ? size_of(block) : 0;

	return size && size < PAGE && size == size_of(other);
}

/* A plain link looks like a program's own. But the word after it leads to the thread's cache. */
static bool is_in_old_cache(uintptr_t block, uintptr_t next)
{
	uintptr_t cache = !next || could_be_block(next) ? word_at(block + sizeof(next)) : 0;
	uintptr_t size = could_be_block(cache) ? size_of(cache) : 0;

	return size == OLDER_CACHE_SIZE || size == OLD_CACHE_SIZE;
}

bool is_freed(uintptr_t address, uintptr_t first)
{
	uintptr_t next = first ^ address >> MASK_SHIFT;

	if (!could_be_block(address))
		return false;
	/* Small blocks are on singly linked lists, each for one size. Some lead to headers. */
	if (!next || is_as_small_as(address, next) || is_as_small_as(address, next + HEADER_SIZE) ||
	    is_as_small_as(address, first + HEADER_SIZE) || is_in_old_cache(address, first))
		return true;
	/* The others are on doubly linked ones, which lead to headers or to a list's head. */
	return could_be_address(first, sizeof(first)) &&
	       word_at(first + BACK_LINK) == address - HEADER_SIZE;
}
