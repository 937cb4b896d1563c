#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/invoker.h"
#include "base/path_end.h"
#include "base/text.h"
#include "progress_line.h"

#define DEFAULT_PAGER                                                                              \
	"if command -v pager >/dev/null; then exec pager; elif command -v less >/dev/null; then "  \
	"exec less; else exec cat; fi"

static int log_descriptor = STDERR_FILENO;

int open_log(const char *path, struct error *error)
{
	AUTO_PATH_END struct path_end end;
	int descriptor = path_end_find(&end, path, FOLLOW_LAST_LINK);

	if (descriptor == 0 &&
	    (descriptor = create_own_file(end.directory, end.name, O_WRONLY | O_APPEND)) < 0 &&
	    errno == EEXIST)
		descriptor = path_end_open(&end, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY);
	if (descriptor < 0)
		return fail(error, "cannot open the log file %s: %s", path,
		            path_end_strerror(errno));
	log_descriptor = descriptor;
	return 0;
}

void tell(const char *sentence)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_put_text(&line, "tracery: ");
	put_printable(&line, sentence, strlen(sentence));
	buffer_put_byte(&line, '\n');
	progress_erase();
	write_all(log_descriptor, line.data, line.size);
}

void tell_formatted(const char *format, ...)
{
	char *sentence;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&sentence, format, arguments) >= 0) {
		tell(sentence);
		free(sentence);
	}
	va_end(arguments);
}

void tell_each_line(struct buffer *lines)
{
	char *rest = lines->size ? (char *)buffer_text(lines) : NULL;

	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		tell(line);
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value;
}

static void start_pager(struct screen *screen)
{
	const char *pager = getenv("PAGER");
	posix_spawn_file_actions_t actions;
	int ends[2];

	if ((pager && !*pager) || pipe2(ends, O_CLOEXEC) < 0)
		return;
	setenv("LESS", "FRSX", false);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (posix_spawn(&screen->pager, "/bin/sh", &actions, NULL,
	                (char *[]){ "sh", "-c", (char *)(pager ? pager : DEFAULT_PAGER), NULL },
	                environ) == 0) {
		screen->printer.output.descriptor = ends[1];
		/* The pager handles Ctrl-C. When the pager quits, our next write fails. */
		signal(SIGINT, SIG_IGN);
	} else {
		close(ends[1]);
	}
	close(ends[0]);
	posix_spawn_file_actions_destroy(&actions);
}

/* Returns false if the shell could not run the pager. */
static bool close_pager(struct screen *screen)
{
	enum {
		NOT_EXECUTABLE = 126,
		NOT_FOUND = 127
	};
	int ending = 0;

	close(screen->printer.output.descriptor);
	waitpid(screen->pager, &ending, 0);
	return WEXITSTATUS(ending) != NOT_EXECUTABLE && WEXITSTATUS(ending) != NOT_FOUND;
}

void screen_open(struct screen *screen, const struct options *options)
{
	bool is_terminal =
		isatty(STDOUT_FILENO) && !(is_set("TERM") && equals(getenv("TERM"), "dumb"));
	bool is_html = has_format(options, "html") && options->command != COMMAND_DUMP;
	bool suits_colors = is_html || (is_terminal && !is_set("NO_COLOR"));
	struct winsize size;

	*screen =
		(struct screen){ .printer = {
					 .output.descriptor = STDOUT_FILENO,
					 .output.before_write = progress_make_way_for,
					 .has_colors = (is_html || has_format(options, "normal")) &&
		                                       (options->color == COLOR_AUTO
		                                                ? suits_colors
		                                                : options->color == COLOR_ALWAYS),
					 .is_html = is_html,
					 .is_for_people = is_html || isatty(STDOUT_FILENO),
				 } };
	if (!is_html && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		screen->printer.width = size.ws_col;
	if (is_terminal && !options->has_no_pager && !options->record.keeps_pid)
		start_pager(screen);
	signal(SIGPIPE, SIG_IGN);
	printer_begin_page(&screen->printer);
}

int screen_close(struct screen *screen, int status, struct error *error)
{
	struct output *output = &screen->printer.output;

	printer_end_page(&screen->printer);
	if (status >= 0)
		output_flush(output);
	buffer_free(&output->text);
	if (screen->pager && !close_pager(screen) && status >= 0)
		return fail(error, "the pager cannot be run; set PAGER or give --no-pager");
	errno = output->error;
	return status < 0 || !errno || errno == EPIPE
	               ? status
	               : fail_errno(error, "cannot write the output");
}
