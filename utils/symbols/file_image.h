/*
 * An ELF file, read into memory. Unlike a mapping, a copy does not keep a deleted file on the disk,
 * and survives if the file is truncated. Sections that are large and seldom needed are left as
 * zeros. Only the libc that this process has mapped anyway is mapped instead.
 */
#pragma once

#include <sys/stat.h>

#include "base/array.h"

struct file_range {
	size_t start, end;
	bool is_debug, is_read;
};

struct file_image {
	char *bytes;
	size_t size;
	ARRAY(struct file_range) bulk; /* of a large file: its code, constants and debug sections */
	char *paths[2];                /* the path as given, and the resolved path */
	struct stat identity;
	bool wants_debug_sections;
};

/* Returns false with errno set. Free the image in either case. */
bool file_image_read(struct file_image *image, int descriptor, const char *path);

/* The sections stay zeros if the file has changed or gone since it was first read. */
void file_image_read_debug_sections(struct file_image *image);

/* The memory of the bulk can be released. The bulk must then be restored before it is read. */
size_t file_image_bulk_size(const struct file_image *image);
void file_image_drop_bulk(struct file_image *image);
bool file_image_restore(struct file_image *image, const char *path);

/* If the file has the same bytes, the image stands for it from now on. Returns whether it has. */
bool file_image_adopt_copy(struct file_image *image, const char *path);

void file_image_free(struct file_image *image);

bool is_same_file(const struct stat *left, const struct stat *right);
