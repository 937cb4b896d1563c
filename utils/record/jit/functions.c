#include "record/jit/functions.h"

#include "format/stack_sample.h"
#include "write/writer.h"

#define NOT_SHOWN UINT32_MAX

void jit_functions_free(struct jit_functions *functions)
{
	string_map_free(&functions->ids);
	string_map_free(&functions->modules);
	script_table_free(&functions->scripts);
	pool_free(&functions->pool);
}

static const char *module_of(struct jit_function *function)
{
	static const char *const jdk_packages[] = { "java.", "javax.", "jdk.", "sun.", "com.sun." };
	const char *source = buffer_text(&function->source);

	if (function->language == LANGUAGE_UNKNOWN)
		return OTHER_JIT_MODULE;
	if (function->language == LANGUAGE_JAVASCRIPT)
		return starts_with(source, "node:") || starts_with(source, "internal/")
		               ? NODE_MODULE
		       : strstr(source, PACKAGES_FOLDER) ? PACKAGES_MODULE
		                                         : OWN_SCRIPT_MODULE;
	for (size_t i = 0; i < COUNT_OF(jdk_packages); i++)
		if (starts_with(buffer_text(&function->name), jdk_packages[i]))
			return JDK_MODULE;
	return OWN_JAVA_MODULE;
}

/* `path` is a constant. */
static uint32_t module_id(struct jit_functions *functions, const char *path)
{
	uint64_t known = string_map_get(&functions->modules, path);

	if (!known) {
		known = 1 + write_module(functions->planner->trace,
		                         &(struct trace_module){ path, "", 0 });
		string_map_set(&functions->modules, path, known);
	}
	return (uint32_t)known - 1;
}

static uint32_t add_function(struct planner *planner, const struct trace_function *record)
{
	const uint32_t id = function_table_reserve(&planner->functions, 1)
	                            ? write_functions(planner->trace, record, 1)
	                            : 0;

	planner->is_out_of_ids |= !id;
	if (id)
		function_table_add(&planner->functions,
		                   &(struct traced_function){ .pseudo_flags = TRACE_SAMPLED });
	return id;
}

/* The working directory is to a script what the directory of compilation is to a C file. */
static uint32_t root_of(const char *source, const char *folder)
{
	const size_t length = folder ? strlen(folder) : 0;

	return length && starts_with(source, folder) && source[length] == '/' ? (uint32_t)length + 1
	                                                                      : 0;
}

static uint32_t id_of(struct jit_functions *functions, const struct jit_files *files,
                      struct jit_function *function)
{
	AUTO_BUFFER struct buffer key = { 0 };
	const bool is_top_level =
		!function->name.size && function->line == 1 && function->column == 1;
	const char *module = module_of(function);

	apply_source_map(&functions->scripts, files, function);
	/* A bundle has packages in it, and a package's map may point out of its folder. */
	if (equals(module, OWN_SCRIPT_MODULE))
		module = module_of(function);

	struct trace_function record = { .name = buffer_text(&function->name),
		                         .library = "",
		                         .source = buffer_text(&function->source),
		                         .line = is_top_level ? 0 : function->line,
		                         .flags = TRACE_SAMPLED };
	buffer_printf(&key, "%s %u %zu %s%s", module, record.line, function->name.size, record.name,
	              record.source);

	uint32_t id = (uint32_t)string_map_get(&functions->ids, buffer_text(&key));
	if (id)
		return id;
	record.source_root = root_of(record.source, files->folder);
	record.module = module_id(functions, module);

	const char *kept = pool_string(&functions->pool, buffer_text(&key));
	if (kept && (id = add_function(functions->planner, &record)))
		string_map_set(&functions->ids, kept, id);
	return id;
}

uint32_t jit_function_id(struct jit_functions *functions, const struct jit_files *files,
                         struct code_name *name, bool is_from_jvm)
{
	if (!name->function) {
		struct jit_function function = { 0 };
		const uint32_t id = parse_jit_name(name, is_from_jvm, &function)
		                            ? id_of(functions, files, &function)
		                            : 0;

		name->function = id ? id : NOT_SHOWN;
		jit_function_free(&function);
	}
	return name->function == NOT_SHOWN ? 0 : name->function;
}
