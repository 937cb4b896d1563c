#include "process/target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "process/program.h"
#include "process/refusal.h"

#define DELETED " (deleted)"

typedef ARRAY(struct link_map) link_list;

/* Whether the memory at `address` starts as the file does, up to the end of its build id. */
static bool is_loaded_at(pid_t tid, const struct elf_file *file, uint64_t address)
{
	size_t size =
		file->header.e_phoff + (size_t)file->header.e_phnum * file->header.e_phentsize;
	AUTO_BUFFER struct buffer start = { 0 };
	GElf_Shdr note;

	if (elf_file_section(file, ".note.gnu.build-id", &note) &&
	    note.sh_offset < (size_t)getpagesize())
		size = MAX(size, note.sh_offset + note.sh_size);
	return size <= bytes_left(&file->contents) && append_memory(&start, tid, address, size) &&
	       memcmp(start.data, file->contents.next, size) == 0;
}

static int fail_still_starting(struct target *target, struct error *error)
{
	target->is_starting = true;
	return fail(error, "process %d has not finished starting; try again", target->pid);
}

static bool has_our_name(pid_t tid)
{
	AUTO_BUFFER struct buffer own = { 0 };
	AUTO_BUFFER struct buffer other = { 0 };

	return read_proc_file(&own, getpid(), "comm") && read_proc_file(&other, tid, "comm") &&
	       equals(buffer_text(&own), buffer_text(&other));
}

static int check_process(struct target *target, pid_t pid, bool is_held, struct error *error)
{
	AUTO_BUFFER struct buffer status = { 0 };
	char path[32];

	if (!read_proc_file(&status, pid, "status"))
		return fail(error, "there is no process %d", pid);
	target->pid = (pid_t)status_number(&status, "Tgid");
	target->tid = living_thread_of(target->pid);
	if (!target->tid && strchr("ZX", thread_state(target->pid)))
		return fail(error, "process %d has ended", pid);
	if (target->pid == getpid() || !target->tid)
		return fail(error, "process %d is %s; name the program's process", pid,
		            target->pid == getpid() ? "tracery itself" : "a thread of the kernel");
	snprintf(path, sizeof(path), "/proc/%d/mem", target->tid);

	AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
	pid_t tracer = is_held ? 0 : (pid_t)status_number(&status, "TracerPid");
	/* The helper of a recorder that has ended lets go of a new program in a moment. */
	target->is_starting = tracer && (!is_living(tracer) || has_our_name(tracer));
	if (memory < 0 || tracer)
		return fail_ptrace(target->tid, error);
	if (*status_field(&status, "State") == 'T')
		return fail(error, "process %d is stopped; continue it first, with 'kill -CONT %d'",
		            pid, pid);
	target->random_address = auxiliary_value(target->tid, AT_RANDOM);
	if (!read_memory(target->tid, target->random_address, &target->random,
	                 sizeof(target->random)))
		return fail_still_starting(target, error);
	/* The child of a vfork has its parent's code, which the parent's other threads may run. */
	if (syscall(SYS_kcmp, target->tid, status_number(&status, "PPid"), KCMP_VM, 0, 0) == 0)
		return fail_still_starting(target, error);
	return 0;
}

bool target_has_execed(const struct target *target, pid_t tid)
{
	uint64_t random;

	if (!target->random)
		return false;
	return read_memory(tid, target->random_address, &random, sizeof(random))
	               ? random != target->random
	               : errno == EFAULT;
}

bool target_is_between_programs(const struct target *target)
{
	pid_t tid = target->pid ? living_thread_of(target->pid) : 0;

	return tid && (target->is_starting || target_has_execed(target, tid));
}

static uint64_t find_loader_state(const struct target *target, const struct elf_file *program)
{
	Elf64_Dyn entry;

	for (uint64_t at = target->program_bias + program->dynamic_address;
	     read_memory(target->tid, at, &entry, sizeof(entry)) && entry.d_tag;
	     at += sizeof(entry))
		if (entry.d_tag == DT_DEBUG)
			return entry.d_un.d_ptr;
	/* The loader was run by hand, as "ld.so ./prog". */
	uint64_t own = elf_file_export(program, "_r_debug");
	return own ? target->program_bias + own : 0;
}

