#include "plan/values/arguments.h"

#include <stdarg.h>
#include <stdio.h>

#include "plan/values/known_constants.h"
#include "plan/values/named_places.h"
#include "symbols/debug_gap.h"
#include "symbols/demangle.h"

enum {
	MAX_WARNINGS = 32,
	MAX_CHEAP_DWARF = 16 << 20
};

struct request {
	struct argument_planner *planner;
	struct type_store *types;
	const struct verdict *verdict;
	const struct callee *callee;
};

void argument_planner_free(struct argument_planner *planner)
{
	type_store_free(&planner->store.types);
	passing_cache_free(&planner->store.passings);
	string_map_free(&planner->store.known_functions);
	string_map_free(&planner->store.known_formats);
	result_readers_free(&planner->readers);
	free(planner->warnings.items);
}

int check_registers(const struct filter *filter, struct error *error)
{
	struct place place;

	FOR_EACH(trigger, &filter->triggers)
		FOR_EACH(spec, &trigger->values)
			for (unsigned i = 0; i < spec->register_count; i++)
				if (!place_of_register(spec->registers[i], &place))
					return fail(
						error,
						"-%c '%s': '%s' is no register that carries "
						"arguments; use one of " ARGUMENT_REGISTER_NAMES,
						trigger->option, trigger->text, spec->registers[i]);
	return 0;
}

static void warn(const struct request *request, const char *text)
{
	struct argument_planner *planner = request->planner;

	FOR_EACH(earlier, &planner->warnings)
		if (equals(*earlier, text))
			return;
	if (planner->warnings.count < MAX_WARNINGS) {
		const char *kept = pool_string(&request->types->pool, text);

		request->types->failed |= !kept || !ARRAY_PUSH(&planner->warnings, kept);
	}
}

/* "`before` NAME `after`". A pattern may match thousands, so those are not told apart. */
static void warn_about(const struct request *request, const char *before, const char *after)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "%s ", before);
	if (request->verdict->values_are_named)
		put_function_name(&text, request->callee->name, DEMANGLE_SIMPLE);
	else
		buffer_put_text(&text, "some functions");
	buffer_printf(&text, " %s", after);
	warn(request, buffer_text(&text));
}

static bool is_asked_for(const struct request *request)
{
	return request->verdict->rule.actions & ACTION_VALUES;
}

static struct debug_info *debug_info_of(const struct request *request, struct module_file *file)
{
	struct debug_info *info = file ? module_debug_info(file) : NULL;

	request->types->failed |= file && !info;
	return info;
}

/* A library that is only called is not worth a long read, unless its function was named. */
static struct debug_info *callee_debug_info(const struct request *request)
{
	struct module_file *file = request->callee->file;
	GElf_Shdr header;

	if (file && request->callee->caller && !file->debug_info &&
	    !request->verdict->values_are_named &&
	    (!elf_file_section(file->elf, ".debug_info", &header) ||
	     header.sh_size > MAX_CHEAP_DWARF))
		return NULL;
	return debug_info_of(request, file);
}

/* The address of an exported name may be that of a resolver, which picks the real function. */
static bool is_resolver(const struct debug_info *info, const struct callee *callee)
{
	Dwarf_Die function, result, target;

	return callee->caller && debug_info_function(info, callee->address, &function) &&
	       !strstr(callee->name, die_name(&function)) && die_type(&function, &result) &&
	       dwarf_tag(&result) == DW_TAG_pointer_type &&
	       (!die_type(&result, &target) || dwarf_tag(&target) == DW_TAG_subroutine_type);
}

static void check_result_exists(const struct request *request, struct prototype *prototype)
{
	const struct placed_value *result = &prototype->result;
	const struct callee *callee = request->callee;

	if (!prototype->may_drop_result || !result->type)
		return;
	if (!result->is_by_reference && result->places[0].source == FROM_INTEGER_REGISTER
	            ? !is_result_read(&request->planner->readers, callee->file, callee->address)
	            : strstr(callee->name, ".isra") != NULL) {
		prototype->result.type = NULL;
		prototype->lacks_result = true;
	}
}

