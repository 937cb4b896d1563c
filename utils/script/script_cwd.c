#include "script/script_cwd.h"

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

struct script_cwd script_cwd_open(void)
{
	return (struct script_cwd){ .ours = open_current(), .scripts = -1 };
}

void script_cwd_enter(const struct script_cwd *script_cwd)
{
	change_to(script_cwd->scripts);
}

void script_cwd_leave(struct script_cwd *script_cwd)
{
	close_descriptor_at(&script_cwd->scripts);
	script_cwd->scripts = open_current();
	change_to(script_cwd->ours);
}

void script_cwd_close(struct script_cwd *script_cwd)
{
	close_descriptor_at(&script_cwd->ours);
	close_descriptor_at(&script_cwd->scripts);
}
