#include "symbols/python_build.h"

bool holds_python(const struct elf_file *elf)
{
	return elf_file_export(elf, "PyEval_EvalCode") || elf_file_export(elf, "PyPyEval_EvalCode");
}

static unsigned minor_version(const struct elf_file *elf)
{
	uint64_t address = elf_file_export(elf, "Py_Version");

	if (!address)
		return elf_file_export(elf, "PyIter_Send")       ? 10
		       : elf_file_export(elf, "PyFrame_GetCode") ? 9
		                                                 : 0;

	struct bytes constant = elf_file_bytes_at(elf, address);
	uint64_t version = bytes_fixed(&constant, sizeof(uint32_t));
	return version >> 24 == 3 ? (uint8_t)(version >> 16) : 0;
}

/* Objects begin with other members without the GIL, and up to 3.12 under --with-trace-refs. */
unsigned python_version_in(const struct elf_file *elf)
{
	unsigned version = elf_file_export(elf, PYTHON_EVALUATOR) ? minor_version(elf) : 0;

	return !version || elf_file_export(elf, "_Py_DecRefShared") ||
	                       (version <= 12 && elf_file_export(elf, "_Py_ForgetReference"))
	               ? 0
	               : version;
}

bool is_name_of_python(const char *name)
{
	const char *stem = strstr(name, "python");

	if (!stem || (stem != name && !starts_with(name, "libpython") &&
	              !starts_with(name, "platform-python")))
		return false;
	stem += strlen("python");
	return !stem[strspn(stem, "0123456789.dso")];
}

bool serves_python_hooks(const char *name)
{
	static const char *const starts[] = {
		"call_trace",
		"trace_function_",
		"trace_call_function",
		"call_instrumentation",
		"_Py_call_instrumentation",
		"call_one_instrument",
		"do_monitor_exc",
		"monitor_throw",
		"monitor_unwind",
		"_PyCode_GetExtra",
		"PyUnstable_Code_GetExtra",
	};

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	return false;
}
