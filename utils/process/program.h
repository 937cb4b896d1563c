/* Finds out whether, and how, the runtime can be loaded into a program. */
#pragma once

#include "base/buffer.h"
#include "symbols/elf_file.h"

struct program {
	bool is_static;
	bool is_script;
	bool is_loader;
	char sanitizer[64]; /* a library that insists on being loaded first, or "" */
};

/* Searches PATH as a shell does, and then the current directory. Returns a string to free. */
char *find_program(const char *name, struct error *error);

/* Fails with the reason if the program cannot be traced. `name` is for the message. */
int inspect_program(const char *path, const char *name, struct program *program,
                    struct error *error);

/* Makes those checks of inspect_program() that also apply to a running program. */
int inspect_program_file(const struct elf_file *elf, const char *name, struct program *program,
                         struct error *error);

/* `errand` has bits of enum loader_errand. */
bool only_lists_libraries(const struct program *program, unsigned errand);

/* What goes at the end of LD_PRELOAD. */
void put_preload_list(struct buffer *out, const struct program *program, const char *runtime_path);
