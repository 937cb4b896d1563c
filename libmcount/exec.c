/*
 * A new image finds us through two entries at the very end of its environment: an LD_PRELOAD, which
 * the loader prefers to any earlier one, and the arena. The runtime removes both before the
 * program's first instruction, so the program sees exactly what its parent passed.
 */
#include "exec.h"

#include <linux/fcntl.h>

#include "mailbox.h"
#include "protocol/loader.h"
#include "sandbox.h"

#define PRELOAD "LD_PRELOAD="

enum {
	READ_PERMISSION = 4,
	AUXV_IGNORE = 1,
	MAX_PRELOAD = 2 * PAGE
};

static size_t count_entries(char **environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

/* qemu-user turns the environment round, so that our two entries come first. */
static void move_ours_last(char **environment, size_t count)
{
	char *arena = environment[0], *preload = environment[1];

	for (size_t i = 2; i < count; i++)
		environment[i - 2] = environment[i];
	environment[count - 2] = preload;
	environment[count - 1] = arena;
}

char *hide_our_environment(char **environment)
{
	size_t count = count_entries(environment);

	if (count >= 2 && has_prefix(environment[0], ARENA_VARIABLE "=") &&
	    has_prefix(environment[1], PRELOAD))
		move_ours_last(environment, count);
	if (count < 2 || !has_prefix(environment[count - 1], ARENA_VARIABLE "=") ||
	    !has_prefix(environment[count - 2], PRELOAD))
		return NULL;

	char *arena = environment[count - 1];
	memset(environment[count - 2], 0, strlen(environment[count - 2]));
	/* The auxiliary vector follows the terminator; the two spare words become an entry to skip.
	 */
	environment[count - 2] = NULL;
	environment[count - 1] = (char *)AUXV_IGNORE;
	return arena;
}

static const char *own_preload_list(char **environment)
{
	const char *list = "";

	for (size_t i = 0; environment && environment[i]; i++)
		if (has_prefix(environment[i], PRELOAD))
			list = environment[i] + strlen(PRELOAD);
	return list;
}

static char *append_text(char *end, const char *text, size_t length)
{
	return (char *)memcpy(end, text, length) + length;
}

/* `libraries` is a list whose last item is the runtime. */
static char **extend_environment(struct thread *thread, char **environment, const char *libraries)
{
	const char *own = own_preload_list(environment);
	size_t count = count_entries(environment), length = 0, runtime = 0;

	for (; length < MAX_PRELOAD && libraries[length]; length++)
		if (libraries[length] == ':')
			runtime = length + 1;
	/* The loader would complain on stderr, after a chroot or a change of user. */
	if (SYSCALL(SYS_faccessat, AT_FDCWD, libraries + runtime, READ_PERMISSION) != 0 ||
	    !session_can_be_joined())
		return NULL;

	size_t size = (count + 3) * sizeof(char *) + sizeof(PRELOAD ":") + strlen(own) + length;
	char **extended = map_memory(size);
	if (!extended)
		return NULL;
	thread->exec_memory = extended;
	thread->exec_memory_size = size;

	char *text = (char *)(extended + count + 3);
	memcpy(extended, environment, count * sizeof(char *));
	extended[count] = text;
	extended[count + 1] = session.variable;
	text = append_text(text, PRELOAD, strlen(PRELOAD));
	text = append_text(text, own, strlen(own));
	text = append_text(text, ":", 1);
	append_text(text, libraries, length);
	return extended;
}

static void report_failure(void)
{
	struct conversation talk;

	conversation_begin(&talk);
	ask(&talk, REQUEST_EXEC_FAILED, 0, 0, NULL);
	conversation_end(&talk);
}

bool exec_with_runtime(struct registers *regs, long *result)
{
	long number = (long)syscall_number(regs), arguments[5];
	unsigned path_at = number == SYS_execveat, environment_at = path_at + 2;
	struct thread *thread = this_thread();
	struct conversation talk;
	char **extended = NULL;

	for (unsigned i = 0; i < 5; i++)
		arguments[i] = (long)syscall_argument(regs, i);
	if (!arguments[path_at])
		return false;

	long directory = path_at ? (int)arguments[0] : AT_FDCWD;
	const char *path = (const char *)arguments[path_at];
	if (is_emulated && has_prefix(path, OWN_PROGRAM))
		path = emulated_program;
	/* A search of PATH tries many files that are not there: spare the recorder those. */
	if (*path && SYSCALL(SYS_faccessat, directory, path, 0) == -ENOENT)
		return false;

	unsigned errand =
		loader_errand((char **)arguments[path_at + 1], (char **)arguments[environment_at]);
	/* A recorder that has attached can translate our ids. */
	bool is_out_of_reach =
		(in_foreign_pid_namespace && !session.is_attached) || !sandbox_spares_new_runtime();
	conversation_begin(&talk);
	uint64_t method = is_out_of_reach
	                          ? EXEC_UNTRACED
	                          : ask(&talk, REQUEST_EXEC, (uint64_t)directory, errand, path);
	if (method == EXEC_PRELOAD)
		extended = extend_environment(thread, (char **)arguments[environment_at],
		                              talk.mailbox->data);
	conversation_end(&talk);
	if (is_out_of_reach || (method == EXEC_PRELOAD && !extended))
		count_loss(LOSS_EXEC);
	if (method == EXEC_UNTRACED)
		return false;

	if (extended)
		arguments[environment_at] = (long)extended;
	if (extended || method == EXEC_INJECT)
		*result = SYSCALL(number, arguments[0], arguments[1], arguments[2], arguments[3],
		                  arguments[4]);
	unmap_memory(extended, thread->exec_memory_size);
	thread->exec_memory = NULL;
	report_failure();
	/* If our two entries were what made it too big, the program still runs, untraced. */
	return method == EXEC_INJECT || (extended && *result != -E2BIG);
}
