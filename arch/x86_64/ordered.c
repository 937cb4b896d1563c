/*
 * This code is inline, since a call and its return alone would cost as much as a tiny function
 * does. Stores and bytes are what counts in it. The ring's head is reached through a register,
 * because CPUs forward a store at once only then.
 *
 * The flags are dead at these sites, and so is the red zone, whose far end holds %rdx and %rax.
 */
#include "ordered.h"

#include <linux/rseq.h>

#include "hook_frame.h"
#include "protocol/hook_state.h"
#include "put.h"
#include "rseq_signature.h"

#define SAVE_RDX "\x48\x89\x54\x24\x80" /* mov %rdx, -128(%rsp) */
#define SAVE_RAX "\x48\x89\x44\x24\x88" /* mov %rax, -120(%rsp) */
#define RESTORE_RDX "\x48\x8b\x54\x24\x80"
#define RESTORE_RAX "\x48\x8b\x44\x24\x88"
#define LOWER_STACK "\x48\x8d\x64\x24\xf8" /* lea -8(%rsp), %rsp */
#define RAISE_STACK "\x48\x8d\x64\x24\x08"

enum {
	FETCH_DISTANCE = 2048,
};

bool can_order_calls(void)
{
	return true;
}

/* A branch to the call of the hook. */
static void refuse(struct edit *edit, struct ordered_site *site, uint8_t short_opcode)
{
	uint32_t *refusal = site->refusals;

	while (*refusal)
		refusal++;
	*refusal = put_long_branch(edit, short_opcode);
}

static void put_ring_field(struct edit *edit, uint8_t offset)
{
	buffer_put_byte(&edit->trampoline_area, offset);
}

/* Leaves the ring in %rdx. */
static void put_checks(struct edit *edit, struct ordered_site *site)
{
	PUT(edit, "\x64\x48\x8b\x14\x25"); /* mov %fs:ordered_ring, %rdx */
	put_thread_field(edit, THREAD_ORDERED_RING);
	PUT(edit, "\x48\x03\x15"); /* add permit(%rip), %rdx */
	site->permit = put_open_distance(edit);
	refuse(edit, site, IF_NOT_BELOW);
	PUT(edit, "\x48\x3b\x62"); /* cmp low(%rdx), %rsp */
	put_ring_field(edit, RING_ORDERED_LOW);
	refuse(edit, site, IF_BELOW);
	PUT(edit, "\x48\x3b\x62"); /* cmp high(%rdx), %rsp */
	put_ring_field(edit, RING_ORDERED_HIGH);
	refuse(edit, site, IF_NOT_BELOW);
}

/* What an entry hook with VARIANT_AWAITS does: a library call ends at its return site. */
static void put_look_at_caller(struct edit *edit, struct ordered_site *site)
{
	PUT(edit, "\x8b\x04\x24\x25"); /* mov (%rsp), %eax; and $mask, %eax */
	put_int32(edit, CALLER_TABLE_MASK);
	PUT(edit, "\x48\x8b\x15"); /* mov known_callers(%rip), %rdx */
	put_distance_to_site(edit, shared_site(edit, SITE_KNOWN_CALLERS));
	PUT(edit, "\x8b\x04\x42");                 /* mov (%rdx, %rax, 2), %eax */
	PUT(edit, "\x48\x8b\x14\x24\x48\xc1\xea"); /* mov (%rsp), %rdx; shr $bits, %rdx */
	buffer_put_byte(&edit->trampoline_area, CALLER_TABLE_BITS);
	PUT(edit, "\x8d\x44\xd0\x08\x83\xf8"); /* lea 8(%rax, %rdx, 8), %eax; cmp $bit, %eax */
	buffer_put_byte(&edit->trampoline_area, RETURN_IS_UNHOOKED);
	refuse(edit, site, IF_NOT_BELOW);
	PUT(edit, "\x64\x48\x89\x24\x25"); /* mov %rsp, %fs:awaited */
	put_thread_field(edit, THREAD_AWAITED);
}

