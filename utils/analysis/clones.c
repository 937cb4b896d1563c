#include "analysis/clones.h"

enum {
	IN_BASE = 1,
	IN_OTHER = 2,
};

/* The names of one stem that only one trace has. */
struct family {
	const char *last[2];
	size_t counts[2];
};

/* The length of a name without the suffix that an optimiser gives to its clone of a function. */
static int stem_length(const char *name)
{
	static const char *const suffixes[] = { " [clone ",     ".constprop.", ".isra.",
		                                ".part.",       ".lto_priv.",  ".llvm.",
		                                ".specialized." };

	for (const char *at = name; *(at += strcspn(at, ". ")); at++)
		for (size_t i = 0; i < COUNT_OF(suffixes); i++)
			if (starts_with(at, suffixes[i]))
				return (int)(at - name);
	return (int)strlen(name);
}

bool clones_add(struct clones *clones, const char *name, bool is_in_other)
{
	return string_map_set(&clones->sides, name,
	                      string_map_get(&clones->sides, name) |
	                              (is_in_other ? IN_OTHER : IN_BASE));
}

static bool join_family(struct string_map *families, struct pool *pool, const char *name,
                        size_t side)
{
	const char *stem = pool_printf(pool, "%.*s", stem_length(name), name);
	struct family *family =
		stem ? (struct family *)(uintptr_t)string_map_get(families, stem) : NULL;

	if (!family && !(stem && (family = pool_alloc(pool, sizeof(*family))) &&
	                 string_map_set(families, stem, (uintptr_t)family)))
		return false;
	family->last[side] = name;
	family->counts[side]++;
	return true;
}

bool clones_pair(struct clones *clones)
{
	struct string_map families = { 0 };
	struct pool pool = { 0 };
	bool is_fine = true;

	for (size_t i = 0; is_fine && i < clones->sides.table.count; i++) {
		const struct string_entry *name = &clones->sides.entries[i];

		if (name->value != (IN_BASE | IN_OTHER))
			is_fine = join_family(&families, &pool, name->key, name->value == IN_OTHER);
	}
	for (size_t i = 0; is_fine && i < families.table.count; i++) {
		const struct family *family = (struct family *)(uintptr_t)families.entries[i].value;

		if (family->counts[0] == 1 && family->counts[1] == 1)
			is_fine = string_map_set(&clones->in_base, family->last[1],
			                         (uintptr_t)family->last[0]);
	}
	string_map_free(&families);
	pool_free(&pool);
	return is_fine;
}

const char *name_in_base(const struct clones *clones, const char *name)
{
	const char *partner = (const char *)(uintptr_t)string_map_get(&clones->in_base, name);

	return partner ? partner : name;
}

void clones_free(struct clones *clones)
{
	string_map_free(&clones->sides);
	string_map_free(&clones->in_base);
}
