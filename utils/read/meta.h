/* Reading the blocks of the meta file. */
#pragma once

#include "base/bytes.h"
#include "read/trace.h"

/*
 * The trace keeps pointers into `body`. Returns false if the block is malformed or memory ran out.
 */
bool read_meta_block(struct trace *trace, enum block_kind kind, struct bytes body);
