/* A source map (ECMA-426), which says where the parts of a generated script come from. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/pool.h"

enum {
	MAX_SOURCE_MAP_SIZE = 128 << 20,
	MAX_SOURCE_MAP_ITEMS = 1 << 23, /* of each kind: segments, sources and names */
};

/* Lines and columns count from 0. Columns are in units of UTF-16. */
struct text_position {
	uint32_t line, column;
};

struct segment {
	struct text_position generated;
	uint32_t source, name; /* positions in their lists, or UINT32_MAX */
	uint32_t line;
};

struct script_place {
	struct text_position position;
	size_t offset;
};

typedef ARRAY(const char *) text_list;

/* A zeroed map knows nothing. */
struct js_source_map {
	ARRAY(struct segment) segments; /* sorted */
	text_list sources, names;
	ARRAY(struct script_place)
	milestones; /* in the script, once find_original() has needed them */
	struct pool pool;
};

void js_source_map_free(struct js_source_map *map);

/* False if it is malformed or too large; the map is then empty. */
bool parse_source_map(struct js_source_map *map, struct bytes json);

/*
 * Appends what a script's sourceMappingURL comment gives: the map itself, which makes the result
 * true, or else the path of its file. Appends nothing if there is no such comment.
 */
bool find_source_map(const char *script, struct buffer *map_or_path);

struct original {
	const char *source; /* relative to the map's folder, unless absolute; NULL if unknown */
	uint32_t line;
	const char *name; /* NULL unless the map renames the function */
};

/* Of the function whose parameters begin at `position`, and which the script calls `name`. `script`
 * is always the same text. */
struct original find_original(struct js_source_map *map, struct text_position position,
                              const char *script, const char *name);
