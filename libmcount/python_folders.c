#include "python_folders.h"

enum {
	MAX_FOLDERS = 4
};

/* Each ends with a slash. */
static struct folder {
	size_t length;
	char path[MAX_PYTHON_PATH];
} folders[MAX_FOLDERS];
static size_t folder_count;

static bool has_part(const char *path, size_t length, const char *part)
{
	size_t size = strlen(part);

	for (size_t at = 0; at + size <= length; at++)
		if (path[at] == *part && memcmp(path + at, part, size) == 0)
			return true;
	return false;
}

/* Such as a virtual environment, or the standard library. */
static bool is_installed(const char *path, size_t length)
{
	return has_part(path, length, "/site-packages/") ||
	       has_part(path, length, "/dist-packages/") ||
	       has_part(path, length, "/lib/python3.") || has_part(path, length, "/lib64/python3.");
}

static size_t folder_length(const char *path, size_t length)
{
	while (length && path[length - 1] != '/')
		length--;
	return length;
}

/* A script in a bin folder, such as pytest, only starts code that lies elsewhere. */
static void add_folder(const char *path, size_t length)
{
	if (length >= strlen("/bin/") &&
	    has_part(path + length - strlen("/bin/"), strlen("/bin/"), "/bin/"))
		return;
	for (size_t i = 0; i < folder_count; i++)
		if (folders[i].length == length && memcmp(folders[i].path, path, length) == 0)
			return;
	if (length && folder_count < MAX_FOLDERS) {
		memcpy(folders[folder_count].path, path, length);
		folders[folder_count++].length = length;
	}
}

static void add_first_of(struct text *text, const char *list_name)
{
	struct py_object *list = PY_CALL1(struct py_object *, PySys_GetObject, list_name);

	if (list)
		text_add_string(text,
		                py_checked(PY_CALL2(struct py_object *, PyList_GetItem, list, 0)));
}

void python_note_start(void)
{
	static bool has_noted;
	static char room[MAX_PYTHON_PATH];
	struct text path = TEXT_IN(room);

	if (has_noted)
		return;
	has_noted = true;
	/* An embedded or interactive interpreter has no script, and so no folder. */
	add_first_of(&path, "argv");
	if (!path.length)
		return;
	path = TEXT_IN(room);
	add_first_of(&path, "path");
	if (!path.length && SYSCALL(SYS_getcwd, room, path.room) > 0)
		path.length = strlen(room);
	if (path.length && room[path.length - 1] != '/')
		text_add_c_string(&path, "/");
	add_folder(room, path.length);
}

/* Under "-m timeit" the folder would be the whole library. */
void python_note_script(const struct text *path)
{
	size_t length = folder_length(path->start, path->length);

	if (length && (!is_installed(path->start, length) ||
	               is_installed(path->start, folder_length(path->start, length - 1))))
		add_folder(path->start, length);
}

bool python_is_own_file(const struct text *path, size_t *root)
{
	*root = 0;
	for (const struct folder *folder = folders; folder < folders + folder_count; folder++)
		if (folder->length > *root && folder->length < path->length &&
		    memcmp(folder->path, path->start, folder->length) == 0 &&
		    !is_installed(path->start + folder->length - 1,
		                  path->length - folder->length + 1))
			*root = folder->length;
	return folder_count ? *root != 0
	                    : *path->start != '<' && !is_installed(path->start, path->length);
}
