/*
 * Fuzzes what `recv` makes of a connection. An input is its bytes, read from a file. The checksums
 * of the blocks are put right here.
 */
#include "write/store/receiver.h"

#include <dirent.h>

#include "format/block.h"
#include "scratch.h"

enum {
	MESSAGE_HEADER_SIZE = 8,
	TINY_STORE = 36 << 10, /* so that a short input fills it */
};

static void seal_blocks(struct buffer *input)
{
	for (size_t at = 0; at + MESSAGE_HEADER_SIZE <= input->size;) {
		uint8_t *payload = input->data + at + MESSAGE_HEADER_SIZE;
		struct block_header header;
		uint32_t size;

		memcpy(&size, payload - sizeof(size), sizeof(size));
		if ((at += MESSAGE_HEADER_SIZE + (size_t)size) > input->size)
			break;
		if (payload > input->data + MESSAGE_HEADER_SIZE && size >= sizeof(header)) {
			memcpy(&header, payload, sizeof(header));
			if (header.untimed_count <= INT32_MAX)
				block_seal(&header, payload + sizeof(header),
				           size - sizeof(header));
			memcpy(payload, &header, sizeof(header));
		}
	}
}

static int count_entries(const char *path)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count - 2;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	make_scratch();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer input = { 0 };
	struct reception reception;
	struct error error;

	buffer_put(&input, data, size);
	seal_blocks(&input);

	AUTO_CLOSE int connection =
		open(write_scratch_file("input", input.data, input.size), O_RDONLY);
	if (chdir(scratch) < 0 || mkdir("inbox", 0700) < 0 || chdir("inbox") < 0)
		abort();
	receive_trace(connection, size % 2 ? TINY_STORE : 0, &reception, &error);
	close_descriptor_at(&reception.directory);

	/* Nothing is made but the one trace. */
	if (count_entries("..") != 2 || count_entries(".") != (reception.name[0] != '\0') ||
	    chdir("..") < 0 || nftw("inbox", remove_entry, 4, FTW_DEPTH | FTW_PHYS) < 0 ||
	    chdir("..") < 0)
		abort();
	return 0;
}
