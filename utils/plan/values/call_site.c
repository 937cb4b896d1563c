#include "plan/values/call_site.h"

#include <inttypes.h>

#include "symbols/debug_info.h"
#include "symbols/demangle.h"

static bool has_room(const struct call_spec *spec, uint32_t max_string)
{
	capture_list captures = { 0 };
	uint32_t words = 0;

	for (uint32_t i = 0; i < spec->signature.argument_count; i++)
		add_captures(&captures, &spec->arguments[i], max_string);
	FOR_EACH(capture, &captures)
		words += capture_max_words(capture);
	free(captures.items);
	return words < MAX_CAPTURE_WORDS && spec->signature.argument_count < MAX_ARGUMENTS;
}

const struct call_spec *spec_with_call_site(struct module_file *file, const struct call_spec *spec,
                                            uint32_t max_string)
{
	if (spec && !has_room(spec, max_string))
		return spec;

	uint32_t count = spec ? spec->signature.argument_count : 0;
	struct call_spec *longer = pool_alloc(&file->pool, sizeof(*longer));
	struct placed_value *arguments = pool_alloc(&file->pool, (count + 1) * sizeof(*arguments));
	struct parameter *parameters = pool_alloc(&file->pool, (count + 1) * sizeof(*parameters));
	struct value_type *type = pool_alloc(&file->pool, sizeof(*type));

	if (!longer || !arguments || !parameters || !type)
		return NULL;
	for (uint32_t i = 0; i < count; i++) {
		arguments[i] = spec->arguments[i];
		parameters[i] = spec->signature.arguments[i];
	}
	*type = (struct value_type){ .format = VALUE_SYMBOL, .size = sizeof(uint64_t), .name = "" };
	arguments[count] = (struct placed_value){ .type = type,
		                                  .places = { { FROM_RETURN_ADDRESS, 0 } },
		                                  .place_count = 1 };
	settle_capture(&arguments[count]);
	parameters[count] = (struct parameter){ type, CALL_SITE_PARAMETER };
	*longer = spec ? *spec : (struct call_spec){ 0 };
	longer->arguments = arguments;
	longer->signature.arguments = parameters;
	longer->signature.argument_count = count + 1;
	return longer;
}

/* The call itself lies before the address that it returns to. */
static void put_call_site(struct buffer *out, struct module_file *file, uint64_t return_address)
{
	const struct symbol_table *symbols = module_symbols(file, true);
	const struct symbol *caller =
		symbols ? symbol_at(&symbols->functions, return_address - 1) : NULL;
	struct debug_info *info = caller ? module_debug_info(file) : NULL;

	if (info && put_line_of(out, info, caller->address, return_address - 1))
		return;
	if (caller && !(caller->flags & SYMBOL_UNNAMED)) {
		put_demangled(out, caller->name, DEMANGLE_SIMPLE);
		buffer_printf(out, "+0x%" PRIx64, return_address - caller->address);
	} else {
		buffer_printf(out, "%s+0x%x", file_name(file->path),
		              module_offset(file, return_address));
	}
}

const char *call_site_text(struct module_file *file, uint64_t return_address)
{
	const char *known = (const char *)map_get(&file->call_sites, return_address);

	if (known)
		return known;

	AUTO_BUFFER struct buffer text = { 0 };
	put_call_site(&text, file, return_address);
	known = pool_string(&file->pool, buffer_text(&text));
	return known && map_set(&file->call_sites, return_address, (uintptr_t)known) ? known : NULL;
}