static int check_program(struct target *target, struct error *error)
{
	const char *path = pool_printf(&target->pool, "/proc/%d/exe", target->tid);
	const char *name = pool_printf(&target->pool, "process %d", target->pid);
	struct elf_file *file = path && name ? elf_file_open(path, error) : NULL;
	struct program program = { 0 };

	if (!file)
		return fail(error, "cannot read the program of process %d: %s", target->pid,
		            error->text);

	int result = inspect_program_file(file, name, &program, error);
	target->is_static = program.is_static;
	target->vdso = auxiliary_value(target->tid, AT_SYSINFO_EHDR);
	target->rseq_feature_size = (uint32_t)auxiliary_value(target->tid, AUXV_RSEQ_FEATURE_SIZE);
	target->thread_storage_size =
		thread_storage_size(file->thread_segment.p_memsz, file->thread_segment.p_align);
	target->program_bias = auxiliary_value(target->tid, AT_ENTRY) - file->header.e_entry;
	if (result == 0 && !target->is_static &&
	    !(target->loader = find_loader_state(target, file)))
		result = fail_still_starting(target, error);
	elf_file_close(file);
	return result;
}

static void find_runtime(struct target *target)
{
	struct resident_header *header = &target->resident;
	uint32_t recorder = FUTEX_OWNER_DIED;
	bool is_active = false;

	FOR_EACH(mapping, &target->mappings.list)
		if (!mapping->offset && strstr(mapping->name, file_name(target->runtime_path)) &&
		    is_loaded_at(target->tid, target->runtime, mapping->start))
			target->runtime_base = mapping->start;
	if (target->runtime_base &&
	    read_memory(target->tid, target_runtime_symbol(target, RESIDENT_SYMBOL), header,
	                sizeof(*header))) {
		read_memory(target->tid, header->is_active, &is_active, sizeof(is_active));
		read_memory(target->tid, header->recorder, &recorder, sizeof(recorder));
	}
	target->is_recorded = is_active && !(recorder & FUTEX_OWNER_DIED);
}

int target_open(struct target *target, pid_t pid, bool is_held, const char *runtime_path,
                struct error *error)
{
	*target = (struct target){ .runtime_path = runtime_path, .runtime_name = runtime_path };
	if (check_process(target, pid, is_held, error) < 0 || check_program(target, error) < 0 ||
	    !(target->runtime = elf_file_read(runtime_path, error)))
		return -1;
	if (!mappings_read(&target->mappings, target->tid))
		return fail_errno(error, "cannot read the memory map of process %d", pid);
	find_runtime(target);
	return 0;
}

void target_close(struct target *target)
{
	elf_file_close(target->runtime);
	mappings_free(&target->mappings);
	free(target->modules.items);
	pool_free(&target->pool);
}

/* The loader may be changing its list meanwhile, so the result is only a good guess. */
static void read_links(const struct target *target, link_list *links)
{
	struct r_debug state = { 0 };
	struct link_map link;

	read_memory(target->tid, target->loader, &state, sizeof(state));
	for (const struct link_map *next = state.r_map;
	     next && links->count < MAX_LOADED_MODULES &&
	     read_memory(target->tid, (uintptr_t)next, &link, sizeof(link)) &&
	     ARRAY_PUSH(links, link);
	     next = link.l_next)
		continue;
}

uint64_t target_list_digest(const struct target *target)
{
	link_list links = { 0 };
	uint64_t digest = 0;

	read_links(target, &links);
	FOR_EACH(link, &links)
		digest = add_to_digest(digest, (uintptr_t)link->l_ld);
	free(links.items);
	return digest;
}

/* A service may have been running since before its files were upgraded, or have another root. */
static const char *find_file(struct target *target, const struct mapping *mapping, uint64_t bias)
{
	struct pool *pool = &target->pool;
	const char *const candidates[] = {
		mapping->name,
		pool_printf(pool, "/proc/%d/root%s", target->tid, mapping->name),
		pool_printf(pool, "/proc/%d/exe", target->tid),
		pool_printf(pool, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, target->tid,
		            mapping->start, mapping->end),
	};
	const char *found = NULL;
	struct error ignored;

	for (size_t i = 0; !found && i < COUNT_OF(candidates); i++) {
		struct elf_file *file =
			candidates[i] ? elf_file_open(candidates[i], &ignored) : NULL;

		found = file && is_loaded_at(target->tid, file, bias + file->lowest_address)
		                ? candidates[i]
		                : NULL;
		elf_file_close(file);
	}
	return found;
}

