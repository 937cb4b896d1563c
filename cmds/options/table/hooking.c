#include <signal.h>

#include "rows.h"

#define NAMED(name) [SIG##name] = #name

static const char *const signal_names[] = {
	NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),    NAMED(TRAP), NAMED(ABRT),
	NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),   NAMED(SEGV), NAMED(USR2),
	NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT),
	NAMED(STOP), NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),   NAMED(URG),  NAMED(XCPU),
	NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),  NAMED(POLL), NAMED(PWR),
	NAMED(SYS),
};

static int signal_number(const char *name)
{
	uint64_t number = 0;

	name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
	if (strncasecmp(name, "RTMIN", 5) == 0 &&
	    (!name[5] || (name[5] == '+' && parse_count(name + 6, 0, MAX_SIGNAL, &number))))
		return SIGRTMIN + (int)number;
	if (strncasecmp(name, "RTMAX", 5) == 0 &&
	    (!name[5] || (name[5] == '-' && parse_count(name + 6, 0, MAX_SIGNAL, &number))))
		return SIGRTMAX - (int)number;
	for (size_t known = 1; known < COUNT_OF(signal_names); known++)
		if (strcasecmp(signal_names[known], name) == 0)
			return (int)known;
	return parse_count(name, 1, MAX_SIGNAL, &number) ? (int)number : 0;
}

PARSER(signal_actions)
{
	char *rest = pool_string(&options->pool, value);

	for (char *action; (action = strsep(&rest, ";"));) {
		int number = signal_number(strsep(&action, "@"));
		int position = action ? position_in("trace_on|trace_off|finish|traceon|traceoff|"
		                                    "finish|trace-on|trace-off",
		                                    action)
		                      : -1;

		if (number < 1 || number > MAX_SIGNAL || number == SIGKILL || number == SIGSTOP ||
		    position < 0)
			return fail(error, "give a signal that can be caught and trace_on, "
			                   "trace_off or finish, as in SIGUSR1@trace_off");
		options->record.signal_actions[number] = (uint8_t)(TOGGLE_ON + position % 3);
	}
	return 0;
}

PARSER(time_every_call)
{
	options->record.level = LEVEL_TIMED;
	return 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	PATTERN("patch", 'P', "FUNC[@MODULE]", RECORDERS, "Patch only FUNC; -P . is the whole executable, and -P '.@*' every module"),
	PATTERN("unpatch", 'U', "FUNC[@MODULE]", RECORDERS, "Do not hook FUNC"),
	PATTERN("argument", 'A', "FUNC[@ARG,...]", RECORDERS, "Record arguments, as in foo@arg1,arg2/s,fparg1"),
	PATTERN("retval", 'R', "FUNC[@retval]", RECORDERS, "Record the result, as in foo@retval/f"),
	{ "auto-args", 'a', NULL, RECORDERS, take_flag, "Record the arguments and results that DWARF or libc describe", AT(wants_all_values) },
	{ "deref", 0, NULL, RECORDERS, take_flag, "With those, also record what pointers point to", AT(record.follows_pointers) },
	{ "max-string", 0, "BYTES", RECORDERS, take_count, "Cut strings after so many bytes (256)", AT(max_string), 1, MAX_STRING_LIMIT },
	{ "nest-libcall", 'l', NULL, RECORDERS, take_flag, "Also trace the calls that libraries make to each other", AT(record.plan.traces_nested_library_calls) },
	{ "force", 0, NULL, RECORDERS, take_flag, "Patch nothing unasked, and trace the executable's library calls", AT(record.plan.is_forced) },
	{ "exact", 0, NULL, RECORDERS, time_every_call, "Read the clock in every call, also in hot and tiny ones: slower", .offset = 0 },
	{ "level", 0, "auto|timed|ordered|counted", RECORDERS, take_choice, "Give every function this level of hook from the start (auto)", AT(record.level) },
	{ "estimate-return", 'e', NULL, RECORDERS, take_nothing, NULL, .offset = 0 },
	{ "signal", 0, "SIG@ACTION", RECORDERS, signal_actions, "On a signal to the program: trace_on, trace_off or finish", .offset = 0 },
};
/* clang-format on */

SECTION(hooking, "What to record");
