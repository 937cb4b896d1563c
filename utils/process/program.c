#include "process/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "abi.h"
#include "protocol/loader.h"
#include "symbols/elf_file.h"

enum {
	MAX_SHEBANG = 256,
	MAX_INTERPRETERS = 4
};

static bool is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *find_program(const char *name, struct error *error)
{
	const char *search_path = getenv("PATH");
	struct buffer path = { 0 };

	for (const char *folder = search_path ? search_path : "/bin:/usr/bin"; !strchr(name, '/');
	     folder++) {
		int length = (int)strcspn(folder, ":");

		path.size = 0;
		buffer_printf(&path, "%.*s%s%s", length, folder, length ? "/" : "", name);
		if (is_runnable(buffer_text(&path)))
			return buffer_take_text(&path);
		if (!*(folder += length))
			break;
	}
	buffer_free(&path);
	if (is_runnable(name))
		return strdup(name);
	if (access(name, F_OK) == 0)
		fail(error, "cannot run %s: it is not an executable file", name);
	else
		fail(error, "cannot find the program '%s'%s", name,
		     strchr(name, '/')
		             ? ""
		             : " on PATH, and it is no command; 'tracery help' lists them");
	return NULL;
}

static bool read_interpreter(const char *path, char interpreter[MAX_SHEBANG])
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char line[MAX_SHEBANG] = "";

	if (descriptor < 0 || read(descriptor, line, sizeof(line) - 1) < 2 ||
	    !starts_with(line, "#!"))
		return false;

	const char *start = line + 2 + strspn(line + 2, " \t");
	snprintf(interpreter, MAX_SHEBANG, "%.*s", (int)strcspn(start, " \t\n"), start);
	return true;
}

/*
 * The loader ignores LD_PRELOAD in a program that gains privileges, and ptrace would withhold them.
 */
static const char *privilege_of(const char *path)
{
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) < 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
		return NULL;
	if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
		return "is setuid";
	if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
		return "is setgid";
	return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
	               ? "has file capabilities"
	               : NULL;
}

static bool uses_glibc(const struct elf_file *elf, const struct program *program)
{
	GElf_Shdr section;

	if (program->is_static)
		return elf_file_section(elf, ".note.ABI-tag", &section);
	return program->is_loader ? elf_file_export(elf, "_rtld_global") != 0
	                          : !strstr(elf->interpreter, "musl");
}

int inspect_program_file(const struct elf_file *elf, const char *name, struct program *program,
                         struct error *error)
{

	if (elf->header.e_ident[EI_CLASS] != ELFCLASS64)
		return fail(error,
		            "%s is a 32-bit program, and only 64-bit ones can be traced; build it "
		            "without -m32",
		            name);
	if (elf->header.e_machine != NATIVE_MACHINE)
		return fail(error, "%s is built for another CPU than tracery is", name);
	if (elf_file_holds_go(elf))
		return fail(error,
		            "%s is a Go program, whose runtime moves stacks and reads return "
		            "addresses; use Go's own tracer",
		            name);
	program->is_static = elf_file_is_static_program(elf);
	program->is_loader = !program->is_static && !elf->interpreter;
	if (!uses_glibc(elf, program))
		return fail(error,
		            "%s does not use glibc, which the runtime needs; link it against glibc",
		            name);

	const char *sanitizer = elf_file_needed(elf, "libasan.so");
	if (!sanitizer)
		sanitizer = elf_file_needed(elf, "libclang_rt.asan");
	snprintf(program->sanitizer, sizeof(program->sanitizer), "%s", sanitizer ? sanitizer : "");
	return 0;
}

int inspect_program(const char *path, const char *name, struct program *program,
                    struct error *error)
{
	char interpreter[MAX_SHEBANG];

	*program = (struct program){ 0 };
	for (int depth = 0; depth < MAX_INTERPRETERS && read_interpreter(path, interpreter);
	     depth++) {
		program->is_script = true;
		name = path = interpreter;
	}

	const char *privilege = privilege_of(path);
	if (privilege)
		return fail(error,
		            "%s %s, so the system lets no tracer into it; trace a copy without "
		            "that privilege, or record as the user that it runs as",
		            name, privilege);

	struct elf_file *elf = elf_file_open(path, error);
	if (!elf)
		return access(path, R_OK) < 0
		               ? fail_errno(error, "cannot read %s", name)
		               : fail(error,
		                      "%s is neither an ELF program nor a script with a #! line",
		                      name);

	int result = inspect_program_file(elf, name, program, error);
	elf_file_close(elf);
	return result;
}

bool only_lists_libraries(const struct program *program, unsigned errand)
{
	return !program->is_static &&
	       ((errand & LISTS_BY_VARIABLE) || (program->is_loader && errand));
}

void put_preload_list(struct buffer *out, const struct program *program, const char *runtime_path)
{
	buffer_printf(out, "%s%s%s", program->sanitizer, *program->sanitizer ? ":" : "",
	              runtime_path);
}
