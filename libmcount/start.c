/* Start-up. The library is linked with -z initfirst, so this runs before any other constructor. */
#include <sys/resource.h>

#include "calibrate.h"
#include "entry_filter.h"
#include "exec.h"
#include "first.h"
#include "hooks.h"
#include "modules.h"
#include "peek.h"
#include "rseq.h"

#define MAX_MAIN_STACK (1ULL << 30)

/* The loader's. The last two exist from glibc 2.35. */
#define FROM_LOADER __attribute__((weak, visibility("default")))
extern struct r_debug loaders_debug __asm__("_r_debug") FROM_LOADER;
extern const ptrdiff_t __rseq_offset FROM_LOADER;
extern const unsigned __rseq_size FROM_LOADER;

/* For a late start, when the environment no longer leads to the auxiliary vector. */
extern unsigned long getauxval(unsigned long type) FROM_LOADER;

static __thread struct thread own_thread __attribute__((tls_model("initial-exec")));

static uintptr_t auxiliary_value(char **environment, uintptr_t type)
{
	while (*environment)
		environment++;
	for (const ElfW(auxv_t) *entry = (const void *)(environment + 1); entry->a_type; entry++)
		if (entry->a_type == type)
			return entry->a_un.a_val;
	return 0;
}

static void meet(uint64_t capabilities, size_t size_of_page)
{
	adapt_to_cpu(capabilities);
	system_start(size_of_page);
}

static void meet_machine(char **environment)
{
	meet(auxiliary_value(environment, AT_HWCAP), auxiliary_value(environment, AT_PAGESZ));
}

/* "" if the recorder can ask the kernel. */
static const char *program_path(char **argv, char **environment)
{
	/* The kernel loads no interpreter when the loader is run by hand, as "ld.so ./prog". */
	return auxiliary_value(environment, AT_BASE) ? emulated_program : argv[0];
}

static bool begin(char *variable, char **argv, char **environment)
{
	struct rlimit limit = { 0 };
	bool has_joined = session_join(variable, auxiliary_value(environment, AT_SYSINFO_EHDR));

	memset(variable, 0, strlen(variable));
	if (!has_joined)
		return false;
	SYSCALL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
	main_stack_high = (uintptr_t)argv;
	main_stack_low = main_stack_high -
	                 (limit.rlim_cur < MAX_MAIN_STACK ? limit.rlim_cur : MAX_MAIN_STACK);
	peek_start_alone();
	entry_filter_install_signal_handlers();
	measure_hook_cost();
	return true;
}

static void hook_and_go(const struct r_debug *loader, const char *program, uintptr_t program_bias)
{
	modules_start(loader, program, program_bias);
	/* Without a recorder, libc has not been patched. */
	if (!session.active)
		rseq_give_way();
	if (SWAP_IF(session.arena->has_started, false, true))
		wake_recorder();
}

/* A program that mentions _r_debug has a stale copy of it. DT_DEBUG leads to the loader's own. */
static const struct r_debug *find_loader_state(void)
{
	for (const ElfW(Dyn) *entry = loaders_debug.r_map ? loaders_debug.r_map->l_ld : NULL;
	     entry && entry->d_tag; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const struct r_debug *)entry->d_un.d_ptr;
	return &loaders_debug;
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	(void)argc;
	if (thread_offset)
		return;

	char *variable = hide_our_environment(environment);
	/* The recorder may also load this into a program that has long been running. */
	if (variable)
		meet_machine(environment);
	else if (getauxval)
		meet(getauxval(AT_HWCAP), getauxval(AT_PAGESZ));
	threads_start((char *)&own_thread - thread_pointer());
	rseq_start(&__rseq_size && __rseq_size > 0 ? &__rseq_offset : NULL);
	if (variable && begin(variable, argv, environment))
		hook_and_go(find_loader_state(), program_path(argv, environment), 0);
}

/* The loader calls the resolver of an indirect function while it relocates, before any constructor.
 */
static __attribute__((used)) constructor resolve_start(void)
{
	come_before_rival(&loaders_debug ? loaders_debug.r_map : NULL, start);
	return start;
}

static void start_indirectly(int argc, char **argv, char **environment)
	__attribute__((ifunc("resolve_start")));
__attribute__((used)) static const constructor needs_resolving = start_indirectly;

static Elf64_Phdr *find_thread_segment(char **environment)
{
	Elf64_Phdr *segments = (Elf64_Phdr *)auxiliary_value(environment, AT_PHDR);

	for (uintptr_t i = 0; i < auxiliary_value(environment, AT_PHNUM); i++)
		if (segments[i].p_type == PT_TLS)
			return &segments[i];
	return NULL;
}

void start_in_static_program(uintptr_t *initial_stack, char *variable)
{
	char **argv = (char **)(initial_stack + 1), **environment = argv + *initial_stack + 1;
	const ElfW(Ehdr) *program = (const ElfW(Ehdr) *)auxiliary_value(environment, AT_PHDR) - 1;
	Elf64_Phdr *storage = find_thread_segment(environment);

	session.is_injected = true;
	meet_machine(environment);
	if (!threads_start_without_tls(storage))
		return;
	rseq_start_unknown(storage ? thread_storage_size(storage->p_memsz, storage->p_align) : 0,
	                   (uint32_t)auxiliary_value(environment, AUXV_RSEQ_FEATURE_SIZE));
	if (begin(variable, argv, environment))
		hook_and_go(NULL, "", auxiliary_value(environment, AT_ENTRY) - program->e_entry);
}
