#include "abi.h"

#include <ctype.h>

#include "cpu.h"

enum {
	REGISTERS = 8, /* of each kind */
	DWARF_V0 = 64,
	WORD = 8,
	MAX_IN_INTEGER_REGISTERS = 16,
	MAX_HOMOGENEOUS_MEMBERS = 4,
};

/* The class of a byte of a float is the size of that float. */
enum {
	CLASS_VECTOR = 0x20, /* added to the size */
	CLASS_INTEGER = 0x40,
};

struct passing scalar_passing(uint64_t size, enum scalar_kind kind)
{
	struct passing passing = { size, .alignment = MAX(size, 1) };
	bool is_integer = kind == SCALAR_INTEGER || size > 2UL * WORD;

	memset(passing.byte_classes,
	       is_integer ? CLASS_INTEGER : (int)size | (kind == SCALAR_VECTOR ? CLASS_VECTOR : 0),
	       MIN(size, MAX_IN_REGISTERS));
	return passing;
}

uint8_t merged_class(uint8_t left, uint8_t right)
{
	return left && right && left != right ? CLASS_INTEGER : MAX(left, right);
}

/* If it is up to four floats or vectors of one type and nothing else, the size of one. Else 0. */
static unsigned homogeneous_member_size(const struct passing *passing)
{
	unsigned size = passing->byte_classes[0] % CLASS_VECTOR;

	if (!size || passing->size > (uint64_t)MAX_HOMOGENEOUS_MEMBERS * size)
		return 0;
	for (size_t i = 1; i < passing->size; i++)
		if (passing->byte_classes[i] != passing->byte_classes[0])
			return 0;
	return size;
}

bool is_passed_as_integers(const struct passing *passing)
{
	return !homogeneous_member_size(passing);
}

bool is_passed_by_address(const struct passing *passing)
{
	return passing->is_by_reference ||
	       (passing->size > MAX_IN_INTEGER_REGISTERS && is_passed_as_integers(passing));
}

static unsigned words_of(uint64_t size)
{
	return (unsigned)(size + WORD - 1) / WORD;
}

static struct place vector_place(unsigned number, enum vector_word word)
{
	return (struct place){ FROM_VECTOR_REGISTER, (uint16_t)(number * VECTOR_WORDS + word) };
}

/* Each member has a register to itself. */
static unsigned place_in_vectors(unsigned first, unsigned member_size, uint64_t size,
                                 struct place *places)
{
	for (unsigned i = 0; i < words_of(size); i++)
		places[i] = vector_place(first + i * WORD / member_size,
		                         member_size > WORD                           ? i % 2
		                         : member_size == WORD || member_size == size ? VECTOR_LOW
		                         : member_size == sizeof(float) ? VECTOR_SINGLES
		                                                        : VECTOR_HALVES);
	return words_of(size);
}

unsigned place_argument(struct argument_cursor *cursor, const struct passing *passing,
                        struct place *places)
{
	unsigned member_size = homogeneous_member_size(passing), words = words_of(passing->size);
	bool is_wide = passing->alignment > WORD;

	/* Once a value has not fitted, no later one of its kind gets a register. */
	if (member_size) {
		unsigned first = cursor->vectors;

		cursor->vectors += (unsigned)passing->size / member_size;
		if (cursor->vectors <= REGISTERS)
			return place_in_vectors(first, member_size, passing->size, places);
	} else {
		unsigned first = cursor->integers + (is_wide && words ? cursor->integers % 2 : 0);

		cursor->integers = first + words;
		if (cursor->integers <= REGISTERS) {
			for (unsigned i = 0; i < words; i++)
				places[i] = nth_argument(false, first + i);
			return words;
		}
	}
	cursor->stack_words += is_wide ? cursor->stack_words % 2 : 0;
	places[0] = (struct place){ FROM_STACK, (uint16_t)MIN(cursor->stack_words, UINT16_MAX) };
	cursor->stack_words += words;
	return 1;
}

unsigned place_result(const struct passing *passing, struct place *places)
{
	return is_passed_by_address(passing)
	               ? 0
	               : place_argument(&(struct argument_cursor){ 0 }, passing, places);
}

struct place nth_argument(bool is_float, unsigned number)
{
	if (number >= REGISTERS)
		return (struct place){ FROM_STACK, (uint16_t)(number - REGISTERS) };
	return is_float ? vector_place(number, VECTOR_LOW)
	                : (struct place){ FROM_INTEGER_REGISTER, (uint16_t)number };
}

bool place_of_register(const char *name, struct place *place)
{
	int letter = tolower((unsigned char)name[0]);

	if (!letter || !strchr("xwvqds", letter) || name[1] < '0' || name[1] >= '0' + REGISTERS ||
	    name[2])
		return false;
	*place = nth_argument(letter != 'x' && letter != 'w', (unsigned)(name[1] - '0'));
	return true;
}

bool place_of_dwarf_register(unsigned number, struct place *place)
{
	if (number >= REGISTERS && number - DWARF_V0 >= REGISTERS)
		return false;
	*place = nth_argument(number >= DWARF_V0, number % REGISTERS);
	return true;
}

/* The members of a struct of floats or vectors are in consecutive registers, whatever their size.
 */
unsigned place_in_named_registers(const char *const *names, unsigned count, size_t size,
                                  struct place *places)
{
	for (unsigned i = 0; i < MAX_PLACES; i++)
		place_of_register(names[MIN(i, count - 1)], &places[i]);

	size_t member_size = size % count ? 0 : size / count;
	if (places->source != FROM_VECTOR_REGISTER ||
	    (member_size != sizeof(float) && member_size != 2UL * WORD))
		return count;
	return place_in_vectors(places->index / VECTOR_WORDS, (unsigned)member_size, size, places);
}
