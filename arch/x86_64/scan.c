#include "scan.h"

#include <emmintrin.h>

#include "protocol/syscalls.h"

static bool is_wide_rex(uint8_t byte)
{
	return byte == 0x48 || byte == 0x4c;
}

/* Returns the kind of reference at `bytes`, and its length. */
static unsigned classify(const uint8_t *bytes, size_t left, uint32_t *length)
{
	uint8_t first = bytes[0], second = bytes[1];

	*length = 5;
	if (first == 0xe8 || first == 0xe9)
		return first == 0xe8 ? REFERENCE_CALL : REFERENCE_JUMP;
	*length = 6;
	if (first == 0x0f)
		return (second & 0xf0) == 0x80 ? REFERENCE_BRANCH : 0;
	if (first == 0xff)
		return second == 0x15   ? REFERENCE_SLOT_CALL
		       : second == 0x25 ? REFERENCE_SLOT_JUMP
		                        : 0;
	*length = 7;
	if (is_wide_rex(first) && left > 2 && (bytes[2] & 0xc7) == 0x05)
		return second == 0x8b   ? REFERENCE_SLOT_LOAD
		       : second == 0x8d ? REFERENCE_ADDRESS
		                        : 0;
	return 0;
}

static __m128i where(__m128i bytes, uint8_t mask, uint8_t value)
{
	return _mm_cmpeq_epi8(_mm_and_si128(bytes, _mm_set1_epi8((char)mask)),
	                      _mm_set1_epi8((char)value));
}

/* A bit for each of the next 16 bytes that may start a reference. It reads two bytes more. */
static unsigned candidates_at(const uint8_t *bytes, unsigned kinds)
{
	__m128i first = _mm_loadu_si128((const __m128i *)bytes),
		second = _mm_loadu_si128((const __m128i *)(bytes + 1));
	__m128i third = _mm_loadu_si128((const __m128i *)(bytes + 2)), found = _mm_setzero_si128();

	if (kinds & (REFERENCE_CALL | REFERENCE_JUMP))
		found |= where(first, 0xfe, 0xe8);
	if (kinds & REFERENCE_BRANCH)
		found |= where(first, 0xff, 0x0f) & where(second, 0xf0, 0x80);
	if (kinds & (REFERENCE_SLOT_CALL | REFERENCE_SLOT_JUMP))
		found |= where(first, 0xff, 0xff) & where(second, 0xcf, 0x05);
	if (kinds & (REFERENCE_SLOT_LOAD | REFERENCE_ADDRESS))
		found |= where(first, 0xfb, 0x48) & where(second, 0xf9, 0x89) &
		         where(third, 0xc7, 0x05);
	return (unsigned)_mm_movemask_epi8(found);
}

bool next_reference(const struct code *code, unsigned kinds, struct reference *reference)
{
	for (uint32_t at = reference->at + 1, length; at + 1 < code->end; at++) {
		unsigned candidates = 1;

		while (code->end - at >= sizeof(__m128i) + 2 &&
		       !(candidates = candidates_at(code_at(code, at), kinds)))
			at += sizeof(__m128i);
		at += candidates ? (uint32_t)__builtin_ctz(candidates) : 0;

		const uint8_t *bytes = code_at(code, at);
		unsigned kind = classify(bytes, code->end - at, &length) & kinds;
		if (kind && length <= code->end - at) {
			*reference = (struct reference){
				at, at + length,
				at + length + (uint32_t)load_int32(bytes + length - 4), kind
			};
			return true;
		}
	}
	return false;
}

static bool take(const struct code *code, uint32_t *at, const char *bytes, size_t size)
{
	if (*at < code->start || *at > code->end || code->end - *at < size ||
	    memcmp(code_at(code, *at), bytes, size) != 0)
		return false;
	*at += (uint32_t)size;
	return true;
}

#define TAKE(code, at, bytes) take(code, at, bytes, sizeof(bytes) - 1)

/* lea or mov into %rdi, from a distance or of a constant. */
static bool sets_first_argument(const uint8_t *bytes)
{
	return bytes[0] == 0xbf ||
	       (bytes[0] == 0x48 && (bytes[1] == 0xc7 ? bytes[2] == 0xc7 : bytes[2] == 0x3d));
}