static bool is_weak(const struct callee *callee)
{
	const struct symbol *symbol = symbol_at(&callee->file->symbols.functions, callee->address);

	return symbol && symbol->flags & SYMBOL_WEAK;
}

/* The list knows the flags of libc's functions, and their DWARF does not. */
static bool find_prototype(const struct request *request, struct prototype *prototype)
{
	struct prototype_store *store = &request->planner->store;
	const struct callee *callee = request->callee;
	bool is_in_libc = callee->file && callee->file->is_libc && !callee->file->is_static;

	if (is_in_libc && known_prototype(store, callee->name, prototype))
		return true;

	const struct debug_info *info = callee_debug_info(request);
	if (!info || is_resolver(info, callee) ||
	    !described_prototype(store, info, callee->name, callee->address, is_weak(callee),
	                         prototype))
		return known_prototype(store, callee->name, prototype);
	check_result_exists(request, prototype);
	return true;
}

static bool find_named_type(const struct request *request, const struct value_type *wanted,
                            struct debug_info **info, Dwarf_Die *type)
{
	bool is_enum = wanted->format == VALUE_ENUM;

	return ((*info = debug_info_of(request, request->callee->caller)) &&
	        debug_info_type(*info, wanted->name, is_enum, type)) ||
	       ((*info = callee_debug_info(request)) &&
	        debug_info_type(*info, wanted->name, is_enum, type));
}

static bool find_listed_enum(const struct request *request, struct value_type *type)
{
	const struct module_file *file = request->callee->file;
	uint64_t members = file ? string_map_get(&file->listing.enums, type->name) : 0;

	request->types->failed |= members && !parse_enum_members(&request->types->pool, type,
	                                                         (const char *)(uintptr_t)members);
	return members;
}

/* The function's own name may show which C++ library it is built with, or else some other name. */
static enum string_layout string_layout_of(const struct request *request)
{
	const struct callee *callee = request->callee;
	struct module_file *file = callee->caller ? callee->caller : callee->file;
	int layout = string_layout_in(callee->name);

	return layout >= 0 ? (enum string_layout)layout
	       : file      ? module_string_layout(file)
	                   : STRING_GNU;
}

/* Gives a named enum or struct its members. `passing` has size 0 unless DWARF describes it. */
static struct value_type *complete_type(const struct request *request,
                                        const struct value_type *given, struct passing *passing)
{
	struct value_type type = *given;
	struct debug_info *info;
	Dwarf_Die entry;

	if (type.format == VALUE_SYMBOL && *type.name)
		return keep_type(request->types, type);
	if (type.format == VALUE_STD_STRING || type.format == VALUE_STRING_VIEW)
		return string_type(request->types, type.format, type.size,
		                   (struct string_kind){ string_layout_of(request), "" });
	if (type.format != VALUE_ENUM && type.format != VALUE_STRUCT)
		return plain_type(request->types, type.format, type.size);
	if (*type.name && find_named_type(request, given, &info, &entry)) {
		const struct value_type *described = stored_type(request->types, info, &entry);

		if (described && described->format == type.format) {
			type.members = described->members;
			type.member_count = described->member_count;
			if (type.format == VALUE_ENUM && type.size == sizeof(int))
				type.size = described->size;
			*passing = passing_of(&request->planner->store.passings, info, &entry);
		}
	} else if (type.format == VALUE_ENUM && !find_listed_enum(request, &type) &&
	           !find_known_constants(&type)) {
		char text[512];

		snprintf(text, sizeof(text),
		         "is shown as a number: no enum '%s' is built in or in the debug "
		         "information; check the name, and build with -g",
		         type.name);
		warn_about(request, "a value of", text);
	}
	return keep_type(request->types, type);
}

