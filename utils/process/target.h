/* A process that is already running: whether it may be traced, and what it has loaded. */
#pragma once

#include "plan/image.h"
#include "process/proc.h"
#include "protocol/resident.h"

struct target_module {
	struct module *module; /* NULL if its file cannot be opened */
	uint64_t bias, dynamic;
	const char *reachable_path;
};

struct target {
	pid_t pid;
	pid_t tid;       /* a living thread, through which /proc answers */
	pid_t inner_pid; /* its id in its own PID namespace, if it has one; else 0 */
	bool is_static;
	uint64_t loader; /* the address of the loader's r_debug */
	uint64_t program_bias, vdso;
	uint64_t random_address, random; /* the random bytes that the kernel gave it at its exec */
	ARRAY(struct target_module) modules; /* in the loader's order */
	struct mappings mappings;

	struct elf_file *runtime;
	const char *runtime_path;
	const char *runtime_name; /* the name that its loader is given; no other library has it */
	uint64_t runtime_base;    /* 0 until the runtime is in it */
	uint64_t thread_storage_size;
	uint32_t rseq_feature_size;
	struct resident_header resident; /* as an earlier recording has left it, or all zero */
	struct pool pool;
};

/* Does not change the process. Close the target even after a failure. */
int target_open(struct target *target, pid_t pid, const char *runtime_path, struct error *error);
void target_close(struct target *target);

/*
 * Opens the target's modules, and adds them to `image`. warn() is called for each one that cannot
 * be read.
 */
int target_open_modules(struct target *target, struct planner *planner, struct image *image,
                        void (*warn)(void *context, const char *sentence), void *context,
                        struct error *error);

/* Whether the target has called exec since target_open(), so that all known addresses are wrong. */
bool target_has_execed(const struct target *target, pid_t tid);

const struct target_module *target_module_at(const struct target *target, uint64_t address);

/* The address of what libc exports under this name, or 0. */
uint64_t target_libc_symbol(const struct target *target, const char *name);

static inline uint64_t target_runtime_symbol(const struct target *target, const char *name)
{
	return target->runtime_base + elf_file_export(target->runtime, name);
}

/* As in struct resident_header. */
uint64_t target_list_digest(const struct target *target);

/* In pid_namespace.c. Reads a target's `inner_pid` from the text of its status file. */
pid_t inner_pid_in(struct buffer *status);

/* Translates ids from the target's PID namespace into ours. False if that thread has ended. */
bool target_translate(const struct target *target, int32_t *pid, int32_t *tid);
