/*
 * Calls files that each take the chunks of one busy task at a time. The kernel lets only one thread
 * write to a file at once, so with a single file the recorder's workers would wait for each other.
 */
#pragma once

#include "format/index.h"

struct own_file {
	uint32_t task;  /* 0 while another task may take it over */
	int descriptor; /* -1 until the caller has created the file */
	uint64_t size;
	struct file_index index;
};

typedef ARRAY(struct own_file) own_file_list;

void own_files_free(own_file_list *files);

/* The file of the chunk's task, or NULL. With `may_open`, a task that is busy gets one. */
struct own_file *own_file_for(own_file_list *files, const struct block_header *chunk,
                              bool may_open);

void own_file_release(own_file_list *files, uint32_t task);
