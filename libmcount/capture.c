#include "capture.h"

#include "emit.h"
#include "entry_filter.h"
#include "freed.h"
#include "modules.h"
#include "peek.h"
#include "staging.h"

/* A module's constants need no system call. The time that others take is charged to no call. */
static size_t read_memory(void *to, uintptr_t from, size_t size, bool stop_at_nul)
{
	const struct module *module = module_at(from);
	bool is_constant = module && from >= module->start + module->plan->constants_start;
	uintptr_t safe_end = is_constant ? module->start + module->plan->constants_end : 0;

	if (from < PAGE)
		return 0;
	for (size_t i = 0; from + i < safe_end; i++)
		if (i == size || (!(((char *)to)[i] = ((const char *)from)[i]) && stop_at_nul))
			return i == size ? size : i + 1;
	if (!this_thread()->copying_since)
		this_thread()->copying_since = read_ticks() & LOW_48_BITS;
	return read_untrusted(to, from, size);
}

static uint64_t *finish_blob(uint64_t *blob, uintptr_t address, uint64_t length)
{
	blob[0] = address;
	blob[1] = length;
	return blob + 2 + (length == BLOB_UNREADABLE ? 0 : ((uint32_t)length + 7) / 8);
}

/* `readable` bytes at that address are in the blob already. */
static bool holds_freed_memory(const uint64_t *blob, uintptr_t address, size_t readable)
{
	return readable >= sizeof(*blob) && is_freed(address, blob[2]);
}

static bool is_terminator(const void *character, unsigned unit)
{
	const char *bytes = character;

	return !bytes[0] && (unit < 2 || !bytes[1]) && (unit < 4 || !(bytes[2] | bytes[3]));
}

/* One character past the limit is read, to tell a string that just fits from one that was cut. */
static uint64_t *capture_string(uint64_t *blob, uintptr_t address, size_t limit, unsigned unit)
{
	const size_t most = limit & -(size_t)unit;
	char *text = (char *)(blob + 2);
	size_t readable =
		       read_memory(text, address,
	                           most < sizeof(*blob) ? sizeof(*blob) : most + unit, unit == 1),
	       size = 0;

	if (holds_freed_memory(blob, address, readable))
		return finish_blob(blob, address, BLOB_UNREADABLE);
	while (size + unit <= readable && !is_terminator(text + size, unit))
		size += unit;
	if (size > most)
		return finish_blob(blob, address, most | BLOB_CUT);
	return finish_blob(blob, address, size + unit <= readable ? size : BLOB_UNREADABLE);
}

/* A std::string has a terminator. Without one, this is no string, or not yet. */
static uint64_t *capture_counted(uint64_t *blob, struct string_text text, size_t limit,
                                 unsigned unit, bool is_terminated)
{
	const bool is_cut = text.length > limit / unit;
	const size_t size = (is_cut ? limit / unit : text.length) * unit;
	const size_t wanted = size + (is_terminated && !is_cut ? unit : 0);
	char *after = (char *)(blob + 2) + size;

	if (text.length > text.capacity ||
	    read_memory(blob + 2, text.address, wanted, false) != wanted ||
	    (is_terminated && is_cut &&
	     read_memory(after, text.address + text.length * unit, unit, false) != unit) ||
	    (is_terminated && !is_terminator(after, unit)))
		return finish_blob(blob, text.address, BLOB_UNREADABLE);
	return finish_blob(blob, text.address, size | (is_cut ? BLOB_CUT : 0));
}

static uint64_t *capture_view(uint64_t *blob, uintptr_t address, uint64_t length, size_t limit,
                              unsigned form)
{
	return capture_counted(blob, (struct string_text){ address, length, length }, limit,
	                       unit_of(form), false);
}

static uint64_t *capture_std_string(uint64_t *blob, uintptr_t address, size_t limit, unsigned form)
{
	const bool is_shared = layout_of(form) == STRING_GNU_SHARED;
	const size_t size = string_object_size(form);
	uint64_t words[MAX_STRING_WORDS];

	if (read_memory(words, address, size, false) != size ||
	    (is_shared && read_memory(words + 1, words[0] - SHARED_STRING_HEADER,
	                              SHARED_STRING_HEADER, false) != SHARED_STRING_HEADER))
		return finish_blob(blob, address, BLOB_UNREADABLE);

	uint64_t *end =
		capture_counted(blob,
	                        is_shared ? (struct string_text){ words[0], words[1], words[2] }
	                                  : find_string_text(form, address, words),
	                        limit, unit_of(form), true);
	blob[0] = address;
	return end;
}

static uint64_t *capture_pointee(uint64_t *blob, uintptr_t address, size_t size)
{
	size_t readable = read_memory(blob + 2, address,
	                              size && size < sizeof(*blob) ? sizeof(*blob) : size, false);

	if (!readable || holds_freed_memory(blob, address, readable))
		return finish_blob(blob, address, BLOB_UNREADABLE);
	return finish_blob(blob, address, readable < size ? readable : size);
}

static uint64_t read_source(struct registers *regs, const struct capture *capture,
                            const uintptr_t *slot)
{
	const uintptr_t *on_stack = first_stack_argument(slot) + capture->index;
	uint64_t word = 0;

	switch (capture->source) {
	case FROM_INTEGER_REGISTER:
		return *argument_register(regs, capture->index);
	case FROM_VECTOR_REGISTER:
		return read_vector_word(capture->index);
	case FROM_STACK_ADDRESS:
		return (uintptr_t)on_stack;
	case FROM_RETURN_ADDRESS:
		return return_address_in(slot);
	default:
		/* A function may have fewer arguments than were asked for, and a fiber's stack ends
		 * soon. */
		if ((uintptr_t)on_stack / PAGE == (uintptr_t)slot / PAGE)
			return *on_stack;
		read_memory(&word, (uintptr_t)on_stack, sizeof(word), false);
		return word;
	}
}

