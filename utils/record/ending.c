#include "record/ending.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "process/proc.h"
#include "protocol/syscalls.h"

enum {
	INFO_HAS_EXIT = 1 << 3,
	MAX_EXIT = 5000, /* milliseconds */
};

/* The kernel's struct pidfd_info. */
struct process_info {
	uint64_t mask, control_group;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

struct ending_watch ending_watch_open(pid_t pid)
{
	return (struct ending_watch){ pid, (int)syscall(SYSCALL_PIDFD_OPEN, pid, 0) };
}

void ending_watch_close(struct ending_watch *watch)
{
	close_descriptor_at(&watch->descriptor);
	watch->descriptor = -1;
}

bool has_ended(const struct ending_watch *watch)
{
	return watch->descriptor >= 0 ? is_readable(watch->descriptor, 0)
	                              : !living_thread_of(watch->pid);
}

bool is_ending(const struct ending_watch *watch)
{
	if (watch->pid <= 0 || watch->descriptor < 0)
		return watch->pid > 0 && has_ended(watch);
	return is_readable(watch->descriptor, living_thread_of(watch->pid) ? 0 : MAX_EXIT);
}

/* Field 52 of the stat file. */
static bool read_from_zombie(pid_t pid, int *wait_status)
{
	enum {
		FIELDS_FROM_NAME_TO_STATUS = 50
	};
	AUTO_BUFFER struct buffer text = { 0 };
	const char *field =
		read_proc_file(&text, pid, "stat") ? strrchr(buffer_text(&text), ')') : NULL;

	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_STATUS; i++)
		field = strchr(field + 1, ' ');
	if (field)
		*wait_status = (int)strtol(field, NULL, 10);
	return field;
}

/* In this order, since the pidfd gets the status when the zombie goes. */
bool read_wait_status(const struct ending_watch *watch, int *wait_status)
{
	struct process_info info = { .mask = INFO_HAS_EXIT };

	if (read_from_zombie(watch->pid, wait_status))
		return true;
	if (ioctl(watch->descriptor, GET_PROCESS_INFO, &info) < 0 || !(info.mask & INFO_HAS_EXIT))
		return false;
	*wait_status = info.wait_status;
	return true;
}
