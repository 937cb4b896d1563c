#include "process/backtrace.h"

#include <sys/mman.h>

#include "base/output.h"
#include "process/unwind.h"
#include "scan.h"

enum {
	MAX_FRAMES = 1 << 16
};

struct walker {
	Dwfl *session;
	const struct stopped_thread *thread;
};

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	const struct stopped_thread *thread = ((struct walker *)context)->thread;
	uint64_t offset = address - stack_pointer_of(&thread->regs);

	if (offset >= thread->stack.size || thread->stack.size - offset < sizeof(*word)) {
		if (!read_memory(thread->tid, address, word, sizeof(*word)))
			return false;
	} else {
		memcpy(word, thread->stack.data + offset, sizeof(*word));
	}
	*word &= ADDRESS_MASK;
	return true;
}

static int find_no_debug_file(
	__attribute__((unused)) Dwfl_Module *module, __attribute__((unused)) void **data,
	__attribute__((unused)) const char *name, __attribute__((unused)) Dwarf_Addr base,
	__attribute__((unused)) const char *path, __attribute__((unused)) const char *link,
	__attribute__((unused)) GElf_Word checksum, __attribute__((unused)) char **found)
{
	return -1;
}

static void report_vdso(Dwfl *session, const struct target *target)
{
	const struct mapping *mapping = mapping_at(&target->mappings, target->vdso);
	AUTO_BUFFER struct buffer image = { 0 };
	int copy = mapping ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (copy >= 0 &&
	    (!append_memory(&image, target->tid, mapping->start, mapping->end - mapping->start) ||
	     write_all(copy, image.data, image.size) < 0 ||
	     !dwfl_report_elf(session, "vdso", "vdso", copy, mapping->start, true)))
		close(copy);
}

struct walker *walker_create(const struct target *target)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debug_file };
	struct walker *walker = calloc(1, sizeof(*walker));

	if (!walker || !(walker->session = dwfl_begin(&callbacks))) {
		free(walker);
		return NULL;
	}
	FOR_EACH(entry, &target->modules)
		if (entry->module)
			dwfl_report_elf(walker->session, entry->reachable_path,
			                entry->reachable_path, -1, entry->bias, true);
	report_vdso(walker->session, target);
	dwfl_report_end(walker->session, NULL, NULL);
	return walker;
}

void walker_free(struct walker *walker)
{
	if (walker)
		dwfl_end(walker->session);
	free(walker);
}

void walk_stack(struct walker *walker, const struct stopped_thread *thread, frame_list *frames)
{
	struct unwinding state = { .modules = walker->session,
		                   .read_word = read_word,
		                   .context = walker,
		                   .pc = instruction_pointer_of(&thread->regs),
		                   .was_interrupted = true };

	frames->count = 0;
	walker->thread = thread;
	list_dwarf_registers(&thread->regs, state.registers);
	for (bool has_more = true; has_more && frames->count < MAX_FRAMES;) {
		struct walked_frame frame = { state.pc, state.registers[DWARF_STACK_POINTER],
			                      state.was_interrupted };

		has_more = unwind_step(&state);
		/* No call precedes the trampoline that a signal handler returns to. */
		frame.was_interrupted |= has_more && state.was_interrupted;
		frame.pc -= !frame.was_interrupted;
		has_more &= ARRAY_PUSH(frames, frame);
	}
}
