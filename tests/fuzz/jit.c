/* Fuzzes the parsers of what a JIT compiler writes, and of source maps. The first byte picks one.
 */
#include "symbols/jit/jit_name.h"
#include "symbols/jit/name_files.h"
#include "symbols/jit/source_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_file(bool is_jitdump, struct bytes file, size_t piece_size,
                       struct code_names *table)
{
	struct perf_map_parser perf_map = { 0 };
	struct jitdump_parser jitdump = { 0 };

	while (bytes_left(&file)) {
		struct bytes piece = bytes_take(&file, MIN(piece_size, bytes_left(&file)));

		if (is_jitdump)
			parse_jitdump(&jitdump, piece, table);
		else
			parse_perf_map(&perf_map, piece, table);
	}
	perf_map_parser_free(&perf_map);
	jitdump_parser_free(&jitdump);
}

/* It must not matter in what pieces a file comes. */
static void fuzz_names(bool is_jitdump, struct bytes file)
{
	struct code_names whole = { 0 }, pieced = { 0 };

	parse_file(is_jitdump, file, SIZE_MAX, &whole);
	parse_file(is_jitdump, file, 7, &pieced);
	FOR_EACH(range, &whole.ranges) {
		const struct code_name *name = code_name_at(&whole, range->start),
				       *other = code_name_at(&pieced, range->start);

		if (!name != !other || (name && !equals(name->text, other->text)))
			abort();
	}
	FOR_EACH(name, &whole.names) {
		for (int is_from_jvm = 0; is_from_jvm < 2; is_from_jvm++) {
			struct jit_function function = { 0 };

			parse_jit_name(name, is_from_jvm, &function);
			jit_function_free(&function);
		}
	}
	code_names_free(&whole);
	code_names_free(&pieced);
}

static void fuzz_source_map(bool is_script, struct bytes file)
{
	AUTO_FREE char *script = strndup((const char *)file.next, bytes_left(&file));
	AUTO_BUFFER struct buffer found = { 0 };
	struct js_source_map map = { 0 };

	if (is_script && find_source_map(script, &found))
		file = bytes_of(found.data, found.size);
	parse_source_map(&map, file);
	FOR_EACH(segment, &map.segments) {
		struct original original = find_original(&map, segment->generated, script, "x.a");

		if (original.source && strlen(original.source) > 2 * bytes_left(&file))
			abort();
	}
	js_source_map_free(&map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = bytes_of(data, size);
	const uint8_t choice = bytes_byte(&input);

	if (bytes_left(&input))
		(choice & 2 ? fuzz_source_map : fuzz_names)(choice & 1, input);
	return 0;
}
