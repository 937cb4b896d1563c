#include "process/descriptors.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "process/proc.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

void close_all_but(const int *kept, size_t count)
{
	pid_list numbers = { 0 };

	(void)ARRAY_PUSH(&numbers, STDIN_FILENO);
	list_ids(&numbers, OWN_DESCRIPTORS);
	FOR_EACH(number, &numbers)
		if (!is_listed(&(pid_list){ (int *)kept, count, count }, *number))
			close(*number);
	free(numbers.items);
}

/* No file of the recorder's may get the number of a standard stream. */
static void replace_with_null(int stream)
{
	int null;

	while ((null = open("/dev/null", O_RDWR)) >= 0 && null <= STDERR_FILENO)
		continue;
	if (null < 0)
		return;
	dup2(null, stream);
	close(null);
}

/* The recorder's own descriptors are close-on-exec, so those without that flag were inherited. */
void let_go_of_inherited(bool keeps_stdout, bool keeps_others)
{
	pid_list numbers = { 0 };
	struct stat status;

	replace_with_null(STDIN_FILENO);
	if (!keeps_stdout)
		replace_with_null(STDOUT_FILENO);
	if (!keeps_others)
		list_ids(&numbers, OWN_DESCRIPTORS);
	FOR_EACH(number, &numbers)
		if (*number > STDERR_FILENO && fcntl(*number, F_GETFD) == 0 &&
		    fstat(*number, &status) == 0 && !S_ISDIR(status.st_mode))
			close(*number);
	free(numbers.items);
}

bool is_stderr_a_channel(void)
{
	struct stat status;

	return fstat(STDERR_FILENO, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static bool is_stderr(int folder, int number)
{
	struct stat own, other;
	char name[16];

	snprintf(name, sizeof(name), "%d", number);
	return fstat(STDERR_FILENO, &own) == 0 && fstatat(folder, name, &other, 0) == 0 &&
	       own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool shares_stderr(pid_t tid)
{
	pid_list numbers = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", tid);

	AUTO_CLOSE int folder = open(path, O_RDONLY | O_CLOEXEC);
	bool shares = folder < 0 || is_stderr(folder, STDERR_FILENO);
	if (!shares)
		list_ids(&numbers, path);
	FOR_EACH(number, &numbers)
		shares = shares || is_stderr(folder, *number);
	free(numbers.items);
	return shares;
}

/*
 * A descriptor with O_PATH does not count as an end of the pipe, but the pipe can be reopened
 * through it.
 */
int let_go_of_stderr(void)
{
	int place = open(OWN_DESCRIPTORS "/2", O_PATH | O_CLOEXEC);

	replace_with_null(STDERR_FILENO);
	return place;
}

void take_back_stderr(int place)
{
	char path[32];

	snprintf(path, sizeof(path), OWN_DESCRIPTORS "/%d", place);

	AUTO_CLOSE int stream = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	if (stream >= 0 && fcntl(stream, F_SETFL, 0) == 0)
		dup2(stream, STDERR_FILENO);
	close(place);
}
