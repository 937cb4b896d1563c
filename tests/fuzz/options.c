/*
 * Fuzzes the command line, option files and the grammar of filters. The first line of an input
 * holds the words, and the rest is what any option file holds. Options that parse are then used on
 * the trace in $FUZZ_TRACE.
 */
#include "../../cmds/options/option_file.h"
#include "../../cmds/options/option_filter.h"
#include "base/bytes.h"
#include "scratch.h"

/* The linker's --wrap sends calls here. */
__typeof__(read_option_file) __real_read_option_file, __wrap_read_option_file;
int __real_regcomp(regex_t *regex, const char *text, int flags);
int __wrap_regcomp(regex_t *regex, const char *text, int flags);

enum {
	MAX_REGEX_OPERATORS = 5
};

static const char *trace;
static struct bytes option_file;

/* No input gets to open a file of its choice. */
int __wrap_read_option_file(const char *path, word_list *words, struct pool *pool,
                            struct error *error)
{
	path = write_scratch_file("options", option_file.next, bytes_left(&option_file));
	return __real_read_option_file(path, words, pool, error);
}

/* The time and memory that libc takes grow exponentially with these, and it is not under test. */
int __wrap_regcomp(regex_t *regex, const char *text, int flags)
{
	size_t operators = 0;

	for (const char *next = text; (next = strpbrk(next, "*+?|^$")); next++)
		operators++;
	return operators > MAX_REGEX_OPERATORS || strpbrk(text, "{\\")
	               ? REG_ESPACE
	               : __real_regcomp(regex, text, flags);
}

static int make_filter(const struct options *options, enum filter_use use, struct error *error)
{
	static const struct function_facts function = {
		.name = "add", .module = "sample", .source = "sample.cpp", .is_in_executable = true
	};
	struct filter filter;
	struct verdict verdict;
	int status = options_make_filter(options, use, &filter, error);

	if (status == 0) {
		verdict_init(&verdict, &filter, &function);
		filter_judge(&filter, &function, &verdict);
		filter_patching(&filter, &function);
		filter_settle(&filter);
	}
	filter_free(&filter);
	return status;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	trace = getenv("FUZZ_TRACE");
	if (!trace) {
		fputs("set FUZZ_TRACE to the directory of a trace\n", stderr);
		exit(EXIT_FAILURE);
	}
	make_scratch();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *newline = memchr(data, '\n', size);
	size_t length = newline ? (size_t)(newline - data) : size;
	AUTO_FREE char *line = strndup((const char *)data, length);
	word_list words = { 0 };
	struct options options;
	struct error error = { "" };

	option_file = bytes_of(data + length, size - length);
	if (!ARRAY_PUSH(&words, "tracery"))
		abort();
	for (char *rest = line; rest;)
		if (!ARRAY_PUSH(&words, strsep(&rest, " ")))
			abort();

	bool has_failed = options_parse(&options, (int)words.count, words.items, &error) < 0 ||
	                  make_filter(&options, FOR_RECORDING, &error) < 0 ||
	                  make_filter(&options, AFTER_RECORDING, &error) < 0 ||
	                  read_trace(&options, trace, &error) < 0;
	if (has_failed && !error.text[0])
		abort(); /* every refusal gives a reason */
	options_free(&options);
	free(words.items);
	return 0;
}
