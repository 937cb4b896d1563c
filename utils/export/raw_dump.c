#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "export/dump.h"
#include "export/spans.h"
#include "read/block_counts.h"
#include "text/pseudo_call.h"
#include "text/value_text.h"

#define HEADER "tracery file header: "

struct dump {
	struct view *view;
	const struct dump_settings *settings;
};

static void begin_task(void *context, struct buffer *out, uint32_t task)
{
	const struct dump *dump = context;

	buffer_printf(out, "\nreading %d.dat\n", view_task(dump->view, task)->record.tid);
}

static void begin_line(struct buffer *out, const struct trace_task *task, const struct event *event,
                       const char *tag)
{
	put_timestamp(out, event->time);
	buffer_put_byte(out, ' ');
	put_padded(out, (uint32_t)task->record.tid, 7, ' ');
	buffer_put_text(out, ": [");
	buffer_put_text(out, tag);
	buffer_put_text(out, "] ");
}

/* Numbers are shown as their bits, and the rest as replay shows it. */
static void put_raw_value(struct buffer *out, const struct value *value)
{
	static const char letters[VALUE_FORMAT_COUNT + 1] = "diuxocbxef";
	const struct value_type *type = value->type;
	AUTO_BUFFER struct buffer text = { 0 };
	struct bytes bits = value->bytes;

	if (is_integer_format(type->format) || (type->format == VALUE_FLOAT && type->size <= 8)) {
		uint32_t size = MIN(MAX(type->size, 1), 8);
		uint64_t number = type->format == VALUE_FLOAT
		                          ? bytes_fixed(&bits, size)
		                          : value->number & UINT64_MAX >> (64 - 8 * size);

		buffer_printf(out, "%c%u: 0x%0*" PRIx64 "\n", letters[type->format], 8 * size,
		              (int)(2 * size), number);
		return;
	}
	put_value(&text, value);
	if (type->format == VALUE_STRING && !value->is_unreadable && *buffer_text(&text) == '"')
		buffer_printf(out, "str: %.*s\n", (int)text.size - 2,
		              buffer_text(&text) + !text.failed);
	else
		buffer_printf(out, "%s: %s\n", type->format == VALUE_STRING ? "str" : "val",
		              buffer_text(&text));
}

static void put_values(struct buffer *out, const struct trace *trace, const struct event *event)
{
	struct value values[MAX_ARGUMENTS];
	size_t count = decode_values(trace, event, values);
	AUTO_BUFFER struct buffer call_site = { 0 };

	begin_line(out, trace_task(trace, event->task), event,
	           event->kind == EVENT_ENTRY ? "args " : "retval");
	buffer_printf(out, "length = %u\n", event->values_size);
	for (size_t i = 0; i < count; i++) {
		buffer_printf(out, event->kind == EVENT_ENTRY ? "  args[%zu] " : "  retval ", i);
		put_raw_value(out, &values[i]);
	}
	if (put_event_call_site(&call_site, trace, event))
		buffer_printf(out, "  callsite: %s\n", buffer_text(&call_site));
}

static const char *tag_of(const struct event *event)
{
	if (event->kind == EVENT_ENTRY)
		return event->flags & EVENT_REOPENED ? "resume" : "entry";
	if (event->flags & (EVENT_SUSPENDED | EVENT_CLIPPED))
		return "pause";
	return event->flags & CALL_UNFINISHED ? "open " : "exit ";
}

