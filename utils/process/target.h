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
	pid_t tid; /* a living thread, through which /proc answers */
	bool is_static;
	bool is_starting; /* so a failure to attach may not last */
	uint64_t loader;  /* the address of the loader's r_debug */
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
	bool is_recorded;                /* that recording still runs */
	struct pool pool;
};

/*
 * Does not change the process. `is_held` says that the caller has stopped it with ptrace. Close the
 * target even after a failure.
 */
int target_open(struct target *target, pid_t pid, bool is_held, const char *runtime_path,
                struct error *error);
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

/* Whether a failure to attach may be due to an exec, so that another try is worthwhile. */
bool target_is_between_programs(const struct target *target);

const struct target_module *target_module_at(const struct target *target, uint64_t address);

/* The address of what libc exports under this name, or 0. */
uint64_t target_libc_symbol(const struct target *target, const char *name);

static inline uint64_t target_runtime_symbol(const struct target *target, const char *name)
{
	return target->runtime_base + elf_file_export(target->runtime, name);
}

/* As in struct resident_header. */
uint64_t target_list_digest(const struct target *target);
