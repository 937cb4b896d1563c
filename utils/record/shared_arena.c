#include "record/shared_arena.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "process/proc.h"

enum {
	MIN_RINGS = 4,
	WORTH_RETURNING = 64 << 10,
	STRICT_OVERCOMMIT = 2,
	SHARE_OF_UNCOMMITTED = 32,
};

static uint32_t rings_within(const struct arena_settings *settings, uint64_t size)
{
	uint32_t count = MAX_RINGS;

	while (count > MIN_RINGS && ring_offset(settings, count) > size)
		count /= 2;
	return count;
}

/* A program maps all of the arena for a moment when it joins, so it must fit well within any limit.
 */
static uint64_t affordable_address_space(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	return limit.rlim_cur / 4;
}

static uint64_t kilobytes_in(struct buffer *text, const char *label)
{
	const char *line = strstr(buffer_text(text), label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

/* Without overcommit a segment counts in full, and what it takes the program cannot have. */
static uint64_t affordable_commitment(void)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (read_sysctl("vm/overcommit_memory") != STRICT_OVERCOMMIT ||
	    buffer_read_file(&text, "/proc/meminfo", 1 << 20) < 0)
		return UINT64_MAX;

	uint64_t limit = kilobytes_in(&text, "CommitLimit:"),
		 used = kilobytes_in(&text, "Committed_AS:");
	return (limit - MIN(used, limit)) * 1024 / SHARE_OF_UNCOMMITTED;
}

/* When this thread dies, the kernel walks the list and marks the word. The links stay private. */
static void announce_death_in(struct shared_arena *arena, uint32_t *word)
{
	*word = (uint32_t)syscall(SYS_gettid);
	arena->robust_entry.next = &arena->robust_list.list;
	arena->robust_list =
		(struct robust_list_head){ .list.next = &arena->robust_entry,
		                           .futex_offset =
		                                   (char *)word - (char *)&arena->robust_entry };
	syscall(SYS_get_robust_list, 0, &arena->previous_robust_list, &(size_t){ 0 });
	syscall(SYS_set_robust_list, &arena->robust_list, sizeof(arena->robust_list));
}

static const char *cure_for_shmget(int cause)
{
	switch (cause) {
	case EINVAL:
		return "raise the sysctl kernel.shmmax, or lower -b";
	case ENOSPC:
		return "all is in use: see 'ipcs -m', and the sysctls kernel.shmmni and "
		       "kernel.shmall";
	case ENOMEM:
		return "free some memory, or lower -b";
	default:
		return "this kernel lacks it, or a sandbox forbids shmget; -p attaches without it";
	}
}

static int map_segment(struct shared_arena *arena, struct error *error)
{
	const struct arena_settings *settings = &arena->settings;
	uint64_t address_space = affordable_address_space(), commitment = affordable_commitment();

	for (uint32_t count = rings_within(settings, MIN(address_space, commitment));
	     arena->segment < 0 && count >= MIN_RINGS; count /= 2) {
		arena->settings.ring_count = count;
		arena->segment = shmget(IPC_PRIVATE, ring_offset(settings, count),
		                        IPC_CREAT | SHM_NORESERVE | 0600);
	}
	if (arena->segment < 0)
		return fail_errno(error, "cannot get System V shared memory (%s)",
		                  cure_for_shmget(errno));

	void *memory = shmat(arena->segment, NULL, 0);
	if ((intptr_t)memory == -1)
		fail_errno(error, "cannot map shared memory (see ulimit -v, or lower -b)");
	/* Linux lets programs attach to a removed segment, and frees it after the last one. */
	shmctl(arena->segment, IPC_RMID, NULL);
	if ((intptr_t)memory == -1)
		return -1;
	arena->header = memory;
	return 0;
}

static int map_file(struct shared_arena *arena, int file, struct error *error)
{
	arena->settings.ring_count = rings_within(&arena->settings, affordable_address_space());

	size_t size = ring_offset(&arena->settings, arena->settings.ring_count);
	void *memory = ftruncate(file, (off_t)size) == 0
	                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
	                       : MAP_FAILED;
	if (memory == MAP_FAILED)
		return fail_errno(error,
		                  "cannot map shared memory (see ulimit -f and -v, or lower -b)");
	arena->header = memory;
	return 0;
}

int arena_create(struct shared_arena *arena, const struct arena_settings *settings, int file,
                 struct error *error)
{
	*arena = (struct shared_arena){ .settings = *settings, .segment = -1 };
	if ((file < 0 ? map_segment(arena, error) : map_file(arena, file, error)) < 0)
		return -1;
	madvise(arena->header, ring_offset(settings, arena->settings.ring_count), MADV_DONTDUMP);
	if (getrandom(&arena->cookie, sizeof(arena->cookie), GRND_NONBLOCK) < 0)
		arena->cookie = monotonic_time();
	arena->header->cookie = arena->cookie;
	arena->header->version = ARENA_VERSION;
	arena->header->settings = arena->settings;
	arena->seal = arena_seal(arena->cookie, &arena->header->settings);
	announce_death_in(arena, &arena->header->recorder);
	snprintf(arena->variable, sizeof(arena->variable), ARENA_VARIABLE "=%x:%" PRIx64,
	         arena->segment, arena->seal);
	return 0;
}

void arena_close(struct shared_arena *arena)
{
	__atomic_store_n(&arena->header->recorder, FUTEX_OWNER_DIED, __ATOMIC_SEQ_CST);
}

void arena_destroy(struct shared_arena *arena)
{
	if (!arena->header)
		return;
	arena_close(arena);
	syscall(SYS_set_robust_list, arena->previous_robust_list, sizeof(arena->robust_list));
	size_t size = ring_offset(&arena->settings, arena->settings.ring_count);
	/* A program that runs on keeps its mappings, but need not keep the pages. */
	if (!arena->holds_refusal && (arena->segment < 0 || arena_is_in_use(arena)))
		madvise((char *)arena->header + ARENA_HEADER_SIZE, size - ARENA_HEADER_SIZE,
		        MADV_REMOVE);
	munmap(arena->header, size);
	arena->header = NULL;
}

bool arena_is_in_use(const struct shared_arena *arena)
{
	struct shmid_ds status;

	return shmctl(arena->segment, IPC_STAT, &status) == 0 && status.shm_nattch > 1;
}

bool arena_is_intact(const struct shared_arena *arena)
{
	const struct arena *header = arena->header;
	uint64_t losses = 0;

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		losses += __atomic_load_n(&header->losses[loss], __ATOMIC_SEQ_CST);
	return arena_seal(header->cookie, &header->settings) == arena->seal &&
	       header->version == ARENA_VERSION &&
	       header->recorder == (uint32_t)syscall(SYS_gettid) &&
	       losses <= __atomic_load_n(&header->all_losses, __ATOMIC_SEQ_CST) &&
	       (arena->settings.filters_on_entry || header->repatch_state || !header->finish_ticks);
}

const struct name_table *arena_names(const struct shared_arena *arena)
{
	return (const struct name_table *)((const char *)arena->header + ARENA_HEADER_SIZE);
}

struct ring *arena_ring(const struct shared_arena *arena, uint32_t index)
{
	return (struct ring *)((char *)arena->header + ring_offset(&arena->settings, index));
}

void arena_release_ring(struct shared_arena *arena, uint32_t index, uint64_t written)
{
	struct ring *ring = arena_ring(arena, index);

	if (written >= WORTH_RETURNING)
		madvise((char *)ring + RING_HEADER_SIZE, ring_capacity(&arena->settings, index),
		        MADV_REMOVE);
	if (counters_size(&arena->settings))
		madvise(ring_counters(ring, ring_capacity(&arena->settings, index)),
		        counters_size(&arena->settings), MADV_REMOVE);
	memset(ring, 0, offsetof(struct ring, mailbox.data));
	__atomic_store_n(&arena->header->ring_states[index], RING_FREE, __ATOMIC_RELEASE);
}

void arena_show_life(struct shared_arena *arena)
{
	__atomic_store_n(&arena->header->pulse, ++arena->pulse, __ATOMIC_RELAXED);
}

void arena_stay_awake(struct shared_arena *arena)
{
	arena_show_life(arena);
	__atomic_exchange_n(&arena->header->doorbell, DOORBELL_AWAKE, __ATOMIC_SEQ_CST);
}

static void wait_at_door(struct shared_arena *arena, enum doorbell state, uint64_t longest)
{
	struct timespec limit = { (time_t)(longest / SECOND), (long)(longest % SECOND) };

	if (__sync_bool_compare_and_swap(&arena->header->doorbell, DOORBELL_AWAKE, state))
		syscall(SYS_futex, &arena->header->doorbell, FUTEX_WAIT, state, &limit);
}

void arena_sleep(struct shared_arena *arena, uint64_t longest)
{
	wait_at_door(arena, DOORBELL_SLEEPING, longest);
}

void arena_doze(struct shared_arena *arena)
{
	wait_at_door(arena, DOORBELL_DOZING, DOZE_TIME);
}
