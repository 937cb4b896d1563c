#include "plan/programs.h"

/* These run the one command that follows on their command line. */
static bool is_wrapper(const char *name)
{
	static const char *const names[] = {
		"env",     "nice",    "nohup",   "time",    "timeout", "stdbuf",  "chroot",
		"taskset", "numactl", "chrt",    "ionice",  "setsid",  "setarch", "prlimit",
		"flock",   "setpriv", "unshare", "nsenter", "runuser", "su",      "sudo",
	};

	return is_one_of(name, names, COUNT_OF(names));
}

/* These run any number of commands, of which most are tools that nobody has asked about. */
static bool is_launcher(const char *name)
{
	static const char *const names[] = {
		"sh",    "ash",   "dash",  "bash",  "ksh",   "ksh93",     "mksh", "zsh",
		"csh",   "tcsh",  "fish",  "yash",  "posh",  "busybox",   "make", "gmake",
		"bmake", "ninja", "ctest", "xargs", "watch", "run-parts",
	};

	return is_one_of(name, names, COUNT_OF(names));
}

static bool is_installed(const char *path)
{
	static const char *const folders[] = { "/bin/", "/sbin/", "/lib/", "/lib64/", "/libexec/" };

	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (strstr(path, folders[i]))
			return true;
	return false;
}

void note_script(enum patched_programs *patched)
{
	if (*patched == PATCH_FIRST_PROGRAM)
		*patched = PATCH_BUILT_PROGRAMS;
}

bool is_program_patched(enum patched_programs *patched, const char *path, bool has_compiler_hooks)
{
	/* Users may well give such a name to a program of their own. */
	const char *name = is_installed(path) ? file_name(path) : "";

	if (is_wrapper(name))
		return false;
	if (*patched == PATCH_FIRST_PROGRAM)
		*patched = has_compiler_hooks  ? PATCH_NO_PROGRAM
		           : is_launcher(name) ? PATCH_BUILT_PROGRAMS
		                               : PATCH_ALL_PROGRAMS;
	if (has_compiler_hooks || is_launcher(name))
		return false;
	return *patched == PATCH_ALL_PROGRAMS ||
	       (*patched == PATCH_BUILT_PROGRAMS && !is_installed(path));
}
