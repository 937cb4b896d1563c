#include "editor.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analysis/trace_facts.h"
#include "display.h"

/*
 * The editor's command comes from the user, and may have options. The path is passed only as an
 * argument, never as shell code.
 */
#define SCRIPT "eval \"exec ${EDITOR:-${VISUAL:-vi}}\" '\"$@\"'"

/* As system() does, this ignores SIGINT and SIGQUIT meanwhile, so that only the child gets them. */
static int run_and_wait(char **words, int *ending)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction on_interrupt, on_quit;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t child;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	sigaction(SIGINT, &ignore, &on_interrupt);
	sigaction(SIGQUIT, &ignore, &on_quit);

	int cause = posix_spawn(&child, "/bin/sh", NULL, &attributes, words, environ);
	if (!cause)
		TEMP_FAILURE_RETRY(waitpid(child, ending, 0));
	sigaction(SIGINT, &on_interrupt, NULL);
	sigaction(SIGQUIT, &on_quit, NULL);
	posix_spawnattr_destroy(&attributes);
	return cause;
}

static bool is_file(const char *path)
{
	struct stat facts;

	return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

int edit_source(const struct trace_function *function, struct error *error)
{
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };
	int ending = 0;

	if (!has_source(function))
		return fail(error, "No source is known; build with -g and record with --srcline");

	/* A trace from another machine may be read in a copy of the source tree. */
	const char *source =
		function->source + (is_file(function->source) ? 0 : function->source_root);
	if (!is_file(source))
		return fail(error, "The source is not on this machine: %s", function->source);

	/* So that no editor takes the name for an option. */
	buffer_printf(&path, "%s%s", *source == '/' ? "" : "./", source);
	buffer_printf(&line, "+%u", function->line);
	display_lend();
	int cause = run_and_wait((char *[]){ "sh", "-c", SCRIPT, "sh", (char *)buffer_text(&line),
	                                     (char *)buffer_text(&path), NULL },
	                         &ending);
	display_take_back();
	errno = cause;
	if (cause)
		return fail_errno(error, "Cannot run the editor");
	return ending ? fail(error, "The editor failed; set EDITOR to one that takes +LINE FILE")
	              : 0;
}
