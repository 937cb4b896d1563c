#include "plan/values/parameter_list.h"

#include "symbols/demangle.h"

static void add_parameter(struct parameter_list *list, Dwarf_Die *child)
{
	if (dwarf_tag(child) != DW_TAG_formal_parameter)
		return;
	if (list->count < MAX_ARGUMENTS)
		list->items[list->count++] = *child;
	else
		list->has_more = true;
}

static void list_parameters(Dwarf_Die *function, struct parameter_list *list)
{
	list->count = 0;
	list->has_more = false;
	FOR_EACH_CHILD(child, function) {
		add_parameter(list, child);
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack)
			FOR_EACH_CHILD(packed, child)
				add_parameter(list, packed);
	}
}

static Dwarf_Die *instance_of(Dwarf_Die *declared, struct parameter_list *instances)
{
	for (unsigned i = 0; i < instances->count; i++) {
		Dwarf_Die origin = die_origin(&instances->items[i]);

		if (die_key(&origin) == die_key(declared))
			return &instances->items[i];
	}
	return NULL;
}

void parameters_of(Dwarf_Die *function, struct parameter_list *list)
{
	Dwarf_Die origin = die_origin(function);
	struct parameter_list declared, instances;
	bool has_strangers = false;

	list_parameters(function, list);
	if (die_key(&origin) == die_key(function))
		return;
	instances = *list;
	list_parameters(&origin, &declared);
	list->count = 0;
	for (unsigned i = 0; i < declared.count; i++) {
		Dwarf_Die *parameter = &declared.items[i];
		Dwarf_Die *instance = instance_of(parameter, &instances);

		if (instance || i == 0 || !die_flag(parameter, DW_AT_artificial))
			list->items[list->count++] = instance ? *instance : *parameter;
	}
	/* gcc 10 lists a parameter that it has split a second time, which adds none. */
	for (unsigned i = 0; i < instances.count; i++) {
		Dwarf_Die own = die_origin(&instances.items[i]);

		has_strangers |= !instance_of(&own, &declared);
	}
	if (has_strangers && list->count <= instances.count)
		*list = instances;
}

/* Whether a type, as a mangled name spells it, may be that of the parameter. */
static bool may_be_type_of(const char *spelled, Dwarf_Die *parameter)
{
	char last = spelled[strlen(spelled) - 1];
	Dwarf_Die type;

	if (last == '*' || last == '&' || last == ')' || !die_type(parameter, &type))
		return true;

	/* Older clang calls it "long unsigned int". */
	if (starts_with(spelled, "unsigned ") || equals(spelled, "short") ||
	    equals(spelled, "long") || equals(spelled, "long long"))
		return dwarf_tag(&type) == DW_TAG_base_type;

	const char *name = die_name(&type);
	size_t length = strcspn(name, "<");
	if (!length)
		return die_is_struct(&type) || dwarf_tag(&type) == DW_TAG_enumeration_type;
	for (const char *part = spelled; part; part = strchr(part, ':'), part += part != NULL)
		if (strncmp(part, name, length) == 0 && (!part[length] || part[length] == '<'))
			return true;
	return false;
}

bool restore_unlisted(const char *symbol, struct parameter_list *list)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *spelled[MAX_ARGUMENTS];
	struct parameter_list whole = { 0 };
	unsigned next = 0;

	while (next < list->count && die_flag(&list->items[next], DW_AT_artificial))
		whole.items[whole.count++] = list->items[next++];

	size_t count = demangle_parameters(&text, symbol, spelled, MAX_ARGUMENTS - next);
	/* All parameters of an inherited constructor are artificial. */
	if (next + count <= list->count || (next > 1 && next == list->count))
		return true;
	for (size_t i = 0; i < count; i++, whole.count++)
		if (next < list->count && may_be_type_of(spelled[i], &list->items[next]))
			whole.items[whole.count] = list->items[next++];
	if (next < list->count)
		return false;
	*list = whole;
	return true;
}
