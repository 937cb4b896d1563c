#include "text/wait_totals.h"

#include <inttypes.h>

#include "text/call_text.h"
#include "text/json.h"
#include "text/wait_text.h"

/* Of each cause, in the text format. CSV and JSON list everything. */
#define MAX_PLACES 5

struct listing {
	struct printer *printer;
	struct buffer *out;
	struct view *view;
	const struct wait_totals *totals;
	struct buffer text;
};

/* The results of the next two functions are valid until either is called again. */
static const char *object_text(struct listing *listing, const struct wait_place *place)
{
	listing->text.size = 0;
	if (!place->has_several_objects)
		put_object_name(&listing->text, listing->view,
		                awaited_object(&listing->totals->causes.index, place->longest.task,
		                               place->longest.wait));
	return buffer_text(&listing->text);
}

static const char *stack_text(struct listing *listing, const struct wait_place *place)
{
	listing->text.size = 0;
	put_path_stack(&listing->text, listing->view, &listing->totals->paths, place->longest.path,
	               SIZE_MAX);
	return buffer_text(&listing->text);
}

static void print_sum(struct listing *listing, const struct wait_sum *sum)
{
	print_next_time(listing->printer, sum->time);
	print_next_time(listing->printer, sum->longest);
	buffer_printf(listing->out, "  %10" PRIu64 "  ", sum->count);
}

static void print_cause(struct listing *listing, const struct cause_total *total)
{
	print_sum(listing, &total->sum);
	print_colored(listing->printer, COLOR_BOLD, cause_names[total->cause],
	              strlen(cause_names[total->cause]));
	buffer_put_byte(listing->out, '\n');
	for (size_t i = 0; i < MIN(total->places.count, MAX_PLACES); i++) {
		const struct wait_place *place = &total->places.items[i];

		print_sum(listing, &place->sum);
		listing->text.size = 0;
		buffer_put_text(&listing->text, "  ");
		put_wait(&listing->text, listing->view, &listing->totals->causes,
		         &(struct wait_phrase){ place->longest.task, place->longest.wait, 0,
		                                place->bytes, place->has_several_objects });
		buffer_put_text(&listing->text, place->longest.path ? ", in " : "");
		put_path_stack(&listing->text, listing->view, &listing->totals->paths,
		               place->longest.path, FEW_CALLERS);
		print_text(listing->printer, buffer_text(&listing->text));
		buffer_put_byte(listing->out, '\n');
	}
	if (total->places.count > MAX_PLACES)
		buffer_printf(listing->out, "%40s(%zu more)\n", "",
		              total->places.count - MAX_PLACES);
}

static void print_as_text(struct listing *listing, const struct cause_total *total,
                          const struct cause_total *previous)
{
	if (!previous || previous->is_idling != total->is_idling)
		buffer_printf(listing->out,
		              "%s      Waited     Longest       Waits  %s\n"
		              "  ==========  ==========  ==========  ====================\n",
		              previous ? "\n" : "",
		              total->is_idling ? "Idle, until there was work" : "Cause");
	print_cause(listing, total);
}

static void print_as_csv(struct listing *listing, const struct cause_total *total,
                         const struct cause_total *previous)
{
	(void)previous;
	FOR_EACH(place, &total->places) {
		buffer_printf(listing->out,
		              "%s,%s,%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
		              cause_names[total->cause], total->is_idling ? "yes" : "no",
		              operation_name(place->longest.wait->operation), place->sum.time,
		              place->sum.longest, place->sum.count, place->bytes);
		put_csv_cell(listing->out, object_text(listing, place));
		buffer_put_byte(listing->out, ',');
		put_csv_cell(listing->out, stack_text(listing, place));
		buffer_put_byte(listing->out, '\n');
	}
}

static void put_json_sum(struct buffer *out, const struct wait_sum *sum)
{
	buffer_printf(
		out, "\"waited_ns\": %" PRIu64 ", \"longest_ns\": %" PRIu64 ", \"waits\": %" PRIu64,
		sum->time, sum->longest, sum->count);
}

static void print_as_json(struct listing *listing, const struct cause_total *total,
                          const struct cause_total *previous)
{
	struct buffer *out = listing->out;

	buffer_printf(out, "%s\n{\"cause\": \"%s\", \"idle\": %s, ", previous ? "," : "",
	              cause_names[total->cause], total->is_idling ? "true" : "false");
	put_json_sum(out, &total->sum);
	buffer_put_text(out, ", \"places\": [");
	FOR_EACH(place, &total->places) {
		buffer_put_text(out, place == total->places.items ? "\n {" : ",\n {");
		put_json_sum(out, &place->sum);
		buffer_printf(out, ", \"operation\": \"%s\", \"bytes\": %" PRIu64 ", \"object\": ",
		              operation_name(place->longest.wait->operation), place->bytes);
		put_json_text(out, object_text(listing, place));
		buffer_put_text(out, ", \"stack\": [");
		put_path_frames(out, listing->view, &listing->totals->paths, place->longest.path);
		buffer_put_text(out, "]}");
	}
	buffer_put_text(out, "]}");
}

void print_wait_totals(struct printer *printer, struct view *view, const struct wait_totals *totals,
                       enum listing_format format)
{
	static const struct {
		const char *head, *tail;
		void (*print)(struct listing *listing, const struct cause_total *total,
		              const struct cause_total *previous);
	} formats[] = {
		[LISTING_TEXT] = { "", "", print_as_text },
		[LISTING_CSV] = { "cause,idle,operation,waited_ns,longest_ns,waits,bytes,object,"
		                  "stack\n",
		                  "", print_as_csv },
		[LISTING_JSON] = { "{\"causes\": [", "\n]}\n", print_as_json },
	};
	struct listing listing = { printer, &printer->output.text, view, .totals = totals };
	const struct cause_total *previous = NULL;

	buffer_put_text(listing.out, formats[format].head);
	for (const struct cause_total *total = totals->by_cause;
	     total < totals->by_cause + COUNT_OF(totals->by_cause); total++) {
		if (total->sum.count && output_continues(&printer->output)) {
			formats[format].print(&listing, total, previous);
			previous = total;
		}
	}
	buffer_put_text(listing.out, formats[format].tail);
	buffer_free(&listing.text);
}
