#include "export/table/table.h"

#include "text/members.h"

static int write_trace(struct parquet *parquet, const struct table *table, struct view *view,
                       int64_t shift, const struct dump_settings *settings, struct error *error)
{
	const struct trace *trace = view_trace(view);
	struct cell_texts texts = { 0 };
	const struct table_source source = {
		view, cell_text(keep_text(&texts, trace_path(trace))),
		cell_text(keep_text(&texts, trace_info(trace, "hostname"))), shift, settings
	};
	int status = texts.failed ? fail_memory(error) : table->write(parquet, &source, error);

	cell_texts_free(&texts);
	return status;
}

/* The rows have each member's own ids of processes and threads, and not the merged trace's. */
int dump_parquet(struct output *output, struct view *view, const struct dump_settings *settings,
                 struct error *error)
{
	static const struct table *const tables[] = { &calls_table, &functions_table,
		                                      &waits_table };
	const struct table *table = tables[settings->table];
	struct parquet *parquet = parquet_open(output, table->columns, table->column_count);
	int status = parquet ? 0 : fail_memory(error);

	if (status == 0 && !is_merged(view_trace(view)))
		status = write_trace(parquet, table, view, wall_clock_shift(view_trace(view)),
		                     settings, error);
	FOR_EACH(member, trace_members(view_trace(view))) {
		if (status < 0 || !view_shows_member(view, member))
			continue;

		struct view *own = view_of_member(view, member, error);
		status =
			own ? write_trace(parquet, table, own, member->shift, settings, error) : -1;
		view_free(own);
	}
	parquet_close(parquet, status == 0);
	remark_on_alignment(settings->notes, view_trace(view));
	/* The caller tells what has gone wrong with the output. */
	return output->error ? 0 : status;
}