/* A std::string may be returned by value or by reference. On some CPUs that makes a difference. */
static bool returns_reference(const struct request *request)
{
	struct prototype found;

	return !RESULT_ADDRESS_IS_ARGUMENT && find_prototype(request, &found) &&
	       found.result.type && !found.result.is_by_reference;
}

static void add_named_values(const struct request *request, const struct value_spec *specs,
                             size_t count, struct prototype *values)
{
	unsigned extended_floats = 0;

	for (size_t i = 0; i < count && values->count < MAX_ARGUMENTS; i++) {
		const struct value_spec *spec = &specs[i];
		struct passing passing = { 0 };
		struct placed_value value = { .type = complete_type(request, &spec->type,
			                                            &passing) };

		if (!value.type)
			return;
		if (spec->slot == SLOT_RESULT)
			place_result_by_format(&value);
		else
			place_named_argument(&value, spec, &extended_floats);
		if (spec->slot == SLOT_RESULT && spec->type.format == VALUE_STD_STRING)
			value.is_by_reference = !returns_reference(request);
		if (spec->type.format == VALUE_STRUCT && passing.size && !passing.is_unknown)
			place_described_struct(&value, spec, &passing);
		if (spec->slot == SLOT_RESULT)
			values->result = value;
		else
			values->arguments[values->count++] = value;
	}
}

/* A .dbg file places all values as C does, and those of an optimiser's copy as the original's. */
static bool is_listed_wrongly(const struct listed_symbol *symbol)
{
	return strchr(symbol->name, '.') || (symbol->source && ends_with(symbol->source, ".rs"));
}

static bool find_listed_values(const struct request *request, struct prototype *values)
{
	const struct callee *callee = request->callee;
	const struct listed_symbol *symbol =
		callee->file ? module_listed_function(callee->file, callee->address) : NULL;
	struct pool *pool = &request->types->pool;

	if (!symbol || (!symbol->specs[0] && !symbol->specs[1]) || is_listed_wrongly(symbol))
		return false;
	callee->file->has_listed_values = true;
	*values = (struct prototype){ 0 };
	for (int of_result = 0; of_result < 2; of_result++) {
		struct trigger trigger = { 0 };
		struct filter filter = { .triggers = { &trigger, 1, 1 } };
		struct error ignored;

		if (symbol->specs[of_result] &&
		    trigger_parse_values(&trigger, symbol->specs[of_result], of_result, pool) &&
		    check_registers(&filter, &ignored) == 0)
			add_named_values(request, trigger.values.items, trigger.values.count,
			                 values);
		trigger_free(&trigger);
	}
	return values->count || values->result.type;
}

static void add_automatic_values(const struct request *request, struct prototype *values)
{
	const struct verdict *verdict = request->verdict;
	bool wants_arguments = verdict->wants_automatic_arguments && !values->count;
	bool wants_result = verdict->wants_automatic_result && !values->result.type;
	bool is_told = verdict->values_are_named && !verdict->value_count;
	struct prototype found;

	if (!wants_arguments && !wants_result)
		return;
	if (!find_prototype(request, &found) && !find_listed_values(request, &found)) {
		struct module_file *file = request->callee->file;

		if (file && has_debug_gap(file->debug_info))
			file->gap_hides_values = true;
		else if (is_asked_for(request) && !verdict->value_count &&
		         (verdict->values_are_named || !request->callee->caller))
			warn_about(request, "the values of",
			           "are not recorded, for lack of debug information; build with "
			           "-g, or "
			           "spell them out, as in -A FUNCTION@arg1 -R FUNCTION@retval");
		return;
	}
	if (wants_arguments) {
		memcpy(values->arguments, found.arguments, found.count * sizeof(*found.arguments));
		values->count = found.count;
		values->has_more_arguments = found.has_more_arguments;
	}
	if (wants_result)
		values->result = found.result;
	if (is_told && wants_arguments && found.lacks_argument)
		warn_about(
			request, "some arguments of",
			"are shown as " UNKNOWN_VALUE
			": the compiler has removed them, or does not "
			"say where they are; try -O0, or spell them out, as in -A FUNCTION@arg1");
	if (is_told && wants_result && found.lacks_result)
		warn_about(request, "the result of",
		           "is not recorded: the compiler may have removed it, or does not say "
		           "where it "
		           "is; -R FUNCTION@retval records the register anyway");
}

