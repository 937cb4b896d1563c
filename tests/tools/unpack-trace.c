/* unpack-trace FILE...: prints the blocks of a trace with nothing compressed, to seed the fuzzer.
 */
#include <fcntl.h>
#include <stdio.h>
#include <zstd.h>

#include "base/bytes.h"
#include "format/block.h"

static void put_unpacked(struct buffer *out, struct bytes frame, size_t size)
{
	if (!buffer_reserve(out, size) ||
	    ZSTD_decompress(out->data + out->size, size, frame.next, bytes_left(&frame)) != size)
		out->failed = true;
	else
		out->size += size;
}

static void put_columns(struct buffer *out, struct bytes body)
{
	while (bytes_left(&body)) {
		uint32_t sizes[2] = { (uint32_t)bytes_fixed(&body, 4), 0 };
		size_t packed_size = bytes_fixed(&body, 4);
		struct bytes stored = bytes_take(&body, packed_size ? packed_size : sizes[0]);

		buffer_put(out, sizes, sizeof(sizes));
		if (packed_size)
			put_unpacked(out, stored, sizes[0]);
		else
			buffer_put(out, stored.next, bytes_left(&stored));
	}
}

static bool print_block(struct block_header header, struct bytes body)
{
	AUTO_BUFFER struct buffer plain = { 0 };

	if (header.kind == BLOCK_CHUNK)
		put_columns(&plain, body);
	else if (header.unpacked_size)
		put_unpacked(&plain, body, header.unpacked_size);
	else
		buffer_put(&plain, body.next, bytes_left(&body));
	header.unpacked_size = 0;
	block_seal(&header, plain.data, plain.size);
	return !plain.failed && fwrite(&header, sizeof(header), 1, stdout) &&
	       (!plain.size || fwrite(plain.data, plain.size, 1, stdout));
}

static bool print_file(const char *path)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY);
	AUTO_BUFFER struct buffer body = { 0 };
	off_t size = lseek(descriptor, 0, SEEK_END);
	struct block_header header;

	for (uint64_t offset = 0;
	     size > 0 && block_find(descriptor, (uint64_t)size, &offset, &header);
	     offset += sizeof(header) + header.size)
		if (!block_read_body(descriptor, offset, &header, &body) ||
		    !print_block(header, bytes_of(body.data, body.size)))
			return false;
	return size > 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!print_file(argv[i])) {
			fprintf(stderr, "unpack-trace: cannot unpack %s\n", argv[i]);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
