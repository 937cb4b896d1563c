/* Each thread's state, and the ring that it writes to. */
#pragma once

#include "protocol/hook_state.h"
#include "protocol/vacancy.h"
#include "session.h"

/* The system call between the two hooks of waits.c. */
struct system_call {
	uintptr_t sp;
	uint64_t arguments[4];
	uint32_t ticks;
	uint16_t number;
	uint16_t recording; /* a later one must not take the arguments for those of its own call */
	uint8_t operation;
	bool is_recorded;
};

/* All zero in a new thread. */
struct thread {
	struct producer own;
	struct stack_range muted,
		open;      /* where calls with no rule of their own are dropped, and sent */
	uintptr_t awaited; /* see may_be_awaited() */
	const uintptr_t *lost_slot; /* of the innermost scope whose end no hook may see, or NULL */
	uintptr_t ordered_ring;     /* see protocol/ordering.h; 0 whenever `own.key` is */
	uintptr_t ordered_top, ordered_bottom; /* of the stack that it orders calls on, or 0 */
	uintptr_t counters;                    /* see protocol/counting.h; 0 while it has guests */
	uint32_t cpu_seen;                     /* see look_at_cpu() */
	uintptr_t signal_stack; /* the low end of the last one that the program has set, or 0 */
	bool awaits_stack;      /* see `is_stack_told` in struct ring */
	uint32_t paced_head, paced_ticks; /* from where its pace is being measured */
	uint32_t marked_head;             /* from where its zones and marks are being counted */
	uint8_t mark_count;
	bool has_dense_marks;
	uint32_t summoned_events; /* how many have gone through C since the recorder asked for it */
	uintptr_t unsent_high;    /* of the calls outside all scopes: see struct open_scope */
	uintptr_t stack_low, stack_high;
	int32_t parent_tid;
	uint32_t guests; /* children of vfork or clone that may be using this same TLS */
	uint32_t fork_token, fork_ring;
	uint64_t clone_flags; /* of the system call in progress */
	void *exec_memory;    /* what a vfork child's exec has left behind in our memory */
	size_t exec_memory_size;
	uint64_t rseq_room[7]; /* for an aligned area: see rseq.h */
	uint8_t own_area;
	struct open_scope *scopes;
	uint32_t scope_count, scopes_ring;
	uint64_t copying_since; /* the values of the next event, or 0 */
	bool was_on_signal_stack;
	uint8_t seccomp_mode, seccomp_flags; /* of the system call in progress, or 0 */
	struct system_call system_call;
	const struct sandbox *sandbox; /* its newest seccomp filter, or NULL */
	struct heap_state *heap;
	uint64_t frame_entry[FRAME_ENTRY_WORDS];
};

_Static_assert(offsetof(struct thread, own) == 0 &&
                       offsetof(struct thread, muted) == THREAD_MUTED &&
                       offsetof(struct thread, open) == THREAD_OPEN &&
                       offsetof(struct thread, awaited) == THREAD_AWAITED &&
                       offsetof(struct thread, lost_slot) == THREAD_LOST_SLOT &&
                       offsetof(struct thread, ordered_ring) == THREAD_ORDERED_RING &&
                       offsetof(struct thread, ordered_top) == THREAD_ORDERED_TOP &&
                       offsetof(struct thread, counters) == THREAD_COUNTERS &&
                       offsetof(struct thread, cpu_seen) == THREAD_CPU_SEEN,
               "struct thread");

/* The kernel zeroes this page in any forked child, however it was forked: see notice_fork(). */
struct process_page {
	_Alignas(MAX_PAGE_SIZE) uint32_t token;
	uint32_t out_of_rings;
};

extern struct process_page process_page;
extern uint64_t generation;          /* of the recording: see protocol/ordering.h */
extern intptr_t thread_offset;       /* of struct thread from the thread pointer */
extern intptr_t rseq_pointer_offset; /* of rseq.rseq_cs from the thread pointer */
extern uintptr_t main_stack_low, main_stack_high;
extern bool in_foreign_pid_namespace; /* so the recorder cannot look this process up */

static inline struct thread *this_thread(void)
{
	return (struct thread *)(thread_pointer() + thread_offset);
}

static inline uint16_t recording_number(void)
{
	return (uint16_t)(generation >> GENERATION_SHIFT);
}

/* All of the thread's events then take the slow path, which may open the quick ones again. */
static inline void close_quick_paths(struct thread *thread)
{
	thread->own.key = 0;
	thread->ordered_ring = 0;
	thread->counters = 0;
}

static inline bool is_on_own_stack(uintptr_t sp)
{
	return sp >= this_thread()->stack_low && sp < this_thread()->stack_high;
}

/* The one that sigaltstack() has named. It takes a system call. */
bool runs_on_signal_stack(void);

/* An ordered entry on a signal stack in a local array would seem to end the calls below it. */
void order_only_below(uintptr_t signal_stack);

/* Whether this frame of the caller's is on it, where that lies outside the thread's own stack. */
static inline bool is_on_signal_stack(const uintptr_t *slot)
{
	return !is_on_own_stack((uintptr_t)slot) && runs_on_signal_stack();
}

/* `offset` is that of struct thread. One of the starts of rseq.h must follow. */
void threads_start(intptr_t offset);

/* A static program has no TLS for us, and has not yet set up its own. */
bool threads_start_without_tls(Elf64_Phdr *thread_segment);

/* The calling thread is about to forbid itself the cycle counter. Its children inherit that. */
void threads_avoid_counter(void);

/* Has every thread claim a ring anew. */
void threads_forget_process(void);

/* Whether the thread's own ring is one of this process and this recording. */
static inline bool owns_current_ring(const struct thread *thread)
{
	return thread->own.process && thread->own.process == LOAD(process_page.token);
}

static inline bool swaps_events_in(const struct producer *producer)
{
	return producer->key == (~producer->process ^ KEY_SWAPS);
}

/* Has the recorder look at the calling task's ring in each turn again. The second also wakes it. */
void end_rest(void);
void call_recorder(void);

/* The rest need signals blocked. */

/* The calling task's ring, claimed on first use and after a fork. NULL if there is none. */
struct producer *current_producer(void);

/* The slow paths find the right ring by thread id until the guest is removed. */
void thread_add_guest(struct thread *thread);
void thread_remove_guest(struct thread *thread, int tid);
