#include "record/jit/flags.h"

#include "base/buffer.h"

/* NODE_OPTIONS takes only the first two. The others send the log to a file without a name. */
static const char *const node_flags[] = {
	"--perf-basic-prof",
	"--interpreted-frames-native-stack",
	"--logfile=+",
	"--no-logfile-per-isolate",
};

enum {
	FLAGS_IN_NODE_OPTIONS = 2
};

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

static char **with_arguments(char *const *argv, const char *const *flags, size_t added)
{
	size_t count = 0;

	while (argv[count])
		count++;

	char **words = calloc(count + added + 1, sizeof(*words));
	if (words) {
		words[0] = argv[0];
		memcpy(words + 1, flags, added * sizeof(*words));
		memcpy(words + 1 + added, argv + 1, (count - 1) * sizeof(*words));
	}
	return words;
}

/*
 * The environment reaches the children too. But a JVM announces the flags in it on stderr, and V8
 * prints its log on stdout if it cannot create the file in the working directory.
 */
char **add_jit_flags(char *const *argv, void (*tell)(const char *sentence))
{
	const char *name = file_name(argv[0]);
	const bool is_java = equals(name, "java"),
		   is_node = equals(name, "node") || equals(name, "nodejs");
	const bool can_make_log = access(".", W_OK) == 0;

	if (can_make_log && !add_to_variable("NODE_OPTIONS", node_flags, FLAGS_IN_NODE_OPTIONS))
		return NULL;
	if (is_java)
		return with_arguments(argv, java_flags, COUNT_OF(java_flags));
	if (!add_to_variable("JAVA_TOOL_OPTIONS", java_flags, COUNT_OF(java_flags)))
		return NULL;
	if (!can_make_log && !is_node)
		tell("--jit gives node no flags here, since it would print the log that it "
		     "cannot write in this directory; record in a writable one, or run "
		     "'node SCRIPT' itself");
	return with_arguments(argv, node_flags,
	                      is_node && !can_make_log ? COUNT_OF(node_flags) : 0);
}