/* Arguments beyond what one event can hold are left out. */
static bool fits(const struct argument_planner *planner, struct placed_value *argument,
                 uint32_t *words)
{
	capture_list captures = { 0 };

	/* Any word will do for what has no size, and makes sure that the call has values. */
	if (!argument->type->size)
		*argument = (struct placed_value){ argument->type,
			                           { { FROM_INTEGER_REGISTER, 0 } },
			                           .place_count = 1 };
	settle_capture(argument);

	bool has_captures = add_captures(&captures, argument, planner->max_string);

	FOR_EACH(capture, &captures)
		*words += capture_max_words(capture);
	free(captures.items);
	return has_captures && *words <= MAX_CAPTURE_WORDS;
}

static uint32_t integer_number_of(const struct placed_value *argument)
{
	return argument->place_count == 1 && argument->type->size &&
	                       argument->places[0].source == FROM_INTEGER_REGISTER
	               ? argument->places[0].index + 1U
	               : 0;
}

static const struct call_spec *keep(const struct request *request, const struct prototype *values)
{
	struct pool *pool = &request->types->pool;
	struct call_spec *spec = pool_alloc(pool, sizeof(*spec));
	struct parameter *types = pool_alloc(pool, values->count * sizeof(*types));
	struct placed_value *copies =
		pool_copy(pool, values->arguments, values->count * sizeof(*copies));
	uint32_t kept = 0, words = 0;

	request->types->failed |= !spec || !types || !copies;
	if (request->types->failed)
		return NULL;
	for (; kept < values->count && fits(request->planner, &copies[kept], &words); kept++)
		types[kept] =
			(struct parameter){ copies[kept].type, integer_number_of(&copies[kept]) };
	if (kept < values->count)
		warn_about(request, "the last arguments of",
		           "are not recorded: they do not fit in one event; lower --max-string, or "
		           "ask for fewer");
	else if (values->has_more_arguments)
		warn_about(request, "the last arguments of",
		           "are not recorded: there are more than 64");
	*spec = (struct call_spec){ copies,
		                    values->result,
		                    { types, kept, .result = values->result.type },
		                    result_parts_of(&values->result) };
	return spec;
}

const struct call_spec *plan_values(struct argument_planner *planner, const struct verdict *verdict,
                                    const struct callee *callee)
{
	struct request request = { planner, &planner->store.types, verdict, callee };
	struct prototype values = { 0 };

	add_named_values(&request, verdict->values, verdict->value_count, &values);
	add_automatic_values(&request, &values);
	return values.count || values.result.type ? keep(&request, &values) : NULL;
}

const struct value_type *described_argument(struct argument_planner *planner,
                                            const struct callee *callee, uint32_t number)
{
	static const struct verdict no_values;
	struct request request = { planner, &planner->store.types, &no_values, callee };
	struct prototype found;

	if (!find_prototype(&request, &found))
		return NULL;
	for (unsigned i = 0; i < found.count; i++)
		if (integer_number_of(&found.arguments[i]) == number)
			return found.arguments[i].type;
	return NULL;
}

void refuse_values(struct argument_planner *planner, const struct verdict *verdict,
                   const struct callee *callee)
{
	struct request request = { planner, &planner->store.types, verdict, callee };
	struct prototype found;

	if (is_asked_for(&request) ||
	    (find_prototype(&request, &found) && (found.count || found.result.type)))
		warn_about(
			&request, "the values of",
			"are not recorded: -finstrument-functions does not show them; build with "
			"-pg, or with neither and use -P");
}