/* The layout is uftrace's, except that the event's id is that of its pseudo function. */
static void put_pseudo_call_lines(struct buffer *out, const struct dump *dump,
                                  const struct event *event)
{
	const struct trace_task *task = view_task(dump->view, event->task);
	const char *name = pseudo_call_name(view_names(dump->view), event, false);
	AUTO_BUFFER struct buffer data = { 0 };

	if (!name ||
	    (event->flags & (EVENT_REOPENED | EVENT_SUSPENDED | EVENT_CLIPPED | CALL_UNFINISHED)))
		return;
	begin_line(out, task, event, "event");
	buffer_printf(out, "%s(%x) depth: %u\n", name, event->function, event->depth);
	if (!put_pseudo_call_data(&data, view_trace(dump->view), event))
		return;
	begin_line(out, task, event, "data ");
	buffer_printf(out, "length = %u\n  %s: %s\n", event->values_size, name, buffer_text(&data));
}

static void put_events(void *context, struct buffer *out, const struct batch *batch)
{
	const struct dump *dump = context;
	const struct trace *trace = view_trace(dump->view);

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		const struct trace_task *task = trace_task(trace, event->task);

		if (event->flags & EVENT_SEAM)
			continue;
		if (event->kind == EVENT_GAP) {
			begin_line(out, task, event, "lost ");
			buffer_printf(out, "%" PRIu64 " records\n", event->total);
			continue;
		}
		if (is_pseudo_call(trace_function(trace, event->function))) {
			put_pseudo_call_lines(out, dump, event);
			continue;
		}
		begin_line(out, task, event, tag_of(event));
		buffer_put_text(out, view_name(dump->view, event->function));
		buffer_put_byte(out, '(');
		put_hex(out, trace_function_address(trace, task, event->function, event->time));
		buffer_put_text(out, ") depth: ");
		put_decimal(out, event->depth);
		if (event->stack)
			buffer_printf(out, " stack: %u", event->stack);
		buffer_put_text(out, event->flags & CALL_UNWOUND     ? " unwound\n"
		                     : event->flags & CALL_ESTIMATED ? " estimated\n"
		                                                     : "\n");
		if (event->values && !dump->settings->omits_values)
			put_values(out, trace, event);
	}
}

static void put_block(struct buffer *out, const struct counted_function *function,
                      const struct counted_block *block)
{
	static const char *const kinds[EDGE_KIND_COUNT] = { "next", "taken", "case" };

	buffer_printf(out, "  block 0x%x size: %u instructions: %u count: %" PRIu64 "\n",
	              block->offset, block->size, block->instruction_count, block->count);
	for (size_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
		buffer_printf(out, "    %s 0x%x count: %" PRIu64 "\n",
		              kinds[function->edges[i].kind], function->edges[i].target,
		              function->edges[i].count);
}

static int put_block_counts(struct output *output, struct view *view, struct error *error)
{
	struct block_counts counts;
	bool is_read = read_block_counts(view_trace(view), &counts);

	FOR_EACH(function, &counts.left_alone) {
		buffer_printf(&output->text,
		              "\nno counts of %s: ", view_name(view, function->function));
		put_printable(&output->text, function->reason, strlen(function->reason));
		buffer_put_byte(&output->text, '\n');
	}
	FOR_EACH(function, &counts.functions) {
		if (!is_read || !output_continues(output))
			break;
		buffer_printf(&output->text, "\ncounts of %s\n",
		              view_name(view, function->function));
		for (size_t i = 0; i < function->block_count; i++)
			put_block(&output->text, function, &function->blocks[i]);
	}
	block_counts_free(&counts);
	return is_read ? 0 : fail_memory(error);
}

int dump_records(struct output *output, struct view *view, const struct dump_settings *settings,
                 struct error *error)
{
	struct dump dump = { view, settings };

	buffer_printf(&output->text,
	              HEADER "magic         = 89545242\n" HEADER "version       = %u\n" HEADER
	                     "header size   = %zu\n" HEADER "endian        = 1 (little)\n" HEADER
	                     "class         = 2 (64 bit)\n",
	              MAX(trace_storage(view_trace(view)).version, 1), sizeof(struct block_header));
	if (write_spans(output, view, &(struct span_format){ begin_task, put_events, &dump },
	                error) < 0)
		return -1;
	return put_block_counts(output, view, error);
}
