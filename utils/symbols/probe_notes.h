/* The SDT probes that <sys/sdt.h> describes in a module's notes. Even a stripped file has them. */
#pragma once

#include "symbols/elf_file.h"

struct probe_note {
	uint64_t address;   /* of its no-op */
	uint64_t semaphore; /* or 0 */
	const char *provider, *name;
	/* As "-4@%edi 8@16(%rsp)": the size, negative if signed, and the place. */
	const char *arguments;
};

typedef ARRAY(struct probe_note) probe_note_list;

/* False when memory runs out. */
bool read_probe_notes(const struct elf_file *file, probe_note_list *notes);
