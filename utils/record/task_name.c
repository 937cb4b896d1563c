#include "record/task_name.h"

#include <fcntl.h>
#include <stdio.h>

#include "record/recorder.h"

/* Reads the start of a file of the thread, up to a zero byte. False if that is empty. */
static bool read_start(const struct task *task, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", task->owner.pid, task->owner.tid, file);

	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, size - 1);
	text[MAX(length, 0)] = '\0';
	return *text;
}

/* Whether a first argument is more than the name or the path that the program was started by. */
static bool is_title(const struct task *task, const char *argument)
{
	const char *base = file_name(argument), *thread = task->owner.name;
	bool is_cut = strlen(thread) == sizeof(task->owner.name) - 1 && starts_with(base, thread);

	if (equals(base, thread) || equals(base, file_name(task->consumer.image->record.path)))
		return false;
	if (!strchr(argument, ' '))
		return base == argument && !is_cut;
	/* The path of a folder may have a space too. */
	return !strchr("/.", *argument) || (strchr(base, ' ') && !is_cut);
}

static void show_name(struct task *task, const char *text, uint64_t time)
{
	struct task_name *name = &task->name;
	char former[MAX_TITLE];

	if (equals(name->shown, text))
		return;
	memcpy(former, name->shown, sizeof(former));
	snprintf(name->shown, sizeof(name->shown), "%s", text);
	name->since = MAX(name->since, time);
	if (task->consumer.nest.space)
		write_rename(task->recorder->trace, &task->consumer.record,
		             (struct former_name){ name->since, former });
}

/* A program that sets both often gives its thread the start of its title. */
static void rename_thread(struct task *task, const char *text, uint64_t time)
{
	if (equals(task->owner.name, text))
		return;
	snprintf(task->owner.name, sizeof(task->owner.name), "%s", text);
	if (strlen(text) < sizeof(task->owner.name) - 1 || !starts_with(task->name.shown, text))
		show_name(task, text, time);
}

/* A program usually says in its title what it is about to do, so a change counts from `time`. */
static void look_at_title(struct task *task, uint64_t time)
{
	char text[MAX_TITLE];

	if (task->owner.tid != task->owner.pid || !read_start(task, "cmdline", text, sizeof(text)))
		return;
	for (size_t length = strlen(text); length > 1 && text[length - 1] == ' ';)
		text[--length] = '\0';
	if (equals(text, task->name.first_argument))
		return;
	memcpy(task->name.first_argument, text, sizeof(text));
	show_name(task, is_title(task, text) ? text : task->owner.name, time);
}

void begin_name(struct task *task)
{
	task->consumer.record.name = task->name.shown;
	task->name.last_look = task->consumer.record.start;
	show_name(task, task->owner.name, task->name.last_look);
	if (!task->owner.foreign_ids)
		look_at_title(task, task->name.last_look);
}

void take_renames(struct recorder *recorder)
{
	FOR_EACH(rename, &recorder->kernel.renames) {
		struct task *task = task_with_ids(recorder, rename->pid, rename->tid);

		if (task && !task->has_execed && rename->time >= task->consumer.record.start)
			rename_thread(task, rename->name, rename->time);
	}
	recorder->kernel.renames.count = 0;
}

void refresh_name(struct task *task)
{
	const struct recorder *recorder = task->recorder;
	bool is_told = task->consumer.kernel_queue && !recorder->kernel.perf.lost_until;
	uint64_t now = clock_now(&recorder->clock);
	char text[sizeof(task->owner.name) + 1];

	if (task->owner.foreign_ids || task->has_execed)
		return;
	if (!is_told && read_start(task, "comm", text, sizeof(text))) {
		text[strlen(text) - 1] = '\0';
		rename_thread(task, text, task->name.last_look);
	}
	look_at_title(task, task->name.last_look);
	task->name.last_look = now;
}

/* A main thread is looked at whenever it has run. Others are ever more rarely. */
void tend_name(struct task *task, uint64_t now)
{
	struct task_name *name = &task->name;
	uint64_t head = __atomic_load_n(&task->consumer.ring->head_word, __ATOMIC_RELAXED);
	bool has_run = head != name->head;

	name->head = head;
	if (now < name->next_look && !(has_run && task->owner.tid == task->owner.pid)) {
		/* It has not changed its name without making a call. */
		if (!has_run && !name->has_run)
			name->last_look = now;
		name->has_run |= has_run;
		return;
	}
	refresh_name(task);
	name->has_run = false;
	name->next_look = now + MIN(now - MIN(task->consumer.record.start, now), SECOND);
}
