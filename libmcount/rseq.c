#include "rseq.h"

#include <linux/rseq.h>

#include "bind.h"
#include "rseq_signature.h"

enum {
	AREA_SIZE = 32, /* and alignment, of the first version */
	MAX_LOOKS = 64,
};

enum own_area {
	AREA_UNTRIED,
	AREA_REGISTERED,
	AREA_UNAVAILABLE,
};

static bool is_libcs, may_register = true;
static uint32_t looks_left, later_area_size;
static ptrdiff_t storage_size;

static ptrdiff_t own_area_offset(void)
{
	return (thread_offset + (ptrdiff_t)offsetof(struct thread, rseq_room) + AREA_SIZE - 1) &
	       -AREA_SIZE;
}

/* The assembly always stores this pointer, so without any area it goes to ours all the same. */
void rseq_start(const ptrdiff_t *offset)
{
	intptr_t pointer_offset =
		(offset ? *offset : own_area_offset()) + (intptr_t)offsetof(struct rseq, rseq_cs);

	/* Hooks that keep their earlier offsets must not think that libc's area protects them. */
	if (!bind_hooks(thread_offset, pointer_offset) && are_hooks_bound)
		return;
	rseq_pointer_offset = pointer_offset;
	is_libcs = offset != NULL;
}

void rseq_start_unknown(size_t thread_segment_size, uint32_t feature_size)
{
	rseq_start(NULL);
	storage_size = (ptrdiff_t)thread_segment_size & -AREA_SIZE;
	later_area_size = feature_size;
	looks_left = MAX_LOOKS;
}

/* The kernel finds fault with an address of its own only if the thread has no area yet. */
static bool has_any_area(void)
{
	return SYSCALL(SYS_rseq, -PAGE, AREA_SIZE, 0, 0) == -EINVAL;
}

/* With the wrong signature this changes nothing, but fails otherwise for the right area. */
static bool is_area(ptrdiff_t offset, uint32_t size)
{
	return SYSCALL(SYS_rseq, thread_pointer() + offset, size, RSEQ_FLAG_UNREGISTER, 0) ==
	       -EPERM;
}

/*
 * Before glibc 2.41 it is in the thread's descriptor. Since then it lies beyond the program's
 * thread-local storage, which is below the thread pointer on some CPUs, and above it on others.
 */
static void search(void)
{
	const ptrdiff_t centres[] = { 0, -storage_size, storage_size };

	for (size_t i = 0; i < sizeof(centres) / sizeof(*centres); i++) {
		for (ptrdiff_t offset = centres[i] - PAGE; offset < centres[i] + PAGE;
		     offset += AREA_SIZE) {
			if (is_area(offset, AREA_SIZE) ||
			    (later_area_size > AREA_SIZE && is_area(offset, later_area_size))) {
				rseq_start(&offset);
				return;
			}
		}
	}
}

void rseq_settle(void)
{
	if (looks_left && has_any_area())
		search();
	looks_left = 0;
}

/* libc registers its area soon after the first thread has got its real storage. */
bool rseq_is_unsettled(bool has_real_storage)
{
	if (looks_left && has_real_storage && (looks_left == 1 || has_any_area()))
		rseq_settle();
	looks_left -= looks_left && has_real_storage;
	return looks_left;
}

static bool register_own_area(void)
{
	struct rseq *area = (struct rseq *)(thread_pointer() + own_area_offset());

	memset(area, 0, AREA_SIZE);
	area->cpu_id = (uint32_t)RSEQ_CPU_ID_UNINITIALIZED;
	return SYSCALL(SYS_rseq, area, AREA_SIZE, 0, RSEQ_SIGNATURE) == 0;
}

static int32_t cpu_in_area(void)
{
	const char *area = thread_pointer() + rseq_pointer_offset - offsetof(struct rseq, rseq_cs);

	return (int32_t)LOAD(((const struct rseq *)area)->cpu_id);
}

_Static_assert(offsetof(struct rseq, rseq_cs) - offsetof(struct rseq, cpu_id) ==
                       RSEQ_CPU_BELOW_POINTER,
               "struct rseq");

bool is_cpu_in_area(void)
{
	const struct producer *own = &this_thread()->own;

	return own->key && !swaps_events_in(own);
}

uint32_t current_cpu(void)
{
	int32_t cpu = is_cpu_in_area() ? cpu_in_area() : -1;

	if (cpu < 0)
		SYSCALL(SYS_getcpu, &cpu);
	return (uint32_t)cpu;
}

enum event_path rseq_path(struct thread *thread)
{
	if (is_libcs)
		return cpu_in_area() >= 0 ? PATH_LIBCS_RSEQ : PATH_SWAPPING;
	/* Where the hooks cannot be bound, libc cannot be patched to show us the program's call. */
	if (thread->own_area == AREA_UNTRIED)
		thread->own_area = may_register && are_hooks_bound && register_own_area()
		                           ? AREA_REGISTERED
		                           : AREA_UNAVAILABLE;
	return thread->own_area == AREA_REGISTERED ? PATH_OWN_RSEQ : PATH_SWAPPING;
}

void rseq_give_way(void)
{
	struct thread *thread = this_thread();
	uint64_t mask = block_signals();

	close_quick_paths(thread);
	/* A child that shares the thread's storage has no area, and fails here. */
	if (thread->own_area != AREA_REGISTERED ||
	    SYSCALL(SYS_rseq, thread_pointer() + own_area_offset(), AREA_SIZE, RSEQ_FLAG_UNREGISTER,
	            RSEQ_SIGNATURE) == 0)
		thread->own_area = AREA_UNAVAILABLE;
	restore_signals(mask);
}

void rseq_register_no_more(void)
{
	may_register = false;
}
