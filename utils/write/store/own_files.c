#include "write/store/own_files.h"

enum {
	MAX_OWN_FILES = 64,
	CHUNKS_BEFORE_OWN_FILE = 2,
};

void own_files_free(own_file_list *files)
{
	FOR_EACH(file, files) {
		close_descriptor_at(&file->descriptor);
		index_free(&file->index);
	}
	free(files->items);
}

static struct own_file *file_of_task(own_file_list *files, uint32_t task)
{
	FOR_EACH(file, files)
		if (file->task == task)
			return file;
	return NULL;
}

struct own_file *own_file_for(own_file_list *files, const struct block_header *chunk, bool may_open)
{
	struct own_file *file = file_of_task(files, chunk->task);

	if (file || !may_open || chunk->sequence < CHUNKS_BEFORE_OWN_FILE)
		return file;
	file = file_of_task(files, 0);
	if (!file && files->count < MAX_OWN_FILES &&
	    ARRAY_PUSH(files, (struct own_file){ .descriptor = -1 }))
		file = &ARRAY_LAST(files);
	if (file)
		file->task = chunk->task;
	return file;
}

void own_file_release(own_file_list *files, uint32_t task)
{
	struct own_file *file = file_of_task(files, task);

	if (file)
		file->task = 0;
}