static void put_load_of_rseq_offset(struct edit *edit)
{
	PUT(edit, "\x48\x8b\x15"); /* mov offset(%rip), %rdx */
	put_distance_to_site(edit, shared_site(edit, SITE_RSEQ_POINTER));
}

/* The kernel reads the last sequence's descriptor at any later time, so it must not be unmapped. */
static void put_end_of_sequence(struct edit *edit)
{
	if (edit->is_permanent)
		return;
	put_load_of_rseq_offset(edit);
	PUT(edit, "\x64\x48\xc7\x02\x00\x00\x00\x00"); /* movq $0, %fs:(%rdx) */
}

static void put_entry(struct edit *edit, struct ordered_site *site, const struct hook_call *call)
{
	PUT(edit, SAVE_RDX);
	note_origin(edit, site->origin, 0);
	PUT(edit, SAVE_RAX);
	if (call->looks_at_caller)
		put_look_at_caller(edit, site);
	put_load_of_rseq_offset(edit);
	PUT(edit, "\x48\x8d\x05"); /* lea descriptor(%rip), %rax */
	site->sequence = put_open_distance(edit);
	PUT(edit, "\x64\x48\x89\x02"); /* mov %rax, %fs:(%rdx) */
	site->start = area_size(edit);
	put_checks(edit, site);
	PUT(edit, "\x8b\x02\x3b\x42"); /* mov (%rdx), %eax; cmp limit(%rdx), %eax */
	put_ring_field(edit, RING_ORDERED_LIMIT);
	refuse(edit, site, IF_NOT_BELOW);
	PUT(edit, "\x64\x23\x04\x25"); /* and %fs:mask, %eax */
	put_thread_field(edit, PRODUCER_MASK);
	PUT(edit, "\x48\x8d\x84\x02"); /* lea events(%rdx, %rax), %rax */
	put_int32(edit, RING_EVENTS);
	PUT(edit, "\x8b\x52"); /* mov returned(%rdx), %edx */
	put_ring_field(edit, RING_RETURNED);
	PUT(edit, "\x89\x10\x89\x60"); /* mov %edx, (%rax); mov %esp, sp(%rax) */
	put_ring_field(edit, UNTIMED_SP);
	PUT(edit, "\xc7\x40"); /* movl $tag, tag(%rax) */
	put_ring_field(edit, UNTIMED_TAG);
	put_int32(edit, call->id << TAG_ID_SHIFT | TAG_UNTIMED);
	PUT(edit, "\x0f\x0d\x88"); /* prefetchw distance(%rax) */
	put_int32(edit, FETCH_DISTANCE);
	PUT(edit, "\x64\x48\x8b\x14\x25"); /* mov %fs:ring, %rdx */
	put_thread_field(edit, PRODUCER_RING);
	/* mov (%rdx), %eax; add $16, %eax; mov %rax, (%rdx) */
	PUT(edit, "\x8b\x02\x83\xc0\x10\x48\x89\x02");
	site->commit = area_size(edit);
	put_end_of_sequence(edit);
	PUT(edit, RESTORE_RAX RESTORE_RDX);
}

/* See may_be_awaited(). Returns the branch that is taken if not. */
static uint32_t put_test_of_awaited(struct edit *edit)
{
	PUT(edit, "\x64\x48\x8b\x14\x25"); /* mov %fs:awaited, %rdx */
	put_thread_field(edit, THREAD_AWAITED);
	PUT(edit, "\x48\x29\xe2\x48\xff\xca\x48\x81\xfa"); /* sub %rsp, %rdx; dec %rdx; cmp */
	put_int32(edit, AWAITED_REACH);
	return put_short_branch(edit, IF_BELOW);
}

/* An exit that has no entry in the trace may lie below one that is pending, and must not hide it.
 */
