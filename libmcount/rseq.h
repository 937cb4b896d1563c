/*
 * Each thread's area for restartable sequences. glibc registers one from 2.35. Where it has not,
 * the runtime does, and gives way when the program wants to: a thread can have only one.
 */
#pragma once

#include "thread.h"

/* `offset` is that of libc's area from the thread pointer, or NULL if there is none. */
void rseq_start(const ptrdiff_t *offset);

/* A static libc does not tell. `feature_size` is AT_RSEQ_FEATURE_SIZE, or 0. */
void rseq_start_unknown(size_t thread_segment_size, uint32_t feature_size);

/* libc has registered its area by now, if it ever will. No other thread may be in a hook. */
void rseq_settle(void);

/* Whether it is still unknown. Each call looks again, and after some it is settled. */
bool rseq_is_unsettled(bool has_real_storage);

/* What protects the calling thread's events. Registers an area if it can. Needs signals blocked. */
enum event_path rseq_path(struct thread *thread);

/* The CPU that the calling thread runs on. Without an area this takes a system call. */
uint32_t current_cpu(void);
bool is_cpu_in_area(void);

/* The calling thread is about to make an rseq system call of its own. */
void rseq_give_way(void);

/* For when that system call could go unseen, or a seccomp filter could forbid ours. */
void rseq_register_no_more(void);