/* A library is shown under the name that the program asked for, such as libc.so.6. */
static const char *name_to_show(struct target *target, const struct link_map *link,
                                const struct mapping *mapping)
{
	AUTO_BUFFER struct buffer name = { 0 };
	const char *deleted = strstr(mapping->name, DELETED);

	append_memory(&name, target->tid, (uintptr_t)link->l_name, PATH_MAX);
	if (*buffer_text(&name) == '/')
		return pool_string(&target->pool, buffer_text(&name));
	return pool_printf(&target->pool, "%.*s",
	                   deleted ? (int)(deleted - mapping->name) : PATH_MAX, mapping->name);
}

static int open_module(struct target *target, struct planner *planner, struct image *image,
                       const struct link_map *link, struct error *error)
{
	uint64_t inside =
		link->l_ld ? (uintptr_t)link->l_ld : auxiliary_value(target->tid, AT_ENTRY);
	const struct mapping *mapping = mapping_at(&target->mappings, inside);
	struct target_module entry = { .bias = link->l_addr, .dynamic = (uintptr_t)link->l_ld };

	if (!mapping || *mapping->name != '/' ||
	    (target->runtime_base && link->l_addr == target->runtime_base))
		return 0;

	const char *path = name_to_show(target, link, mapping);
	if (!path)
		return fail_memory(error);
	/* The loader would mistake an older runtime of the same name for ours. */
	if (equals(path, target->runtime_name))
		target->runtime_name = pool_printf(&target->pool, "/.%s", path);
	if (!(entry.reachable_path = find_file(target, mapping, entry.bias)))
		fail(error,
		     "%s has been replaced since it was loaded; only root can still read the old "
		     "file",
		     path);
	else if (image_add_file(image, planner, path, entry.reachable_path, entry.bias,
	                        entry.dynamic, error))
		entry.module = ARRAY_LAST(&image->loads).module;
	if (!ARRAY_PUSH(&target->modules, entry) || !target->runtime_name)
		return fail_memory(error);
	return entry.module ? 0 : -1;
}

/* Whether the loader has been adding to its list since the target was opened. */
static bool is_loading(const struct target *target)
{
	struct r_debug state = { 0 };

	read_memory(target->tid, target->loader, &state, sizeof(state));
	FOR_EACH(mapping, &target->mappings.list)
		if (starts_with(file_name(mapping->name), "libc"))
			return state.r_state != RT_CONSISTENT;
	return true;
}

int target_open_modules(struct target *target, struct planner *planner, struct image *image,
                        void (*warn)(void *context, const char *sentence), void *context,
                        struct error *error)
{
	link_list links = { 0 };

	if (target->is_static)
		(void)ARRAY_PUSH(&links, (struct link_map){ .l_addr = target->program_bias });
	else
		read_links(target, &links);
	FOR_EACH(link, &links) {
		if (open_module(target, planner, image, link, error) == 0)
			continue;
		if (link == links.items)
			break;
		warn(context, error->text);
	}
	free(links.items);
	if (!image->loads.count)
		return target->modules.count ? -1 : fail_still_starting(target, error);
	return target->is_static || target_libc_symbol(target, "dl_iterate_phdr") ? 0
	       : is_loading(target)
	               ? fail_still_starting(target, error)
	               : fail(error,
	                      "cannot read the libc of process %d, which may have been upgraded "
	                      "since; run tracery as root, or restart that process",
	                      target->pid);
}

const struct target_module *target_module_at(const struct target *target, uint64_t address)
{
	FOR_EACH(entry, &target->modules) {
		const struct elf_file *file = entry->module ? entry->module->file->elf : NULL;

		if (file && address - entry->bias >= file->lowest_address &&
		    address - entry->bias < file->highest_address)
			return entry;
	}
	return NULL;
}

uint64_t target_libc_symbol(const struct target *target, const char *name)
{
	FOR_EACH(entry, &target->modules) {
		uint64_t address = entry->module && entry->module->file->is_libc
		                           ? elf_file_export(entry->module->file->elf, name)
		                           : 0;

		if (address)
			return entry->bias + address;
	}
	return 0;
}
