/*
 * An ELF file, read into memory. Unlike a mapping, that keeps no deleted file on the disk, and
 * survives a file that is cut short. Sections that are large and seldom needed are left as zeros.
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
	char *paths[2];                /* as it was given, and resolved */
	struct stat identity;
	bool wants_debug_sections;
};

/* False, with errno set. Free it in either case. */
bool file_image_read(struct file_image *image, int descriptor, const char *path);

/* They stay zeros if the file has changed or gone since. */
void file_image_read_debug_sections(struct file_image *image);

/* The bulk can give its memory back, and must then be restored before it is looked at. */
size_t file_image_bulk_size(const struct file_image *image);
void file_image_drop_bulk(struct file_image *image);
bool file_image_restore(struct file_image *image, const char *path);

void file_image_free(struct file_image *image);

bool is_same_file(const struct stat *left, const struct stat *right);