bool loads_address(const struct code *code, const struct instruction *instruction,
                   struct address_load *load)
{
	(void)code;
	if (!instruction->operand_use || instruction->flow != FLOW_NEXT)
		return false;
	*load = (struct address_load){ instruction->target, instruction->operand_use,
		                       sets_first_argument(instruction->bytes) };
	return true;
}

/* If the instruction at `*at` has this opcode and a distance of 32 bits, goes where that leads. */
static bool follow(const struct code *code, uint32_t *at, const char *opcode)
{
	if (!take(code, at, opcode, strlen(opcode)) || code->end - *at < 4)
		return false;
	*at += 4 + (uint32_t)load_int32(code_at(code, *at));
	return true;
}

/* What a retpoline calls: mov %register, (%rsp); ret */
static int returns_to_register(const struct code *code, uint32_t at)
{
	for (uint8_t number = 0; number < 16; number++) {
		const uint8_t bytes[] = { number < 8 ? 0x48 : 0x4c, 0x89, 0x04 | (number & 7) << 3,
			                  0x24 };

		if (take(code, &at, (const char *)bytes, sizeof(bytes)))
			return number;
	}
	return -1;
}

int retpoline_register(const struct code *code, uint32_t address)
{
	TAKE(code, &address, "\xf3\x0f\x1e\xfa");

	uint32_t after_call = address + 5;
	/* What follows the call is a trap for speculation, which starts with pause. */
	return follow(code, &address, "\xe8") && TAKE(code, &after_call, "\xf3\x90")
	               ? returns_to_register(code, address)
	               : -1;
}

/* lld's -z retpolineplt loads %r11, and then calls or jumps to a retpoline that all entries share.
 */
static uint32_t retpoline_entry_slot(const struct code *code, uint32_t address)
{
	uint32_t slot = address, next = address + 7;

	if (!follow(code, &slot, "\x4c\x8b\x1d"))
		return 0;
	if (follow(code, &next, "\xe8"))
		return returns_to_register(code, next) == 11 ? slot : 0;
	return follow(code, &next, "\xe9") && retpoline_register(code, next) == 11 ? slot : 0;
}

uint32_t linkage_entry_slot(const struct code *code, uint32_t address)
{
	TAKE(code, &address, "\xf3\x0f\x1e\xfa");
	if (TAKE(code, &address, "\x41\xbb")) /* mold passes the entry's number in %r11d */
		address += 4;
	TAKE(code, &address, "\xf2");
	return follow(code, &address, "\xff\x25") ? address : retpoline_entry_slot(code, address);
}

/* The size of the arguments on the stack is loaded into %r11 just before the call. */
bool asks_for_stack(const struct code *code, uint32_t return_address)
{
	uint32_t call = return_address - 5, narrow = call - 6, wide = call - 10;

	return TAKE(code, &call, "\xe8") &&
	       (TAKE(code, &narrow, "\x41\xbb") || TAKE(code, &wide, "\x49\xbb"));
}

/* Returns the address after the first of these bytes, or 0. */
static uint32_t find_after(const struct code *code, const void *bytes, size_t size)
{
	const uint8_t *found = memmem(code->bytes, code->end - code->start, bytes, size);

	return found ? code->start + (uint32_t)(found - code->bytes) + (uint32_t)size : 0;
}

/*
 * To realign a frame, gcc keeps the incoming stack pointer in %r10 or %r13, pushes a copy of the
 * return address, and saves that register among the others below the frame pointer.
 */
static void find_saved_stack_pointer(const struct code *prologue, uint32_t at, uint8_t push_opcode,
                                     struct plan_function *function)
{
	function->slot = SLOT_UNKNOWN;
	for (uint16_t offset = 8; at + 1 < prologue->end; offset += 8) {
		bool is_extended = TAKE(prologue, &at, "\x41");
		uint8_t opcode = *code_at(prologue, at++);

		if ((opcode & 0xf8) != 0x50)
			return;
		if (is_extended && opcode == push_opcode) {
			function->slot = SLOT_REALIGNED;
			function->slot_offset = offset;
			return;
		}
	}
}

void find_return_slot_rule(const struct code *prologue, enum hook hook,
                           struct plan_function *function)
{
	uint32_t at = skip_landing_mark(prologue, prologue->start);

	if (hook == HOOK_FENTRY) {
		/* A nested function saves its static chain around the call. */
		if (TAKE(prologue, &at, "\x41\x52")) {
			function->slot = SLOT_PUSHED;
			function->slot_offset = 8;
		}
		return;
	}

