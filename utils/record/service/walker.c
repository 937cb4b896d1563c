#include "record/service/walker.h"

#include <elfutils/libdwfl.h>
#include <sys/mman.h>

#include "base/output.h"
#include "protocol/hook_state.h"
#include "scan.h"

enum {
	MOST_FRAMES = 1 << 16
};

struct walker {
	Dwfl *session;
	const struct halted_thread *thread;
	const struct resident_header *resident;
};

static pid_t list_no_threads(Dwfl *session, void *context, void **thread)
{
	(void)session;
	(void)context;
	(void)thread;
	return 0;
}

static bool find_thread(Dwfl *session, pid_t tid, void *context, void **thread)
{
	(void)session;
	(void)tid;
	*thread = context;
	return true;
}

/* The stubs of an earlier recording are seen through here: their unwind rules crash libdw 0.188. */
static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct halted_thread *thread = ((struct walker *)context)->thread;
	const struct resident_header *resident = ((struct walker *)context)->resident;
	uint64_t offset = address - stack_pointer_of(&thread->regs);

	(void)session;
	if (offset >= thread->stack.size || thread->stack.size - offset < sizeof(*word)) {
		if (!read_memory(thread->tid, address, word, sizeof(*word)))
			return false;
	} else {
		memcpy(word, thread->stack.data + offset, sizeof(*word));
	}
	*word &= ADDRESS_MASK;
	offset = *word - resident->stub_code;
	return !resident->stub_code || offset >= (uint64_t)MAX_STUBS * STUB_SIZE ||
	       read_memory(thread->tid, resident->stub_data + offset / STUB_SIZE * STUB_SIZE, word,
	                   sizeof(*word));
}

static bool give_registers(Dwfl_Thread *thread, void *context)
{
	const struct user_regs_struct *regs = &((struct walker *)context)->thread->regs;
	uint64_t values[DWARF_REGISTER_COUNT];

	list_dwarf_registers(regs, values);
	dwfl_thread_state_register_pc(thread, instruction_pointer_of(regs));
	return dwfl_thread_state_registers(thread, 0, DWARF_REGISTER_COUNT, values);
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
	static const Dwfl_Thread_Callbacks thread_callbacks = {
		list_no_threads, find_thread, read_word, give_registers, NULL, NULL
	};
	struct walker *walker = calloc(1, sizeof(*walker));

	if (!walker || !(walker->session = dwfl_begin(&callbacks))) {
		free(walker);
		return NULL;
	}
	FOR_EACH(entry, &target->modules)
		if (entry->module)
			dwfl_report_elf(walker->session, entry->reachable_path,
			                entry->reachable_path, -1, entry->bias, true);
	walker->resident = &target->resident;
	report_vdso(walker->session, target);
	dwfl_report_end(walker->session, NULL, NULL);
	dwfl_attach_state(walker->session, NULL, target->pid, &thread_callbacks, walker);
	return walker;
}

void walker_free(struct walker *walker)
{
	if (walker)
		dwfl_end(walker->session);
	free(walker);
}

static int take_frame(Dwfl_Frame *state, void *context)
{
	frame_list *frames = context;
	struct walked_frame frame;

	if (frames->count == MOST_FRAMES ||
	    !dwfl_frame_pc(state, &frame.pc, &frame.was_interrupted) ||
	    dwfl_frame_reg(state, DWARF_STACK_POINTER, &frame.sp) != 0)
		return DWARF_CB_ABORT;
	frame.pc -= !frame.was_interrupted;
	return ARRAY_PUSH(frames, frame) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void walk_stack(struct walker *walker, const struct halted_thread *thread, frame_list *frames)
{
	frames->count = 0;
	walker->thread = thread;
	dwfl_getthread_frames(walker->session, thread->tid, take_frame, frames);
}
