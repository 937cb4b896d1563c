#include "plan/implied_names.h"

#include "code/arch.h"

enum {
	MAX_START_SIZE = 128,
	MAX_HELPER_DEPTH = 2, /* an unoptimised resolver leaves the choice to a helper */
	MAX_VERSIONS = 64,
};

struct search {
	struct module_file *file;
	struct map pointers; /* the addresses that the loader stores, by their places */
	bool has_pointers, failed;

	/* Of one resolver. */
	struct symbol *versions[MAX_VERSIONS];
	size_t version_count;
	bool may_choose_others;
};

static struct symbol *function_starting_at(const struct search *search, uint64_t address)
{
	struct symbol *function = symbol_at(&search->file->symbols.functions, address);

	return function && function->address == address ? function : NULL;
}

static struct code code_from(const struct module_file *file, uint64_t address, uint64_t size)
{
	const GElf_Phdr *segment = elf_file_segment_at(file->elf, address);
	struct code all = segment ? module_code(file, segment) : (struct code){ 0 };
	struct code code = function_code(file, &all, &(struct symbol){ address, .size = size });

	code.end = MIN(code.end, all.end);
	return code;
}

static bool note_pointer(void *context, const GElf_Rela *relocation, const GElf_Sym *symbol,
                         const char *name)
{
	struct search *search = context;
	uint64_t address = symbol->st_value + (uint64_t)relocation->r_addend;

	(void)name;
	return !address || !elf_file_is_code(search->file->elf, address) ||
	       map_set(&search->pointers, relocation->r_offset, address);
}

static uint64_t pointer_at(struct search *search, uint64_t place)
{
	struct bytes word = elf_file_bytes_at(search->file->elf, place);
	uint64_t stored = bytes_fixed(&word, sizeof(uint64_t));

	if (stored)
		return stored;
	if (!search->has_pointers)
		search->failed |=
			!elf_file_visit_relocations(search->file->elf, note_pointer, search);
	search->has_pointers = true;
	return map_get(&search->pointers, place);
}

/* The address that ends up in the register, or 0. */
static uint64_t value_of(struct search *search, const struct address_load *load)
{
	const struct elf_file *elf = search->file->elf;

	if (load->use == OPERAND_CONSTANT)
		return elf->header.e_type == ET_EXEC ? load->target : 0;
	return load->use == OPERAND_DATA ? pointer_at(search, elf->lowest_address + load->target)
	                                 : elf->lowest_address + load->target;
}

static void give_name(struct symbol *function, const char *name)
{
	function->name = name;
	function->flags &= (uint8_t)~SYMBOL_UNNAMED;
}

static bool starts_in_glibc(const struct module_file *file)
{
	GElf_Shdr header;

	FOR_EACH(import, &file->imports)
		if (equals(import->name, "__libc_start_main"))
			return true;
	return file->is_static && elf_file_section(file->elf, ".note.ABI-tag", &header);
}

/* AArch64's start-up file may pass a stub that jumps to main(), for the sake of BTI. */
static uint64_t past_stub(const struct module_file *file, uint64_t address)
{
	struct code code = code_from(file, address, MAX_START_SIZE);
	struct instruction next;

	if (address - file->elf->header.e_entry >= MAX_START_SIZE / 2 + sizeof(uint32_t))
		return address;
	for (uint32_t at = skip_landing_mark(&code, code.start); decode(&code, at, &next);
	     at = end_of(&next))
		if (next.flow != FLOW_NOTHING)
			return next.flow == FLOW_JUMP ? file->elf->lowest_address + next.target : 0;
	return 0;
}

/* The entry point passes main() to __libc_start_main(), as the first argument of its first call. */
static void name_main(struct search *search)
{
	const struct module_file *file = search->file;
	struct code code = code_from(file, file->elf->header.e_entry, MAX_START_SIZE);
	struct instruction next;
	struct address_load load;
	uint64_t address = 0;

	for (uint32_t at = code.start; decode(&code, at, &next) && next.flow < FLOW_CALL;
	     at = end_of(&next))
		if (loads_address(&code, &next, &load) && load.is_first_argument)
			address = value_of(search, &load);

	struct symbol *found = function_starting_at(search, address);
	if (!found && address)
		found = function_starting_at(search, past_stub(file, address));
	if (found && (found->flags & SYMBOL_UNNAMED))
		give_name(found, "main");
}

static bool add_version(struct search *search, uint64_t address)
{
	struct symbol *function = function_starting_at(search, address);

	for (size_t i = 0; function && i < search->version_count; i++)
		if (search->versions[i] == function)
			return true;
	if (!function || search->version_count == MAX_VERSIONS)
		return false;
	search->versions[search->version_count++] = function;
	return true;
}

/* The address may also be that of a table of versions. */
static void add_versions_at(struct search *search, uint64_t address)
{
	if (!address || add_version(search, address) ||
	    elf_file_is_code(search->file->elf, address))
		return;
	for (size_t i = 0; i < MAX_VERSIONS; i++)
		if (!add_version(search, pointer_at(search, address + i * sizeof(uint64_t))))
			return;
}

static void find_versions(struct search *search, const struct symbol *chooser, unsigned depth)
{
	const struct module_file *file = search->file;
	struct code code = code_from(file, chooser->address, chooser->size);
	struct instruction next;
	struct address_load load;

	for (uint32_t at = code.start; decode(&code, at, &next); at = end_of(&next))
		if (loads_address(&code, &next, &load))
			add_versions_at(search, value_of(search, &load));

	bool needs_helpers = !search->version_count && depth < MAX_HELPER_DEPTH;
	for (uint32_t at = code.start; decode(&code, at, &next); at = end_of(&next)) {
		const struct symbol *helper =
			needs_helpers && is_direct(&next)
				? function_starting_at(search,
		                                       file->elf->lowest_address + next.target)
				: NULL;

		/* That is how glibc looks up the vDSO's time() and gettimeofday(). */
		search->may_choose_others |= file->is_libc && next.flow == FLOW_INDIRECT_CALL;
		if (helper && helper != chooser)
			find_versions(search, helper, depth + 1);
	}
}

static void name_versions(struct search *search, struct ifunc *ifunc)
{
	struct symbol_table *table = &search->file->symbols;
	const struct symbol *resolver = function_starting_at(search, ifunc->resolver);

	search->version_count = search->may_choose_others = 0;
	if (resolver)
		find_versions(search, resolver, 0);
	for (size_t i = 0; !search->may_choose_others && i < search->version_count; i++) {
		struct symbol *version = search->versions[i], alias = *version;

		alias.name = ifunc->name;
		ifunc->version = version->address;
		if (version->flags & SYMBOL_UNNAMED)
			give_name(version, ifunc->name);
		else if (!equals(version->name, ifunc->name))
			search->failed |= !ARRAY_PUSH(&table->aliases, alias);
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct symbol *)left)->address,
	               ((const struct symbol *)right)->address);
}

bool add_implied_names(struct module_file *file)
{
	struct search search = { .file = file };

	if (elf_file_is_stripped(file->elf) && starts_in_glibc(file))
		name_main(&search);
	FOR_EACH(ifunc, &file->symbols.ifuncs)
		name_versions(&search, ifunc);
	if (file->symbols.ifuncs.count)
		ARRAY_SORT(&file->symbols.aliases, by_address);
	map_free(&search.pointers);
	return !search.failed;
}
