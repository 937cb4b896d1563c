#include "process/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/bytes.h"
#include "base/map.h"

enum {
	MAX_PROC_FILE = 256 << 20
};

bool is_listed(const pid_list *ids, pid_t id)
{
	FOR_EACH(listed, ids)
		if (*listed == id)
			return true;
	return false;
}

void list_ids(pid_list *ids, const char *folder)
{
	DIR *listing = opendir(folder);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id)
			(void)ARRAY_PUSH(ids, id);
	}
	if (listing)
		closedir(listing);
}

void list_threads(pid_list *tids, pid_t pid)
{
	char folder[32];

	snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
	list_ids(tids, folder);
}

struct kinship {
	pid_t parent, child;
};

static int by_parent(const void *left, const void *right)
{
	const struct kinship *a = left, *b = right;

	return a->parent != b->parent ? COMPARE(a->parent, b->parent) : COMPARE(a->child, b->child);
}

/* A thread's file "children" may skip some while others end, and not every kernel has it. */
void add_descendants(pid_list *pids)
{
	AUTO_BUFFER struct buffer status = { 0 };
	ARRAY(struct kinship) family = { 0 };
	struct map listed = { 0 };
	pid_list all = { 0 };

	FOR_EACH(pid, pids)
		map_set(&listed, (uint64_t)*pid, true);
	list_ids(&all, "/proc");
	FOR_EACH(pid, &all)
		if (*pid != getpid() && !map_get(&listed, (uint64_t)*pid) &&
		    read_proc_file(&status, *pid, "status"))
			(void)ARRAY_PUSH(
				&family,
				(struct kinship){ (pid_t)status_number(&status, "PPid"), *pid });
	ARRAY_SORT(&family, by_parent);
	for (size_t i = 0; i < pids->count; i++) {
		pid_t parent = pids->items[i];

		for (size_t at = PARTITION_POINT(entry, &family, entry->parent < parent);
		     at < family.count && family.items[at].parent == parent; at++)
			(void)ARRAY_PUSH(pids, family.items[at].child);
	}
	map_free(&listed);
	free(family.items);
	free(all.items);
}

bool read_proc_file(struct buffer *text, pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	text->size = 0;
	return buffer_read_file(text, path, MAX_PROC_FILE) == 0;
}

uint64_t auxiliary_value(pid_t tid, uint64_t type)
{
	AUTO_BUFFER struct buffer vector = { 0 };

	read_proc_file(&vector, tid, "auxv");
	for (struct bytes rest = bytes_of(vector.data, vector.size); bytes_left(&rest);) {
		uint64_t key = bytes_fixed(&rest, sizeof(key)),
			 value = bytes_fixed(&rest, sizeof(value));

		if (key == type || rest.failed)
			return value;
	}
	return 0;
}

long read_sysctl(const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char path[96];

	snprintf(path, sizeof(path), "/proc/sys/%s", name);
	buffer_read_file(&text, path, 32);
	return strtol(buffer_text(&text), NULL, 10);
}

bool is_own_proc(void)
{
	char name[16] = "";

	return readlink("/proc/self", name, sizeof(name) - 1) > 0 &&
	       strtol(name, NULL, 10) == getpid();
}

const char *status_field(struct buffer *status, const char *key)
{
	char label[64];
	int length = snprintf(label, sizeof(label), "\n%s:\t", key);
	const char *found = strstr(buffer_text(status), label);

	return found ? found + length : "";
}

long status_number(struct buffer *status, const char *key)
{
	return strtol(status_field(status, key), NULL, 10);
}

char thread_state(pid_t tid)
{
	AUTO_BUFFER struct buffer status = { 0 };

	read_proc_file(&status, tid, "status");
	return *status_field(&status, "State");
}

bool is_living(pid_t tid)
{
	AUTO_BUFFER struct buffer status = { 0 };

	read_proc_file(&status, tid, "status");
	return *status_field(&status, "VmSize");
}

pid_t process_of(pid_t tid)
{
	AUTO_BUFFER struct buffer status = { 0 };

	return read_proc_file(&status, tid, "status") ? (pid_t)status_number(&status, "Tgid") : tid;
}

pid_t living_thread_of(pid_t pid)
{
	pid_list tids = { 0 };
	pid_t living = is_living(pid) ? pid : 0;

	if (!living)
		list_threads(&tids, pid);
	FOR_EACH(tid, &tids)
		living = living || !is_living(*tid) ? living : *tid;
	free(tids.items);
	return living;
}

uint64_t namespace_of(pid_t tid, const char *kind)
{
	struct stat identity;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", tid, kind);
	return stat(path, &identity) == 0 ? identity.st_ino : 0;
}

bool is_stopped(pid_t pid)
{
	pid_t tid = living_thread_of(pid);
	char state = tid ? thread_state(tid) : '\0';

	return state == 'T' || state == 't';
}

static ssize_t copy_from(pid_t tid, uint64_t address, void *data, size_t size)
{
	return process_vm_readv(tid, &(struct iovec){ data, size }, 1,
	                        &(struct iovec){ (void *)address, size }, 1, 0);
}

bool append_memory(struct buffer *out, pid_t tid, uint64_t address, size_t size)
{
	ssize_t copied = buffer_reserve(out, size)
	                         ? copy_from(tid, address, out->data + out->size, size)
	                         : -1;

	out->size += (size_t)MAX(copied, 0);
	return copied == (ssize_t)size;
}

bool read_memory(pid_t tid, uint64_t address, void *data, size_t size)
{
	return copy_from(tid, address, data, size) == (ssize_t)size;
}

bool write_memory(pid_t tid, uint64_t address, const void *data, size_t size)
{
	return process_vm_writev(tid, &(struct iovec){ (void *)data, size }, 1,
	                         &(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size;
}

bool mappings_read(struct mappings *mappings, pid_t tid)
{
	mappings->list.count = 0;
	if (!read_proc_file(&mappings->text, tid, "maps"))
		return false;

	char *rest = (char *)buffer_text(&mappings->text);
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		struct mapping mapping = { .start = strtoull(line, &line, 16) };

		mapping.end = strtoull(line + 1, &line, 16);
		mapping.offset = strtoull(line + strlen(" rwxp "), &line, 16);
		/* Skip the device number. */
		mapping.inode = strtoull(line + 1 + strcspn(line + 1, " "), &line, 10);
		mapping.name = line + strspn(line, " ");
		if (!ARRAY_PUSH(&mappings->list, mapping))
			return false;
	}
	return true;
}

void mappings_free(struct mappings *mappings)
{
	free(mappings->list.items);
	buffer_free(&mappings->text);
}

static int by_holding(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address)
{
	return mappings->list.count ? bsearch(&address, mappings->list.items, mappings->list.count,
	                                      sizeof(struct mapping), by_holding)
	                            : NULL;
}