void emit_values(struct ring_event *events, uintptr_t sp, uint32_t tag, const uint64_t *end)
{
	struct ring_values *values = (struct ring_values *)(events + 1);
	uint64_t since = this_thread()->copying_since;

	if (since) {
		this_thread()->copying_since = 0;
		emit_note(NOTE_COPIED, since);
	}
	values->word_count = (uint16_t)(end - values->words);
	*events = unstamped_event(sp, tag | TAG_VALUES);
	emit(events, 1 + ring_values_slots(values->word_count));
}

void emit_entry_with_arguments(struct registers *regs, const struct plan_function *function,
                               const uintptr_t *slot, uint32_t tag)
{
	STAGE_EVENT(events, function->capture_words);
	const struct capture *capture = plan_captures(function);
	uint64_t *next = ((struct ring_values *)(events + 1))->words;
	uint64_t previous = 0;

	for (unsigned i = 0; i < function->capture_count; i++, capture++) {
		uint64_t word = read_source(regs, capture, slot);

		if (capture->kind == CAPTURE_WORD)
			*next++ = word;
		else if (capture->kind == CAPTURE_STRING)
			next = capture_string(next, word, capture->size, unit_of(capture->form));
		else if (capture->kind == CAPTURE_STD_STRING)
			next = capture_std_string(next, word + capture->offset, capture->size,
			                          capture->form);
		else if (capture->kind == CAPTURE_COUNTED)
			next = capture_view(next, word, previous, capture->size, capture->form);
		else
			next = capture_pointee(next, word, capture->size);
		previous = word;
	}
	emit_values(events, (uintptr_t)slot, tag, next);
}

void emit_entry_with_call_site(uintptr_t sp, uint32_t tag, uintptr_t call_site)
{
	struct ring_event events[1 + ring_values_slots(1)];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;

	words[0] = call_site;
	emit_values(events, sp, tag, words + 1);
}

static uint64_t read_operand(const struct plan_operand *operand, const uintptr_t *registers,
                             uintptr_t module)
{
	uint64_t word = operand->offset + (operand->is_in_module ? module : 0), value = 0;

	word += operand->base == NO_REGISTER ? 0 : registers[operand->base];
	word += operand->index == NO_REGISTER ? 0 : registers[operand->index] * operand->scale;
	if (!operand->is_in_memory)
		return word;
	/* The compiler does not load it, so the program runs well even if the address is wild. */
	if (word / PAGE == (uintptr_t)registers / PAGE && word % PAGE <= PAGE - sizeof(value))
		memcpy(&value, (const void *)word, operand->size);
	else
		read_memory(&value, word, operand->size, false);
	return value;
}

void emit_probe(const struct module *module, uint32_t index, const uintptr_t *slot)
{
	const struct plan_probe *probe =
		PLAN_TABLE(module->plan, probes, struct plan_probe) + index;
	const struct plan_operand *end = probe->operands + probe->operand_count;
	uint32_t limit = session.settings.max_string, words = 1, tag = entry_filter_tag_at(*slot);

	if (tag)
		return;
	for (const struct plan_operand *operand = probe->operands; operand < end; operand++)
		words += operand->is_string ? blob_max_words(limit) : 1;

	STAGE_EVENT(events, words);
	uint64_t *next = ((struct ring_values *)(events + 1))->words;
	*next++ = probe->number;
	for (const struct plan_operand *operand = probe->operands; operand < end; operand++) {
		if (!operand->size)
			continue;
		*next = read_operand(operand, first_stack_argument(slot), module->start);
		next = operand->is_string ? capture_string(next, *next, limit, 1) : next + 1;
	}
	emit_values(events, *slot, note_tag(NOTE_PROBE) | CALLER_UNHOOKED, next);
}

void emit_exit_with_result(struct registers *regs, const uintptr_t *slot, uint32_t tag,
                           unsigned parts)
{
	const uint32_t limit = session.settings.max_string, form = result_form(parts);
	STAGE_EVENT(events, result_max_words(parts, limit));
	struct ring_values *values = (struct ring_values *)(events + 1);
	uint64_t *next = values->words;
	uint64_t first = result_register(regs, 0), second = result_register(regs, 1);

	values->result_parts = (uint16_t)parts;
	if (parts & RESULT_INTEGER)
		*next++ = first;
	if (parts & RESULT_SECOND_INTEGER)
		*next++ = second;
	for (unsigned word = 0; (parts & RESULT_VECTORS) && word < RESULT_VECTOR_WORDS; word++)
		*next++ = read_vector_word(word);
	if (parts & RESULT_LONG_DOUBLE) {
		read_long_double_result(next);
		next += 2;
	}
	if (parts & RESULT_STRING)
		next = capture_string(next, first, limit, unit_of(form));
	if (parts & RESULT_STD_STRING)
		next = capture_std_string(next, result_address(regs, slot), limit, form);
	if (parts & RESULT_STRING_VIEW)
		next = view_has_address_first(form)
		               ? capture_view(next, first, second, limit, form)
		               : capture_view(next, second, first, limit, form);
	if (parts & RESULT_POINTEE)
		next = capture_pointee(next, result_address(regs, slot), MAX_POINTEE_SIZE);
	emit_values(events, (uintptr_t)slot, tag, next);
}
