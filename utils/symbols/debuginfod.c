#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* This state is global to the process, like the environment variable that names the servers. */
static struct {
	void (*tell)(const char *sentence); /* NULL unless the network may be used */
	const char *unannounced;            /* the module that is being asked for */
	struct progress *progress;
	bool has_failed;
} network;

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool has_debuginfod(void)
{
	return variable("DEBUGINFOD_URLS");
}

bool debuginfod_is_held_back(void)
{
	return has_debuginfod() && !network.tell;
}

void debuginfod_allow_network(void (*tell)(const char *sentence), struct progress *progress)
{
	network.progress = progress;
	network.tell = tell;
}

/*
 * libdebuginfod has no way to search only its cache. The places below are those of
 * debuginfod-find(1).
 */
static char *find_in_cache(const char *build_id)
{
	static const char *const places[][2] = { { "DEBUGINFOD_CACHE_PATH", "" },
		                                 { "HOME", "/.debuginfod_client_cache" },
		                                 { "XDG_CACHE_HOME", "/debuginfod_client" },
		                                 { "HOME", "/.cache/debuginfod_client" } };
	AUTO_BUFFER struct buffer path = { 0 };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		if (!variable(places[i][0]))
			continue;
		path.size = 0;
		buffer_printf(&path, "%s%s/%s/debuginfo", variable(places[i][0]), places[i][1],
		              build_id);
		/* The cache records a failed look-up as an empty file. */
		if (stat(buffer_text(&path), &status) == 0 && status.st_size)
			return strdup(buffer_text(&path));
	}
	return NULL;
}

static int show_progress(void *client, long done, long total)
{
	AUTO_BUFFER struct buffer line = { 0 };

	(void)client;
	if (network.unannounced) {
		buffer_printf(&line, "fetching the symbols of %s from DEBUGINFOD_URLS",
		              network.unannounced);
		network.tell(buffer_text(&line));
		network.unannounced = NULL;
	}
	if (total > 0) {
		progress_begin(network.progress, (uint64_t)total);
		progress_advance(network.progress, (uint64_t)done);
	}
	return 0;
}

/* Stops using the network, since an unreachable server would cost a timeout for each module. */
static void give_up(const char *reason)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line,
	              "cannot fetch symbols: %s; set DEBUGINFOD_URLS to nothing to do without",
	              reason);
	network.tell(buffer_text(&line));
	network.has_failed = true;
}

/*
 * libdebuginfod depends on curl and a TLS library, which would slow every start. So it is loaded on
 * demand.
 */
static char *fetch(const char *build_id, const char *module)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	void *client = begin ? begin() : NULL;
	char *path = NULL;

	if (!client) {
		give_up("libdebuginfod.so.1 is not installed");
		return NULL;
	}

	void (*watch)(void *, int (*)(void *, long, long)) =
		dlsym(library, "debuginfod_set_progressfn");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");

	network.unannounced = module;
	watch(client, show_progress);

	AUTO_CLOSE int descriptor = find(client, build_id, 0, &path);
	end(client);
	progress_end(network.progress);
	if (descriptor < 0 && descriptor != -ENOENT)
		give_up(strerror(-descriptor));
	return descriptor < 0 ? NULL : path;
}

char *debuginfod_find(const char *build_id, const char *module)
{
	if (!has_debuginfod() || !*build_id || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;

	char *path = find_in_cache(build_id);
	return path || !network.tell || network.has_failed ? path : fetch(build_id, module);
}
