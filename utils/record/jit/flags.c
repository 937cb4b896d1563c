#include "record/jit/flags.h"

#include "base/buffer.h"

static const char *const node_flags[] = { "--perf-basic-prof",
	                                  "--interpreted-frames-native-stack" };

/* Without the first, a JVM older than 16 would refuse to start. */
static const char *const java_flags[] = {
	"-XX:+IgnoreUnrecognizedVMOptions",
	"-XX:+UnlockDiagnosticVMOptions",
	"-XX:+DumpPerfMapAtExit",
	"-XX:+PreserveFramePointer",
};

/* The user's own flags come last, so that they win. */
static bool add_to_variable(const char *name, const char *const *flags, size_t count)
{
	AUTO_BUFFER struct buffer value = { 0 };
	const char *own = getenv(name);

	for (size_t i = 0; i < count; i++)
		buffer_printf(&value, "%s%s", i ? " " : "", flags[i]);
	if (own && *own)
		buffer_printf(&value, " %s", own);
	return !value.failed && setenv(name, buffer_text(&value), true) == 0;
}

/* A JVM announces the flags in its environment on stderr, so arguments are better where possible.
 */
char **add_jit_flags(char *const *argv)
{
	const size_t added = equals(file_name(argv[0]), "java") ? COUNT_OF(java_flags) : 0;
	size_t count = 0;

	while (argv[count])
		count++;
	if (!add_to_variable("NODE_OPTIONS", node_flags, COUNT_OF(node_flags)) ||
	    (!added && !add_to_variable("JAVA_TOOL_OPTIONS", java_flags, COUNT_OF(java_flags))))
		return NULL;

	char **words = calloc(count + added + 1, sizeof(*words));
	if (words) {
		words[0] = argv[0];
		memcpy(words + 1, java_flags, added * sizeof(*words));
		memcpy(words + 1 + added, argv + 1, (count - 1) * sizeof(*words));
	}
	return words;
}
