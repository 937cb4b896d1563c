/* Choosing the kind of store that the settings ask for. */
#include <libgen.h>

#include "write/store/kinds.h"
#include "write/store/rotation.h"

/* A snapshot is too late a time to find out. */
static int check_can_create(const char *path, struct error *error)
{
	AUTO_FREE char *copy = strdup(path);

	if (!copy)
		return fail_memory(error);
	if (access(dirname(copy), W_OK | X_OK) < 0 && access(path, W_OK | X_OK) < 0)
		return fail_errno(error, "cannot create the trace %s (-d names another place)",
		                  path);
	return 0;
}

int store_check(const struct store_settings *settings, struct error *error)
{
	if (settings->host)
		return 0;
	if (settings->flight_size && check_can_create(settings->directory, error) < 0)
		return -1;
	return rotation_check(settings->directory, error);
}

struct store *store_open(const struct store_settings *settings, struct error *error)
{
	struct store *store = (settings->host ? sender_open : disk_store_open)(settings, error);

	return store && settings->flight_size
	               ? flight_store_open(store, settings->flight_size, error)
	               : store;
}
