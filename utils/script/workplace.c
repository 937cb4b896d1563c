#include "script/workplace.h"

#include <fcntl.h>

#include "base/common.h"

static int open_current(void)
{
	return open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* This fails only for a directory that may not be searched, where no relative path works. */
static bool change_to(int directory)
{
	return directory >= 0 && fchdir(directory) == 0;
}

struct workplace workplace_open(void)
{
	return (struct workplace){ .ours = open_current(), .scripts = -1 };
}

void workplace_enter(const struct workplace *workplace)
{
	change_to(workplace->scripts);
}

void workplace_leave(struct workplace *workplace)
{
	close_descriptor_at(&workplace->scripts);
	workplace->scripts = open_current();
	change_to(workplace->ours);
}

void workplace_close(struct workplace *workplace)
{
	close_descriptor_at(&workplace->ours);
	close_descriptor_at(&workplace->scripts);
}
