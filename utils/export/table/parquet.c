/* The numbers of the fields and enums are those of parquet.thrift in parquet-format. */
#include "export/table/parquet.h"

#include <zstd.h>

#include "base/parallel.h"
#include "export/table/thrift.h"

#define MAGIC "PAR1"

/* clang-format off */
enum { TYPE_BOOLEAN = 0, TYPE_INT64 = 2, TYPE_BYTE_ARRAY = 6 };
enum { PLAIN = 0, RLE = 3, DELTA_BINARY_PACKED = 5, RLE_DICTIONARY = 8 };
enum { REQUIRED = 0, CONVERTED_UTF8 = 0, CODEC_ZSTD = 6, DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { PAGE_TYPE = 1, PAGE_SIZE = 2, PAGE_PACKED_SIZE = 3, PAGE_OF_DATA = 5, PAGE_OF_DICTIONARY = 7 };
enum { PAGE_COUNT = 1, PAGE_ENCODING = 2, PAGE_DEFINITIONS = 3, PAGE_REPETITIONS = 4 };
enum { STATISTICS_NULLS = 3, STATISTICS_MAX = 5, STATISTICS_MIN = 6 };
enum {
	META_TYPE = 1, META_ENCODINGS = 2, META_PATH = 3, META_CODEC = 4, META_COUNT = 5, META_SIZE = 6,
	META_PACKED_SIZE = 7, META_DATA_OFFSET = 9, META_DICTIONARY_OFFSET = 11, META_STATISTICS = 12
};
enum { CHUNK_OFFSET = 2, CHUNK_META = 3 };
enum { GROUP_COLUMNS = 1, GROUP_SIZE = 2, GROUP_ROW_COUNT = 3 };
enum {
	SCHEMA_TYPE = 1, SCHEMA_REPETITION = 3, SCHEMA_NAME = 4, SCHEMA_CHILDREN = 5,
	SCHEMA_CONVERTED = 6
};
enum {
	FILE_VERSION = 1, FILE_SCHEMA = 2, FILE_ROW_COUNT = 3, FILE_GROUPS = 4, FILE_WRITER = 6,
	FILE_ORDERS = 7
};
enum { ORDER_OF_TYPE = 1 };
/* clang-format on */

enum {
	ZSTD_LEVEL = 1,
	LONGEST_BOUND = 256, /* of text in the statistics, which the footer holds for all groups */
};

static const struct {
	unsigned type, encoding;
} forms[] = {
	[CELLS_OF_STEPS] = { TYPE_INT64, DELTA_BINARY_PACKED },
	[CELLS_OF_NUMBERS] = { TYPE_INT64, RLE_DICTIONARY },
	[CELLS_OF_TEXT] = { TYPE_BYTE_ARRAY, RLE_DICTIONARY },
	[CELLS_OF_TRUTH] = { TYPE_BOOLEAN, PLAIN },
};

/* One column of the row group that is being written. */
struct column_chunk {
	_Alignas(64) struct buffer pages;
	size_t data_offset; /* in `pages`; not 0 if a dictionary comes first */
	uint64_t unpacked_size;
	int64_t least, most;
};

struct column_packer {
	struct column_encoder encoder;
	ZSTD_CCtx *compressor;
	struct buffer packed;
};

struct parquet {
	struct output *output;
	const struct table_column *columns;
	size_t column_count;
	uint64_t offset, total_rows;
	struct buffer groups; /* as the footer lists them */
	size_t group_count;

