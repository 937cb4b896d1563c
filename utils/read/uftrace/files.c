#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "read/uftrace/data.h"

enum {
	MAX_FILE_SIZE = 2000 << 20 /* the limit for a file that is read whole */
};

int open_data_file(const struct uftrace_data *data, const char *name, uint64_t *size)
{
	int descriptor = openat(data->directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	*size = descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)
	                ? (uint64_t)status.st_size
	                : 0;
	return descriptor;
}

char *read_whole_file(struct uftrace_data *data, const char *name, size_t *size)
{
	uint64_t length;
	AUTO_CLOSE int descriptor = open_data_file(data, name, &length);

	if (descriptor < 0 && errno == ENOENT)
		return NULL;
	if (length > MAX_FILE_SIZE)
		errno = EFBIG;

	char *text = descriptor >= 0 && length <= MAX_FILE_SIZE
	                     ? pool_alloc(&data->trace->pool, length + 1)
	                     : NULL;
	ssize_t count = !text ? -1 : length ? read(descriptor, text, length) : 0;
	if (count < 0) {
		trace_warn(data->trace, "cannot read %s/%s: %s", data->trace->path, name,
		           strerror(errno));
		return NULL;
	}
	if (size)
		*size = (size_t)count;
	return text;
}

bool for_each_file(struct uftrace_data *data, const char *glob,
                   bool (*take)(struct uftrace_data *data, const char *name))
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(data->directory, ".", &entries, NULL, versionsort);
	bool is_fine = count >= 0;

	for (int i = 0; i < count; i++) {
		if (is_fine && fnmatch(glob, entries[i]->d_name, FNM_EXTMATCH) == 0)
			is_fine = take(data, entries[i]->d_name);
		free(entries[i]);
	}
	return is_fine;
}
