#include "session.h"

#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/shm.h>
#include <linux/time_types.h>

#include "protocol/vacancy.h"

enum {
	MAX_HOP = 32 << 20,
	PATIENT_NAPS = 5,
	NAPS_FOR_SLOW_WORK = 50,
};

struct session session;
extern const char finish_transfer[] __attribute__((weak, visibility("hidden")));

struct resident resident;
extern struct resident tracery_resident __attribute__((alias("resident"), visibility("default")));

static struct ring *mapped_rings[MAX_RINGS];
static uint32_t rings_mapped; /* none from this index on */
static uint64_t stale_pulse;  /* at which a thread lost patience, plus 1 */
static uint64_t early_losses[LOSS_COUNT];

static uint64_t parse_hex(const char **text)
{
	uint64_t value = 0;

	for (char digit; (digit = **text) && (++*text, digit != ':');)
		value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
	return value;
}

static size_t segment_size(void)
{
	struct shmid64_ds status = { 0 };

	return is_error(SYSCALL(SYS_shmctl, session.segment, IPC_STAT, &status)) ? 0
	                                                                         : status.shm_segsz;
}

static void describe_runtime(uint64_t seal)
{
	extern const char __ehdr_start[], _etext[];

	resident.header.code_start = (uintptr_t)__ehdr_start;
	resident.header.code_end = (uintptr_t)_etext;
	resident.header.is_active = (uintptr_t)&session.active;
	resident.header.recorder = (uintptr_t)&session.arena->recorder;
	resident.header.finisher = (uintptr_t)finish_transfer;
	resident.header.seal = seal;
}

/* Takes over the mapping, which has the arena's header at its start. `image` may be 0. */
static bool join_mapped(struct arena *arena, size_t size, uint64_t seal, uint32_t image,
                        uintptr_t vdso)
{
	memcpy(&session.settings, &arena->settings, sizeof(session.settings));
	if (arena_seal(arena->cookie, &session.settings) != seal ||
	    arena->version != ARENA_VERSION || session.settings.ring_count > MAX_RINGS) {
		session.settings = (struct arena_settings){ 0 };
		unmap_memory(arena, size);
		return false;
	}
	/* Rings are mapped as threads need them: a limit on address space counts unused pages too.
	 */
	if (!is_emulated)
		unmap_memory((char *)arena + ARENA_HEADER_SIZE, size - ARENA_HEADER_SIZE);
	SYSCALL(SYS_madvise, arena, ARENA_HEADER_SIZE, MADV_DONTDUMP);

	/* Threads still hold the tokens of an earlier recording. */
	for (uint32_t token; (token = LOAD(arena->next_token)) < session.process;)
		SWAP_IF(arena->next_token, token, session.process);
	arena->ordered_hooks =
		(struct runtime_code){ (uintptr_t)&resident - ordered_hook(0),
		                       ordered_hook(ORDERED_HOOKS) - ordered_hook(0) };
	session.arena = arena;
	session.names = NULL;
	stale_pulse = 0;
	session.image = image ? image : new_token();
	session.vdso_clock =
		vdso && session.settings.vdso_clock_offset
			? (int (*)(int, void *))(vdso + session.settings.vdso_clock_offset)
			: NULL;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		__atomic_add_fetch(&arena->all_losses, early_losses[loss], __ATOMIC_SEQ_CST);
		__atomic_add_fetch(&arena->losses[loss], early_losses[loss], __ATOMIC_SEQ_CST);
		early_losses[loss] = 0;
	}
	describe_runtime(seal);
	STORE(session.active, true);
	return recorder_is_alive();
}

bool session_join(const char *variable, uintptr_t vdso)
{
	const char *text = variable + sizeof(ARENA_VARIABLE);

	if (strlen(variable) >= sizeof(session.variable))
		return false;
	memcpy(session.variable, variable, strlen(variable));
	session.segment = (int)parse_hex(&text);

	size_t size = segment_size();
	long address =
		size > ARENA_HEADER_SIZE ? SYSCALL(SYS_shmat, session.segment, 0, 0) : -EINVAL;
	return !is_error(address) &&
	       join_mapped((struct arena *)address, size, parse_hex(&text), 0, vdso);
}

bool session_join_descriptor(const struct attach_request *request)
{
	long address = SYSCALL(SYS_mmap, 0, ARENA_HEADER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
	                       request->arena, 0);

	for (uint32_t index = 0; index < rings_mapped; index++)
		mapped_rings[index] = NULL;
	return !is_error(address) && join_mapped((struct arena *)address, ARENA_HEADER_SIZE,
	                                         request->seal, request->image, request->vdso);
}

static void for_each_mapping(long syscall_number)
{
	for (uint32_t index = 0; index < rings_mapped; index++)
		if (mapped_rings[index])
			SYSCALL(syscall_number, mapped_rings[index],
			        ring_extent(&session.settings, index));
	if (session.names)
		SYSCALL(syscall_number, session.names, NAME_TABLE_SIZE);
	if (session.arena)
		SYSCALL(syscall_number, session.arena, ARENA_HEADER_SIZE);
}

