#include "base/progress.h"

void progress_begin(struct progress *progress, uint64_t total)
{
	if (!progress)
		return;
	progress->done = 0;
	progress->total = total;
}

void progress_advance(struct progress *progress, uint64_t amount)
{
	if (!progress)
		return;

	uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
	if (progress->show)
		progress->show(done, progress->total);
}

void progress_end(struct progress *progress)
{
	progress_begin(progress, 0);
	progress_advance(progress, 0);
}
