#include "freed.h"

#include "peek.h"

enum {
	ALIGNMENT = 16,
	HEADER_SIZE = 16, /* the size of the block before, and this one's with its flags */
	BACK_LINK = HEADER_SIZE + 8,
	MASK_SHIFT = 12, /* from glibc 2.32, a link is xor-ed with its own address, shifted */
	ADDRESS_BITS = 48,
};

static bool could_be_block(uintptr_t address)
{
	return address % ALIGNMENT == 0 && address >> ADDRESS_BITS == 0 && address > LARGEST_PAGE;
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

bool is_freed(uintptr_t address, uintptr_t first)
{
	uintptr_t next = first ^ address >> MASK_SHIFT, size;

	if (!could_be_block(address))
		return false;
	/* Small blocks are on singly linked lists, each for one size. Some lead to headers. */
	if (!next || (could_be_block(next) && (size = size_of(address)) && size < PAGE &&
	              (size == size_of(next) || size == size_of(next + HEADER_SIZE))))
		return true;
	/* The others are on doubly linked ones, which lead to headers. */
	return could_be_block(first) && word_at(first + BACK_LINK) == address - HEADER_SIZE;
}