void session_release(void)
{
	for_each_mapping(SYS_munmap);
	session.arena = NULL;
	session.names = NULL;
}

void session_unlock(void)
{
	for_each_mapping(SYS_munlock);
}

bool session_can_be_joined(void)
{
	return segment_size() != 0;
}

bool recorder_is_alive(void)
{
	uint32_t recorder = session.active ? LOAD(session.arena->recorder) : FUTEX_OWNER_DIED;

	if ((recorder & FUTEX_OWNER_DIED) ||
	    (is_emulated && SYSCALL(SYS_kill, recorder, 0) == -ESRCH))
		session.active = false;
	return session.active;
}

void wake_recorder(void)
{
	uint32_t *doorbell = &session.arena->doorbell;

	if (__atomic_exchange_n(doorbell, DOORBELL_RUNG, __ATOMIC_SEQ_CST) >= DOORBELL_SLEEPING)
		futex_wake(doorbell);
}

bool recorder_is_away(void)
{
	uint32_t patience = LOAD(session.arena->patience);

	return patience == NO_PATIENCE || (patience == SOME_PATIENCE &&
	                                   LOAD(stale_pulse) == LOAD(session.arena->pulse) + 1ULL);
}

/* Naps are counted, and not time, since this process may have been stopped as well. */
bool await_recorder(struct vigil *vigil, uint32_t *word, uint32_t value)
{
	if (!recorder_is_alive())
		return false;

	uint32_t pulse = LOAD(session.arena->pulse);
	if (pulse != vigil->pulse || LOAD(session.arena->patience) != SOME_PATIENCE)
		vigil->naps = 0;
	vigil->pulse = pulse;
	if (vigil->naps >= PATIENT_NAPS)
		STORE(stale_pulse, pulse + 1ULL);
	if (vigil->is_for_slow_work ? vigil->naps >= NAPS_FOR_SLOW_WORK : recorder_is_away())
		return false;
	/* Signals may cut every nap short, so one in a hundred of those counts too. */
	vigil->naps += futex_nap(word, value) || ++vigil->short_naps % 100 == 0;
	return true;
}

uint32_t new_token(void)
{
	uint32_t token;

	do
		token = INCREMENT(session.arena->next_token) % (KEY_SWAPS - 1);
	while (token == 0);
	return token;
}

void count_loss(enum loss loss)
{
	if (session.arena)
		INCREMENT(session.arena->all_losses);
	INCREMENT((session.arena ? session.arena->losses : early_losses)[loss]);
}

/*
 * mremap with an old size of 0 maps the same shared pages again, and may reach beyond them. That
 * needs no descriptor and no permission, which the program may have given up by now. `offset`
 * counts from `mapped`, which is a page of the arena.
 */
static void *map_arena_range(void *mapped, uint64_t offset, size_t size)
{
	char *foothold = NULL;

	if (is_emulated)
		return (char *)mapped + offset;
	for (;;) {
		uint64_t hop = offset < MAX_HOP ? offset : MAX_HOP;
		size_t keep = hop == offset ? size : page_size;
		long stack_range = SYSCALL(SYS_mremap, foothold ? foothold : mapped, 0, hop + keep,
		                           MREMAP_MAYMOVE);

		unmap_memory(foothold, page_size);
		if (is_error(stack_range))
			return NULL;
		unmap_memory((void *)stack_range, hop);
		foothold = (char *)stack_range + hop;
		offset -= hop;
		if (offset == 0)
			return foothold;
	}
}

struct ring *map_ring(uint32_t index)
{
	for (uint32_t count; (count = LOAD(rings_mapped)) <= index;)
		SWAP_IF(rings_mapped, count, index + 1);
	if (mapped_rings[index])
		return mapped_rings[index];

	/* The way from the arena's start would grow with each thread, so begin at the nearest ring.
	 */
	uint32_t after = index;
	while (after && !LOAD(mapped_rings[after - 1]))
		after--;

	void *mapped = after ? (void *)mapped_rings[after - 1] : session.arena;
	uint64_t start = after ? ring_offset(&session.settings, after - 1) : 0;
	STORE(mapped_rings[index],
	      map_arena_range(mapped, ring_offset(&session.settings, index) - start,
	                      ring_extent(&session.settings, index)));
	return mapped_rings[index];
}

void map_names(void)
{
	if (!session.names)
		STORE(session.names,
		      map_arena_range(session.arena, ARENA_HEADER_SIZE, NAME_TABLE_SIZE));
}

uint64_t read_system_clock(void)
{
	struct __kernel_timespec now = { 0 };

	if (session.vdso_clock && !session.avoids_counter)
		session.vdso_clock(session.settings.clock_id, &now);
	else
		SYSCALL(SYS_clock_gettime, session.settings.clock_id, &now);

	uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	if (!session.settings.use_cycle_counter)
		return time;

	struct counter_model model = session.arena->models[LOAD(session.arena->model_turn) & 1];
	return model.ticks +
	       (uint64_t)((__int128)(int64_t)(time - model.time) * (int64_t)model.rate >> 32);
}
