#include "symbols/file_image.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

enum {
	SMALL_FILE = 1 << 20,
	HUGE_PAGE = 2 << 20,
	HUGE_DATA = 256 << 20,
};

bool is_same_file(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino &&
	       left->st_size == right->st_size && left->st_mtim.tv_sec == right->st_mtim.tv_sec &&
	       left->st_mtim.tv_nsec == right->st_mtim.tv_nsec;
}

static bool read_range(const struct file_image *image, int descriptor, size_t start, size_t end)
{
	for (ssize_t done; start < end; start += (size_t)done) {
		errno = ENODATA;
		done = pread(descriptor, image->bytes + start, end - start, (off_t)start);
		if (done <= 0)
			return false;
	}
	return true;
}

/* Reads up to the end of the last section that is left out, and sets `done` to that. */
static bool read_around_sections(struct file_image *image, int descriptor, Elf *elf, size_t *done)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
		                           ? elf_strptr(elf, names, header.sh_name)
		                           : NULL;

		if (!name || header.sh_type == SHT_NOBITS || header.sh_offset < *done ||
		    header.sh_offset > image->size ||
		    header.sh_size > image->size - header.sh_offset)
			continue;

		bool is_debug = (starts_with(name, ".debug_") || starts_with(name, ".zdebug_")) &&
		                !ends_with(name, "_frame");
		struct file_range range = { header.sh_offset, header.sh_offset + header.sh_size,
			                    is_debug, !is_debug };
		if ((is_debug || equals(name, ".text") || equals(name, ".rodata")) &&
		    !ARRAY_PUSH(&image->bulk, range))
			return false;
		/* Code for a GPU can take gigabytes, and so can the data of -mcmodel=medium. */
		if (!is_debug && !strstr(name, "fatbin") &&
		    (header.sh_size < HUGE_DATA || (header.sh_flags & SHF_EXECINSTR) ||
		     !starts_with(name, ".l")))
			continue;
		if (!read_range(image, descriptor, *done, range.start))
			return false;
		*done = range.end;
	}
	return true;
}

static bool is_our_own_libc(const struct stat *identity)
{
	struct stat own;
	Dl_info libc;

	/* The text that this returns lies in libc, even where a function's address is in our PLT.
	 */
	return dladdr(gnu_get_libc_version(), &libc) && stat(libc.dli_fname, &own) == 0 &&
	       is_same_file(identity, &own);
}

bool file_image_read(struct file_image *image, int descriptor, const char *path)
{
	size_t done = 0;
	bool is_read = true;

	*image = (struct file_image){ 0 };
	if (fstat(descriptor, &image->identity) < 0)
		return false;

	size_t size = (size_t)MAX(image->identity.st_size, 1);
	/* Nearly every recording needs it, and a change of that file would end this process anyway.
	 */
	bool is_mapped = is_our_own_libc(&image->identity);
	void *bytes = is_mapped
	                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0)
	                      : mmap(NULL, size, PROT_READ | PROT_WRITE,
	                             MAP_PRIVATE | MAP_ANONYMOUS |
	                                     (size < HUGE_PAGE ? MAP_POPULATE : MAP_NORESERVE),
	                             -1, 0);
	if (bytes == MAP_FAILED)
		return false;
	image->bytes = bytes;
	image->size = size;
	if (is_mapped)
		return true;
	/* Page faults would cost three times as much as the copying. */
	if (size >= HUGE_PAGE)
		madvise(bytes, size, MADV_HUGEPAGE);
	if (size > SMALL_FILE) {
		Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);

		is_read = read_around_sections(image, descriptor, elf, &done);
		elf_end(elf);
	}
	if (image->bulk.count) {
		image->paths[0] = strdup(path);
		image->paths[1] = realpath(path, NULL);
	}
	return is_read && read_range(image, descriptor, done, (size_t)image->identity.st_size);
}

static bool is_missing(const struct file_image *image, const struct file_range *range)
{
	return !range->is_read && (!range->is_debug || image->wants_debug_sections);
}

bool file_image_restore(struct file_image *image, const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	struct stat identity;

	FOR_EACH(range, &image->bulk) {
		if (!is_missing(image, range))
			continue;
		if (descriptor < 0 &&
		    (!path || (descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 ||
		     fstat(descriptor, &identity) < 0 ||
		     !is_same_file(&identity, &image->identity)))
			return false;
		if (!(range->is_read = read_range(image, descriptor, range->start, range->end)))
			return false;
	}
	return true;
}

/* The first path may lead through /proc/PID of a process that has ended. */
void file_image_read_debug_sections(struct file_image *image)
{
	image->wants_debug_sections = true;
	if (!file_image_restore(image, image->paths[0]))
		file_image_restore(image, image->paths[1]);
}

size_t file_image_bulk_size(const struct file_image *image)
{
	size_t size = 0;

	FOR_EACH(range, &image->bulk)
		size += range->is_read ? range->end - range->start : 0;
	return size;
}

void file_image_drop_bulk(struct file_image *image)
{
	size_t page = (size_t)getpagesize();

	/* Without this the kernel would fill the holes again, to make huge pages. */
	madvise(image->bytes, image->size, MADV_NOHUGEPAGE);
	FOR_EACH(range, &image->bulk) {
		size_t start = (range->start + page - 1) & -page, end = range->end & -page;

		if (start < end)
			madvise(image->bytes + start, end - start, MADV_DONTNEED);
		range->is_read = false;
	}
}

/* Debug sections are left out, since either image may lack them. */
static bool has_same_bytes(const struct file_image *image, const struct file_image *other)
{
	size_t start = 0;

	if (image->size != other->size)
		return false;
	FOR_EACH(range, &image->bulk) {
		if (!range->is_debug)
			continue;
		if (range->start < start ||
		    memcmp(image->bytes + start, other->bytes + start, range->start - start) != 0)
			return false;
		start = range->end;
	}
	return memcmp(image->bytes + start, other->bytes + start, image->size - start) == 0;
}

bool file_image_adopt_copy(struct file_image *image, const char *path)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct file_image copy = { 0 };
	bool is_copy = descriptor >= 0 && file_image_read(&copy, descriptor, path) &&
	               has_same_bytes(image, &copy);

	if (is_copy)
		image->identity = copy.identity;
	for (size_t i = 0; is_copy && i < COUNT_OF(copy.paths); i++) {
		free(image->paths[i]);
		image->paths[i] = copy.paths[i];
		copy.paths[i] = NULL;
	}
	file_image_free(&copy);
	return is_copy;
}

void file_image_free(struct file_image *image)
{
	if (image->bytes)
		munmap(image->bytes, image->size);
	free(image->bulk.items);
	free(image->paths[0]);
	free(image->paths[1]);
}
