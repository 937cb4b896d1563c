#include "record/events/listing.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/text.h"
#include "kernel/tracefs.h"
#include "process/program.h"
#include "symbols/probe_notes.h"

static int by_name(const void *left, const void *right)
{
	const struct probe_note *first = left, *second = right;
	int order = strcmp(first->provider, second->provider);

	return order ? order : strcmp(first->name, second->name);
}

static bool put_probes(struct buffer *out, const struct elf_file *file, const char *path)
{
	probe_note_list notes = { 0 };
	bool is_done = read_probe_notes(file, &notes);

	ARRAY_SORT(&notes, by_name);
	FOR_EACH(note, &notes) {
		AUTO_BUFFER struct buffer line = { 0 };

		if (note > notes.items && by_name(note - 1, note) == 0)
			continue;
		buffer_printf(&line, "[SDT event] %s:%s %s%s(%s)", note->provider, note->name,
		              note->arguments, *note->arguments ? " " : "", file_name(path));
		put_printable(out, line.data, line.size);
		buffer_put_byte(out, '\n');
	}
	free(notes.items);
	return is_done;
}

/* Only the loader knows which libraries it would take. */
static void ask_loader(struct buffer *answer, const char *loader, const char *program)
{
	char *const words[] = { (char *)loader, "--list", (char *)program, NULL };
	posix_spawn_file_actions_t actions;
	char piece[4096];
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

	bool has_started = posix_spawn(&pid, loader, &actions, NULL, words, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (ssize_t size; (size = read(ends[0], piece, sizeof(piece))) > 0;)
		buffer_put(answer, piece, (size_t)size);
	close(ends[0]);
	if (has_started)
		waitpid(pid, NULL, 0);
}

/* Its lines are "libc.so.6 => /lib/libc.so.6 (0x7f00)", or without the first part. */
static bool put_libraries_probes(struct buffer *out, const char *loader, const char *program)
{
	AUTO_BUFFER struct buffer answer = { 0 };
	bool is_done = true;

	ask_loader(&answer, loader, program);
	for (char *rest = (char *)buffer_text(&answer), *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, ' ');
		const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");

		if (!end || end < path)
			continue;
		*end = '\0';

		struct elf_file *file = elf_file_open(path, &(struct error){ "" });
		is_done &= !file || put_probes(out, file, path);
		elf_file_close(file);
	}
	return is_done;
}

static int put_programs_probes(struct buffer *out, const char *program, struct error *error)
{
	AUTO_FREE char *found = find_program(program, error);
	AUTO_FREE char *path = found ? realpath(found, NULL) : NULL;
	struct elf_file *file = found ? elf_file_open(path ? path : found, error) : NULL;

	if (!file)
		return -1;

	bool is_done =
		put_probes(out, file, found) &&
		(!file->interpreter || !path || put_libraries_probes(out, file->interpreter, path));
	elf_file_close(file);
	return is_done ? 0 : fail_memory(error);
}

static void put_tracepoint(void *out, const char *system, const char *name)
{
	buffer_printf(out, "[kernel event] %s:%s\n", system, name);
}

int list_events(struct buffer *out, const char *program, void (*tell)(const char *sentence),
                struct error *error)
{
	struct error reason;

	if (program && put_programs_probes(out, program, error) < 0)
		return -1;
	if (program && !out->size)
		tell("neither the program nor its libraries have SDT probes");
	if (visit_tracepoints(put_tracepoint, out, &reason) < 0) {
		fail(&reason, "the kernel's tracepoints are not listed: %s", reason.text);
		tell(reason.text);
	}
	return out->failed ? fail_memory(error) : 0;
}