static void put_exit(struct edit *edit, struct ordered_site *site, struct plan_site planned)
{
	bool is_after_call = planned.kind == SITE_RETURN;

	if (is_after_call) {
		PUT(edit, LOWER_STACK);
		note_origin(edit, site->origin, sizeof(uint64_t));
	}
	PUT(edit, SAVE_RDX);
	note_origin(edit, site->origin, is_after_call ? sizeof(uint64_t) : 0);

	uint32_t not_awaited = planned.flags & SITE_IF_AWAITED ? put_test_of_awaited(edit) : 0;
	put_checks(edit, site);
	uint32_t is_lower = 0;
	if (planned.flags & (SITE_IF_AWAITED | SITE_IS_SHARED)) {
		PUT(edit, "\x3b\x62"); /* cmp returned(%rdx), %esp */
		put_ring_field(edit, RING_RETURNED);
		is_lower = put_short_branch(edit, IF_BELOW);
	}
	PUT(edit, "\x89\x62"); /* mov %esp, returned(%rdx) */
	put_ring_field(edit, RING_RETURNED);
	if (is_lower)
		aim_short_branch_here(edit, is_lower);
	if (not_awaited) {
		/* lea 8(%rsp), %rdx; mov %rdx, %fs:awaited */
		PUT(edit, "\x48\x8d\x54\x24\x08\x64\x48\x89\x14\x25");
		put_thread_field(edit, THREAD_AWAITED);
		aim_short_branch_here(edit, not_awaited);
	}
	PUT(edit, RESTORE_RDX);
}

void put_ordered_site(struct edit *edit, const struct hook_call *call)
{
	struct plan_site planned = edit->sites.items[call->site];
	struct ordered_site site = { call->site, .origin = call->at };

	if (planned.kind == SITE_ENTRY)
		put_entry(edit, &site, call);
	else
		put_exit(edit, &site, planned);
	site.end = area_size(edit);
	if (planned.kind == SITE_RETURN)
		PUT(edit, RAISE_STACK);
	note_origin(edit, call->at, 0);
	edit->failed |= !ARRAY_PUSH(&edit->ordered_sites, site);
}

/* A sequence that is interrupted goes on like one that is refused. */
static void put_call_of_hook(struct edit *edit, const struct ordered_site *site)
{
	uint32_t pushed = edit->sites.items[site->site].kind == SITE_RETURN ? sizeof(uint64_t) : 0;

	note_origin(edit, site->origin, pushed);
	for (const uint32_t *refusal = site->refusals; *refusal; refusal++)
		aim_at_trampoline(edit, *refusal, area_size(edit));
	if (site->start) {
		put_end_of_sequence(edit);
		PUT(edit, RESTORE_RAX);
	}
	PUT(edit, RESTORE_RDX);
	put_frame(edit, site->origin, pushed, HOOK_FRAME);
	put_site_call(edit, site->site);
	note_origin(edit, site->origin, pushed);
	aim_at_trampoline(edit, put_jump(edit), site->end);
}

/* The signature comes just after the descriptor, and the call of the hook after that. */
static void put_descriptor(struct edit *edit, const struct ordered_site *site)
{
	buffer_fill(&edit->trampoline_area, 0,
	            -edit->trampoline_area.size % sizeof(struct rseq_cs));

	struct rseq_cs descriptor = {
		.start_ip = site->start,
		.post_commit_offset = site->commit - site->start,
		.abort_ip = area_size(edit) + sizeof(descriptor) + sizeof(uint32_t),
	};
	aim_at_trampoline(edit, site->sequence, area_size(edit));
	edit->failed |= !ARRAY_PUSH(&edit->sequences, area_size(edit));
	buffer_put(&edit->trampoline_area, &descriptor, sizeof(descriptor));
	put_int32(edit, RSEQ_SIGNATURE);
}

void finish_ordered_sites(struct edit *edit, uint32_t function_count)
{
	if (!edit->ordered_sites.count)
		return;
	shared_site(edit, SITE_RSEQ_POINTER);
	for (size_t i = 0; !edit->failed && i < edit->ordered_sites.count; i++) {
		const struct ordered_site *site = &edit->ordered_sites.items[i];

		aim_at_trampoline(edit, site->permit,
		                  permit_offset(edit, site->site, function_count));
		if (site->start)
			put_descriptor(edit, site);
		put_call_of_hook(edit, site);
	}
}
