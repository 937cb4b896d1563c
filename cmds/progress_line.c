#include "progress_line.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"

#define PAUSE_BETWEEN_DRAWINGS (100 * MILLISECOND)

static struct {
	pthread_mutex_t lock;
	_Atomic uint64_t next_drawing; /* 0 while it is not in use */
	int width;                     /* of what is on the screen */
} terminal = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void draw(uint64_t done, uint64_t total)
{
	uint64_t now = monotonic_time();

	pthread_mutex_lock(&terminal.lock);
	if (terminal.next_drawing && now >= terminal.next_drawing) {
		terminal.next_drawing = now + PAUSE_BETWEEN_DRAWINGS;

		pid_t foreground = tcgetpgrp(STDERR_FILENO);
		if (foreground < 0 || foreground == getpgrp())
			terminal.width = dprintf(STDERR_FILENO, "\rtracery: reading, %2d%%",
			                         (int)(100.0 * (double)done / (double)total));
	}
	pthread_mutex_unlock(&terminal.lock);
}

static void show(uint64_t done, uint64_t total)
{
	if (done < total)
		draw(done, total);
	else
		progress_erase();
}

struct progress *progress_on_terminal(void)
{
	static struct progress progress = { .show = show };

	if (!isatty(STDERR_FILENO))
		return NULL;
	if (!terminal.next_drawing)
		terminal.next_drawing = monotonic_time() + SECOND;
	return &progress;
}

void progress_erase(void)
{
	pthread_mutex_lock(&terminal.lock);
	if (terminal.width > 0)
		dprintf(STDERR_FILENO, "\r%*s\r", terminal.width, "");
	terminal.width = 0;
	pthread_mutex_unlock(&terminal.lock);
}

void progress_make_way_for(int descriptor)
{
	struct stat status;

	if (!terminal.next_drawing || fstat(descriptor, &status) < 0 ||
	    (!S_ISFIFO(status.st_mode) && !isatty(descriptor)))
		return;
	terminal.next_drawing = 0;
	progress_erase();
}
