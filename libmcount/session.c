#include "session.h"

#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/shm.h>
#include <linux/time_types.h>

enum {
	LONGEST_HOP = 32 << 20
};

struct session session;

static struct ring *mapped_rings[MAX_RINGS];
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
	if (is_error(address))
		return false;

	struct arena *arena = (struct arena *)address;
	memcpy(&session.settings, &arena->settings, sizeof(session.settings));
	if (arena_seal(arena->cookie, &session.settings) != parse_hex(&text) ||
	    arena->version != ARENA_VERSION || session.settings.ring_count > MAX_RINGS) {
		session.settings = (struct arena_settings){ 0 };
		unmap_memory(arena, size);
		return false;
	}
	/* Rings are mapped as threads need them: a limit on address space counts unused pages too.
	 */
	unmap_memory((char *)arena + ARENA_HEADER_SIZE, size - ARENA_HEADER_SIZE);
	SYSCALL(SYS_madvise, arena, ARENA_HEADER_SIZE, MADV_DONTDUMP);

	session.arena = arena;
	session.image = new_token();
	if (vdso && session.settings.vdso_clock_offset)
		session.vdso_clock =
			(int (*)(int, void *))(vdso + session.settings.vdso_clock_offset);
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		__atomic_add_fetch(&arena->all_losses, early_losses[loss], __ATOMIC_SEQ_CST);
		__atomic_add_fetch(&arena->losses[loss], early_losses[loss], __ATOMIC_SEQ_CST);
	}
	session.active = true;
	return recorder_is_alive();
}

bool session_can_be_joined(void)
{
	return segment_size() != 0;
}

bool recorder_is_alive(void)
{
	if (session.active && (LOAD(session.arena->recorder) & FUTEX_OWNER_DIED))
		session.active = false;
	return session.active;
}

void wake_recorder(void)
{
	uint32_t *doorbell = &session.arena->doorbell;

	if (__atomic_exchange_n(doorbell, DOORBELL_RUNG, __ATOMIC_SEQ_CST) == DOORBELL_SLEEPING)
		futex_wake(doorbell);
}

uint32_t new_token(void)
{
	uint32_t token;

	do
		token = INCREMENT(session.arena->next_token);
	while (token == 0 || token == UINT32_MAX);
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
 * needs no descriptor and no permission, which the program may have given up by now.
 */
static void *map_arena_range(uint64_t offset, size_t size)
{
	char *foothold = NULL;

	for (;;) {
		uint64_t hop = offset < LONGEST_HOP ? offset : LONGEST_HOP;
		size_t keep = hop == offset ? size : PAGE;
		long span = SYSCALL(SYS_mremap, foothold ? foothold : (char *)session.arena, 0,
		                    hop + keep, MREMAP_MAYMOVE);

		unmap_memory(foothold, PAGE);
		if (is_error(span))
			return NULL;
		unmap_memory((void *)span, hop);
		foothold = (char *)span + hop;
		offset -= hop;
		if (offset == 0)
			return foothold;
	}
}

struct ring *map_ring(uint32_t index)
{
	if (!mapped_rings[index])
		mapped_rings[index] =
			map_arena_range(ring_offset(&session.settings, index),
		                        RING_HEADER_SIZE + ring_capacity(&session.settings, index));
	return mapped_rings[index];
}

uint64_t read_system_clock(void)
{
	struct __kernel_timespec now = { 0 };

	if (session.vdso_clock)
		session.vdso_clock(session.settings.clock_id, &now);
	else
		SYSCALL(SYS_clock_gettime, session.settings.clock_id, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
