/* Makes digests from chunks. A skimmer is scratch space, which one thread uses at a time. */
#pragma once

#include "base/progress.h"
#include "read/digest/digest.h"

/* NULL when memory runs out. The trace must be of our own format, and gain no functions. */
struct skimmer *skimmer_create(struct trace *trace, const struct digest_request *request,
                               struct progress *progress);
void skimmer_free(struct skimmer *skimmer);

/*
 * Fills in an empty digest, chunk after chunk. It ends early, and says so in its range, once it has
 * `most_events` or the progress is cancelled. False when memory runs out; the skimmer is then of no
 * more use.
 */
bool skim(struct skimmer *skimmer, struct chunk_range range, size_t most_events,
          struct digest *digest);