	uint32_t in_frame = find_after(prologue, "\x48\x89\xe5", 3); /* mov %rsp, %rbp */
	struct code before = { prologue->bytes, prologue->start, MAX(in_frame, prologue->start) };
	if (!in_frame)
		function->slot = SLOT_UNKNOWN;
	else if (find_after(&before, "\x41\xff\x72\xf8", 4))
		find_saved_stack_pointer(prologue, in_frame, 0x52, function);
	else if (find_after(&before, "\x41\xff\x75\xf8", 4))
		find_saved_stack_pointer(prologue, in_frame, 0x55, function);
}

void find_return_slot_by_frame(uint32_t dwarf_register, uint32_t offset,
                               struct plan_function *function)
{
	if (dwarf_register == DWARF_STACK_POINTER && offset >= ENTRY_FRAME_OFFSET) {
		function->slot = SLOT_PUSHED;
		function->slot_offset = offset - ENTRY_FRAME_OFFSET;
	} else if (dwarf_register == DWARF_FRAME_POINTER && offset == 2 * ENTRY_FRAME_OFFSET) {
		function->slot = SLOT_AT_FRAME_POINTER;
	}
}

enum {
	MOVE_TO_EAX = 0xb8, /* plus the register */
	MOVE_SIZE = 5,
	SYSCALL_LIMIT = 1024,
};

bool next_spawn_number(const struct code *code, uint32_t *at)
{
	const uint8_t *end = code_at(code, code->end);

	for (const uint8_t *next = code_at(code, *at);
	     (next = memchr(next, MOVE_TO_EAX, (size_t)(end - next))); next++) {
		int32_t number = end - next >= MOVE_SIZE ? load_int32(next + 1) : 0;

		if ((is_watched_syscall(number) || number == SYS_fork || number == SYS_vfork) &&
		    memmem(next, MIN((size_t)(end - next), FARTHEST_SYSCALL), "\x0f\x05", 2)) {
			*at = code->start + (uint32_t)(next - code->bytes);
			return true;
		}
	}
	return false;
}

/* The second byte is much rarer than the first. */
bool next_system_call(const struct code *code, uint32_t *at)
{
	for (const uint8_t *next;
	     *at + 1 < code->end &&
	     (next = memchr(code_at(code, *at + 1), 0x05, code->end - *at - 1));) {
		*at = code->start + (uint32_t)(next - code->bytes);
		if (next[-1] == 0x0f) {
			--*at;
			return true;
		}
	}
	return false;
}

long system_call_number(const struct code *code, uint32_t at)
{
	for (uint32_t back = 2; back <= MIN(at - code->start, FARTHEST_SYSCALL); back++) {
		const uint8_t *bytes = code_at(code, at - back);

		if (bytes[0] == 0x31 && bytes[1] == 0xc0) /* xor %eax, %eax */
			return 0;
		if (back >= MOVE_SIZE && *bytes == MOVE_TO_EAX &&
		    (uint32_t)load_int32(bytes + 1) < SYSCALL_LIMIT)
			return load_int32(bytes + 1);
	}
	return -1;
}

bool loads_number(const struct code *code, uint32_t number)
{
	const uint8_t *end = code_at(code, code->end);

	for (const uint8_t *next = code->bytes + 1;
	     next < end && (next = memmem(next, (size_t)(end - next), &number, sizeof(number)));
	     next++)
		if ((next[-1] & ~7) == MOVE_TO_EAX)
			return true;
	return false;
}

bool is_cancellable_syscall(const struct code *code, uint32_t start, uint32_t end)
{
	static const uint8_t test[] = { 0xf6, 0x07, 0x08 }, syscall[] = { 0x0f, 0x05 };

	start = skip_landing_mark(code, start);
	/* A load may come before the testb $8, (%rdi). */
	return start < end &&
	       memmem(code_at(code, start), MIN(end - start, 2 * sizeof(test)), test,
	              sizeof(test)) &&
	       memmem(code_at(code, start), end - start, syscall, sizeof(syscall));
}

uint32_t short_branch_target(const struct code *code, uint32_t at)
{
	const uint8_t *bytes = code_at(code, at);

	return bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70 || (bytes[0] & 0xfc) == 0xe0
	               ? at + 2 + (uint32_t)(int8_t)bytes[1]
	               : 0;
}