	const struct cells *cells;
	size_t row_count;
	struct column_packer *packers[MAX_WORKERS];
	struct column_chunk chunks[];
};

struct parquet *parquet_open(struct output *output, const struct table_column *columns,
                             size_t count)
{
	const size_t size = sizeof(struct parquet) + count * sizeof(struct column_chunk);
	struct parquet *parquet = aligned_alloc(_Alignof(struct parquet), size);

	if (!parquet)
		return NULL;
	memset(parquet, 0, size);
	parquet->output = output;
	parquet->columns = columns;
	parquet->column_count = count;
	parquet->offset = strlen(MAGIC);
	buffer_put_text(&output->text, MAGIC);
	return parquet;
}

/* A dictionary's entries are PLAIN. */
static bool put_page(struct column_chunk *chunk, struct column_packer *packer,
                     const struct buffer *body, size_t count, unsigned encoding)
{
	const bool is_data = body == &packer->encoder.data;
	const size_t room = ZSTD_compressBound(body->size), start = chunk->pages.size;
	struct buffer *out = &chunk->pages;

	if (room > INT32_MAX || !buffer_reserve(&packer->packed, room))
		return false;

	const size_t size = ZSTD_compressCCtx(packer->compressor, packer->packed.data, room,
	                                      body->data, body->size, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		return false;
	thrift_i32(out, PAGE_TYPE, is_data ? DATA_PAGE : DICTIONARY_PAGE);
	thrift_i32(out, PAGE_SIZE, body->size);
	thrift_i32(out, PAGE_PACKED_SIZE, size);
	thrift_field(out, is_data ? PAGE_OF_DATA : PAGE_OF_DICTIONARY, THRIFT_STRUCT);
	thrift_i32(out, PAGE_COUNT, count);
	thrift_i32(out, PAGE_ENCODING, encoding);
	if (is_data) {
		thrift_i32(out, PAGE_DEFINITIONS, RLE);
		thrift_i32(out, PAGE_REPETITIONS, RLE);
	}
	thrift_end(out);
	thrift_end(out);
	chunk->unpacked_size += out->size - start + body->size;
	buffer_put(out, packer->packed.data, size);
	return !out->failed;
}

static struct column_packer *packer_at(struct parquet *parquet, unsigned worker)
{
	struct column_packer **packer = &parquet->packers[worker];

	if (!*packer && (*packer = calloc(1, sizeof(**packer))))
		(*packer)->compressor = ZSTD_createCCtx();
	return *packer && (*packer)->compressor ? *packer : NULL;
}

static bool pack_column(void *context, unsigned worker, size_t column)
{
	struct parquet *parquet = context;
	const enum column_kind kind = parquet->columns[column].kind;
	struct column_chunk *chunk = &parquet->chunks[column];
	struct column_packer *packer = packer_at(parquet, worker);

	if (!packer ||
	    !encode_column(&packer->encoder, kind, parquet->cells[column], parquet->row_count))
		return false;

	const struct column_encoder *encoder = &packer->encoder;
	chunk->pages.size = chunk->unpacked_size = 0;
	chunk->least = encoder->least;
	chunk->most = encoder->most;
	if (encoder->entries.count &&
	    !put_page(chunk, packer, &encoder->dictionary, encoder->entries.count, PLAIN))
		return false;
	chunk->data_offset = chunk->pages.size;
	return put_page(chunk, packer, &encoder->data, parquet->row_count, forms[kind].encoding);
}

static void put_statistics(struct buffer *out, enum column_kind kind,
                           const struct column_chunk *chunk)
{
	thrift_field(out, META_STATISTICS, THRIFT_STRUCT);
	thrift_i64(out, STATISTICS_NULLS, 0);
	if (kind != CELLS_OF_TEXT) {
		const size_t size = kind == CELLS_OF_TRUTH ? 1 : sizeof(int64_t);

		thrift_bytes(out, STATISTICS_MAX, &chunk->most, size);
		thrift_bytes(out, STATISTICS_MIN, &chunk->least, size);
	} else {
		const char *least = cell_text(chunk->least), *most = cell_text(chunk->most);

		if (strlen(least) <= LONGEST_BOUND && strlen(most) <= LONGEST_BOUND) {
			thrift_bytes(out, STATISTICS_MAX, most, strlen(most));
			thrift_bytes(out, STATISTICS_MIN, least, strlen(least));
		}
	}
	thrift_end(out);
}

static void describe_chunk(struct parquet *parquet, const struct table_column *column,
                           const struct column_chunk *chunk)
{
	struct buffer *out = &parquet->groups;

	thrift_i64(out, CHUNK_OFFSET, 0);
	thrift_field(out, CHUNK_META, THRIFT_STRUCT);
	thrift_i32(out, META_TYPE, forms[column->kind].type);
	thrift_list(out, META_ENCODINGS, THRIFT_I32, chunk->data_offset ? 2 : 1);
	buffer_put_signed(out, forms[column->kind].encoding);
	if (chunk->data_offset)
		buffer_put_signed(out, PLAIN);
	thrift_list(out, META_PATH, THRIFT_BINARY, 1);
	buffer_put_varint(out, strlen(column->name));
	buffer_put_text(out, column->name);
	thrift_i32(out, META_CODEC, CODEC_ZSTD);
	thrift_i64(out, META_COUNT, parquet->row_count);
	thrift_i64(out, META_SIZE, chunk->unpacked_size);
	thrift_i64(out, META_PACKED_SIZE, chunk->pages.size);
	thrift_i64(out, META_DATA_OFFSET, parquet->offset + chunk->data_offset);
	if (chunk->data_offset)
		thrift_i64(out, META_DICTIONARY_OFFSET, parquet->offset);
	put_statistics(out, column->kind, chunk);
	thrift_end(out);
	thrift_end(out);
}

bool parquet_add_rows(struct parquet *parquet, const struct cells *cells, size_t row_count)
{
	struct buffer *out = &parquet->groups;
	uint64_t size = 0;

	if (!row_count)
		return true;
	parquet->cells = cells;
	parquet->row_count = row_count;
	if (!run_in_parallel(parquet->column_count, pack_column, parquet))
		return false;
	thrift_list(out, GROUP_COLUMNS, THRIFT_STRUCT, parquet->column_count);
	for (size_t column = 0; column < parquet->column_count; column++) {
		const struct column_chunk *chunk = &parquet->chunks[column];

		describe_chunk(parquet, &parquet->columns[column], chunk);
		buffer_put(&parquet->output->text, chunk->pages.data, chunk->pages.size);
		parquet->offset += chunk->pages.size;
		size += chunk->unpacked_size;
	}
	thrift_i64(out, GROUP_SIZE, size);
	thrift_i64(out, GROUP_ROW_COUNT, row_count);
	thrift_end(out);
	parquet->group_count++;
	parquet->total_rows += row_count;
	return !out->failed && output_continues(parquet->output);
}

static void put_schema(struct buffer *out, const struct table_column *columns, size_t count)
{
	thrift_list(out, FILE_SCHEMA, THRIFT_STRUCT, count + 1);
	thrift_bytes(out, SCHEMA_NAME, "schema", strlen("schema"));
	thrift_i32(out, SCHEMA_CHILDREN, count);
	thrift_end(out);
	for (const struct table_column *column = columns; column < columns + count; column++) {
		thrift_i32(out, SCHEMA_TYPE, forms[column->kind].type);
		thrift_i32(out, SCHEMA_REPETITION, REQUIRED);
		thrift_bytes(out, SCHEMA_NAME, column->name, strlen(column->name));
		if (column->kind == CELLS_OF_TEXT)
			thrift_i32(out, SCHEMA_CONVERTED, CONVERTED_UTF8);
		thrift_end(out);
	}
}

static void put_footer(const struct parquet *parquet)
{
	struct buffer *out = &parquet->output->text;
	const size_t start = out->size;

	thrift_i32(out, FILE_VERSION, 1);
	put_schema(out, parquet->columns, parquet->column_count);
	thrift_i64(out, FILE_ROW_COUNT, parquet->total_rows);
	thrift_list(out, FILE_GROUPS, THRIFT_STRUCT, parquet->group_count);
	buffer_put(out, parquet->groups.data, parquet->groups.size);
	thrift_bytes(out, FILE_WRITER, "tracery", strlen("tracery"));
	/* Without these, a reader must ignore the statistics. */
	thrift_list(out, FILE_ORDERS, THRIFT_STRUCT, parquet->column_count);
	for (size_t column = 0; column < parquet->column_count; column++) {
		thrift_field(out, ORDER_OF_TYPE, THRIFT_STRUCT);
		thrift_end(out);
		thrift_end(out);
	}
	thrift_end(out);

	const uint32_t size = (uint32_t)(out->size - start);
	buffer_put(out, &size, sizeof(size));
	buffer_put_text(out, MAGIC);
}

void parquet_close(struct parquet *parquet, bool is_whole)
{
	if (!parquet)
		return;
	if (is_whole)
		put_footer(parquet);
	for (size_t worker = 0; worker < MAX_WORKERS; worker++) {
		struct column_packer *packer = parquet->packers[worker];

		if (!packer)
			continue;
		column_encoder_free(&packer->encoder);
		ZSTD_freeCCtx(packer->compressor);
		buffer_free(&packer->packed);
		free(packer);
	}
	for (size_t column = 0; column < parquet->column_count; column++)
		buffer_free(&parquet->chunks[column].pages);
	buffer_free(&parquet->groups);
	free(parquet);
}
