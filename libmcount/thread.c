#include "thread.h"

#include <linux/mman.h>
#include <linux/prctl.h>
#include <linux/signal.h>

#include "peek.h"
#include "rseq.h"

enum {
	MAX_GUESTS = 1024,
	GUESSED_STACK_ABOVE = 16 << 10,
	GUESSED_STACK_BELOW = 1 << 20,
};

intptr_t thread_offset;
intptr_t rseq_pointer_offset;

struct process_page process_page;
uint64_t generation = 1ULL << GENERATION_SHIFT;

static bool is_page_wiped;
static uint32_t claim_count;
bool in_foreign_pid_namespace;
uintptr_t main_stack_low, main_stack_high;
static struct producer guests[MAX_GUESTS];
static uint32_t guests_used;

void threads_start(intptr_t offset)
{
	thread_offset = offset;
	resident.header.process_token = (uintptr_t)&process_page.token;
	is_page_wiped =
		SYSCALL(SYS_madvise, &process_page, sizeof(process_page), MADV_WIPEONFORK) == 0 &&
		!is_emulated;
}

/* The segment's header is read-only, and libc has yet to look at it. */
static intptr_t make_room_in_threads(Elf64_Phdr *segment)
{
	if (!ROOM_IS_IN_THREAD_SEGMENT)
		return find_room_in_threads(segment);

	uintptr_t page = (uintptr_t)segment & -page_size;
	if (!segment ||
	    SYSCALL(SYS_mprotect, page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		return 0;

	intptr_t offset = find_room_in_threads(segment);
	SYSCALL(SYS_mprotect, page, page_size, PROT_READ | PROT_EXEC);
	return offset;
}

bool threads_start_without_tls(Elf64_Phdr *thread_segment)
{
	intptr_t offset = make_room_in_threads(thread_segment);
	uintptr_t *first_control_block =
		offset ? map_memory((size_t)offset + sizeof(struct thread)) : NULL;

	_Static_assert(sizeof(struct thread) <= THREAD_ROOM, "a thread's state fits its room");
	if (!first_control_block)
		return false;
	set_thread_pointer(first_control_block);
	threads_start(offset);
	return true;
}

void threads_forget_process(void)
{
	STORE(process_page.token, 0);
	process_page.out_of_rings = false;
	generation += 1ULL << GENERATION_SHIFT;
	main_stack_low = main_stack_high = 0;
}

static uint32_t process_token(void)
{
	/* Only a process whose parent is outside its PID namespace sees none. */
	if (!LOAD(process_page.token) && SWAP_IF(process_page.token, 0, new_token()) &&
	    SYSCALL(SYS_getppid) == 0)
		in_foreign_pid_namespace = true;
	return session.process = process_page.token;
}

static int take_free_ring(void)
{
	uint8_t *states = session.arena->ring_states;

	for (uint32_t index = 0; index < session.settings.ring_count; index++)
		if (LOAD(states[index]) == RING_FREE &&
		    SWAP_IF(states[index], RING_FREE, RING_CLAIMED))
			return (int)index;
	return -1;
}

/* Rings of dead threads come free only when the recorder looks for them. */
static int take_ring_after_sweep(void)
{
	uint32_t *wanted = &session.arena->wants_sweep;

	STORE(*wanted, 1);
	wake_recorder();
	for (struct vigil vigil = { 0 }; LOAD(*wanted) == 1 && await_recorder(&vigil, wanted, 1);)
		continue;
	return take_free_ring();
}

static void describe_owner(struct ring_owner *owner, struct thread *thread, bool is_guest)
{
	uintptr_t sp = (uintptr_t)&owner;

	if (!thread->stack_high && sp >= main_stack_low && sp < main_stack_high) {
		thread->stack_low = main_stack_low;
		thread->stack_high = main_stack_high;
	}

	bool on_own_stack = is_on_own_stack(sp);
	bool knows_stack = is_guest || thread->fork_token ? on_own_stack : thread->stack_high != 0;

	*owner = (struct ring_owner){
		.pid = (int32_t)SYSCALL(SYS_getpid),
		.tid = (int32_t)SYSCALL(SYS_gettid),
		.parent_tid = thread->own.tid ? thread->own.tid : thread->parent_tid,
		.image = session.image,
		.process = process_page.token,
		.fork_token = thread->fork_token,
		.fork_ring = thread->fork_ring,
		.foreign_ids = in_foreign_pid_namespace,
		.stack_low = knows_stack ? thread->stack_low : sp - GUESSED_STACK_BELOW,
		.stack_high = knows_stack ? thread->stack_high : sp + GUESSED_STACK_ABOVE,
		.guessed_around = knows_stack ? 0 : sp,
		.ticks = read_ticks(),
		.resident = (uintptr_t)&resident,
	};
	SYSCALL(SYS_prctl, PR_GET_NAME, owner->name);
}

void threads_avoid_counter(void)
{
	session.avoids_counter = true;
	STORE(session.arena->has_avoided_counter, true);
	close_quick_paths(this_thread());
}

/* That may come from before an exec, or before the recorder attached. */
static void notice_forbidden_counter(void)
{
	int mode = PR_TSC_ENABLE;

	if (!session.avoids_counter && SYSCALL(SYS_prctl, PR_GET_TSC, &mode) == 0 &&
	    mode == PR_TSC_SIGSEGV)
		threads_avoid_counter();
}

static void lower_ordered_top(struct thread *thread)
{
	if (thread->signal_stack <= thread->ordered_bottom ||
	    thread->signal_stack >= thread->ordered_top || !owns_current_ring(thread))
		return;
	thread->ordered_top = thread->signal_stack;
	if (thread->own.ring->ordered.high != UINT64_MAX)
		STORE(thread->own.ring->ordered.high, 0);
}

void order_only_below(uintptr_t signal_stack)
{
	this_thread()->signal_stack = signal_stack;
	lower_ordered_top(this_thread());
}

/* Calls are ordered only on the stack that the recorder takes for the thread's own. */
static void choose_ordered_stack(struct thread *thread)
{
	const struct ring_owner *owner = &thread->own.ring->owner;
	uintptr_t size = owner->stack_high - owner->stack_low;
	stack_t signal_stack = { 0 };

	thread->ordered_ring = 0;
	thread->ordered_top =
		session.settings.ordering && !thread->awaits_stack ? owner->stack_high : 0;
	thread->ordered_bottom =
		owner->stack_high - (size < MAX_ORDERED_STACK ? size : MAX_ORDERED_STACK);
	thread->own.ring->ordered.low = UINT64_MAX;
	if (session.is_attached && thread->ordered_top &&
	    SYSCALL(SYS_sigaltstack, 0, &signal_stack) == 0)
		thread->signal_stack = (uintptr_t)signal_stack.ss_sp;
	lower_ordered_top(thread);
}

static bool claim_ring(struct producer *producer, struct thread *thread)
{
	/* A seccomp filter may keep the thread from learning who it is. */
	if (may_make_syscall && (SYSCALL(SYS_getpid) < 0 || SYSCALL(SYS_gettid) < 0))
		return false;

	int index = take_free_ring();
	if (session.is_attached || !claim_count)
		notice_forbidden_counter();
	/* Once a sweep was in vain, waiting for one at every event would stall the program. */
	if (index < 0 && !process_page.out_of_rings)
		index = take_ring_after_sweep();
	process_page.out_of_rings = index < 0;
	if (index < 0)
		return false;

	uint8_t *state = &session.arena->ring_states[index];
	struct ring *ring = map_ring((uint32_t)index);
	if (!ring) {
		STORE(*state, RING_FREE);
		return false;
	}
	describe_owner(&ring->owner, thread, producer != &thread->own);
	/* It may have been started by a system call that no hook has seen. */
	if (ring->owner.tid != ring->owner.pid)
		peek_expect_threads();
	*producer = (struct producer){
		.ring = ring,
		.mask = ring_capacity(&session.settings, (uint32_t)index) - 1,
		.process = process_page.token,
		.index = (uint32_t)index,
		.tid = (int32_t)SYSCALL(SYS_gettid),
	};
	if (producer == &thread->own) {
		thread->awaits_stack = session.is_attached && !thread->stack_high;
		thread->counters = 0;
		choose_ordered_stack(thread);
	}
	if (session.settings.names_ptracer && producer->tid == ring->owner.pid &&
	    !in_foreign_pid_namespace)
		SYSCALL(SYS_prctl, PR_SET_PTRACER, LOAD(session.arena->recorder));
	thread->fork_token = 0;
	claim_count++;
	STORE(*state, RING_READY);
	INCREMENT(session.arena->claims);
	wake_recorder();
	return true;
}

/* A scribble over the ring's state would leave the recorder blind to it, and us waiting for ever.
 */
static bool owns_ring(const struct producer *producer)
{
	if (producer->process != process_page.token)
		return false;

	uint8_t state = LOAD(session.arena->ring_states[producer->index]);
	return (state == RING_READY || state == RING_ADOPTED || state == RING_RESTING) &&
	       producer->ring->owner.tid == producer->tid;
}

static struct producer *find_guest(int tid)
{
	for (uint32_t i = 0; i < LOAD(guests_used); i++)
		if (LOAD(guests[i].tid) == tid)
			return &guests[i];
	return NULL;
}

void end_rest(void)
{
	const struct thread *thread = this_thread();
	const struct producer *guest = thread->guests ? find_guest((int)SYSCALL(SYS_gettid)) : NULL;

	if (SWAP_IF(session.arena->ring_states[guest ? guest->index : thread->own.index],
	            RING_RESTING, RING_READY))
		INCREMENT(session.arena->claims);
}

void call_recorder(void)
{
	end_rest();
	wake_recorder();
}

static struct producer *add_guest(int tid)
{
	for (uint32_t i = 0; i < MAX_GUESTS; i++) {
		int32_t previous = LOAD(guests[i].tid);
		bool is_free = !previous || SYSCALL(SYS_tkill, previous, 0) == -ESRCH;

		if (is_free && SWAP_IF(guests[i].tid, previous, tid)) {
			guests[i].process = 0;
			for (uint32_t used; (used = LOAD(guests_used)) <= i;)
				SWAP_IF(guests_used, used, i + 1);
			return &guests[i];
		}
	}
	return NULL;
}

/* gVisor and emulators do not wipe the page. A forked child then shows by its thread id. */
static void notice_fork(const struct thread *thread)
{
	if (!thread->guests && thread->own.tid && thread->own.process == process_page.token &&
	    thread->own.tid != SYSCALL(SYS_gettid))
		process_page.token = process_page.out_of_rings = 0;
}

static enum event_path choose_path(struct thread *thread)
{
	/* A static program's first thread claims its second ring when it has its real storage. */
	if (thread->guests || (thread->fork_token && !is_page_wiped) ||
	    rseq_is_unsettled(claim_count > 1))
		return PATH_BLOCKING;

	enum event_path path = session.avoids_counter ? PATH_BLOCKING : rseq_path(thread);
	if (!(LOAD(session.arena->paths) & 1U << path))
		__atomic_or_fetch(&session.arena->paths, 1U << path, __ATOMIC_RELAXED);
	return path;
}

static void set_key(struct producer *producer, enum event_path path)
{
	uint32_t key = ~producer->process ^ (path == PATH_SWAPPING ? KEY_SWAPS : 0);

	/* The words below the limit have not been made vacant. */
	if (path == PATH_SWAPPING && producer->key != key)
		producer->limit = 0;
	producer->key = path == PATH_BLOCKING ? 0 : key;
}

static bool can_order(const struct thread *thread)
{
	return thread->ordered_top && thread->own.key &&
	       (ORDERS_BY_SWAPPING || !swaps_events_in(&thread->own));
}

struct producer *current_producer(void)
{
	struct thread *thread = this_thread();
	struct producer *producer = &thread->own;

	if (!session.active)
		return NULL;
	if (!is_page_wiped)
		notice_fork(thread);
	if (producer->process != process_token()) {
		thread->guests = 0;
	} else if (thread->guests) {
		int tid = (int)SYSCALL(SYS_gettid);

		if (tid != producer->tid && !(producer = find_guest(tid)) &&
		    !(producer = add_guest(tid)))
			return NULL;
	}
	if (!owns_ring(producer) && !claim_ring(producer, thread)) {
		producer->key = 0;
		thread->ordered_ring = 0;
		thread->counters = 0;
		return NULL;
	}
	if (thread->awaits_stack && producer == &thread->own &&
	    __atomic_load_n(&producer->ring->is_stack_told, __ATOMIC_ACQUIRE)) {
		thread->awaits_stack = false;
		choose_ordered_stack(thread);
	}
	set_key(producer, choose_path(thread));
	thread->ordered_ring = can_order(thread) ? (uintptr_t)thread->own.ring + generation : 0;
	return producer;
}

bool runs_on_signal_stack(void)
{
	stack_t stack = { 0 };

	return SYSCALL(SYS_sigaltstack, 0, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}

void thread_add_guest(struct thread *thread)
{
	INCREMENT(thread->guests);
	close_quick_paths(thread);
}

void thread_remove_guest(struct thread *thread, int tid)
{
	struct producer *guest = tid > 0 ? find_guest(tid) : NULL;

	if (guest)
		STORE(guest->tid, 0);
	__atomic_sub_fetch(&thread->guests, 1, __ATOMIC_SEQ_CST);
}
