#include "export/page/lines.h"

#include <inttypes.h>

#include "export/page/json.h"
#include "text/lines.h"

enum {
	MAX_LINES = 1000
};

static void put_line(struct buffer *out, const struct line_profile *profile,
                     const struct hot_line *line, uint32_t host, bool embeds_source)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (embeds_source && has_source_text(profile->map, line->file))
		put_source_line(&text, line->file, line->line);
	buffer_printf(out, "\n[%u,", host);
	put_page_item(out, line->host->name);
	put_page_item(out, line->function->name);
	put_page_item(out, line->file ? line->file->name : "");
	buffer_printf(out, "%u,%" PRIu64 ",", line->line, line->spent.time);
	put_page_item(out, buffer_text(&text));
	if (line->is_counted)
		buffer_printf(out, "%" PRIu64, line->count);
	close_page_list(out, "],");
}

static int put_side(struct output *output, struct frames *frames, unsigned side,
                    const struct dump_settings *settings, struct error *error)
{
	struct buffer *out = &output->text;
	AUTO_BUFFER struct buffer remarks = { 0 };
	struct line_profile profile;
	hot_line_list lines = { 0 };
	int status = line_profile_read(&profile, frames->sides[side].grouping.view,
	                               settings->source_directory, error);

	if (status == 0 && !rank_lines(&profile, HOSTS_APART, &lines))
		status = fail_memory(error);

	const size_t count = MIN(lines.count, MAX_LINES);
	buffer_printf(out, "{\"time\":%" PRIu64 ",\"omitted\":%zu,\"rows\":[", profile.all.time,
	              lines.count - count);
	for (size_t i = 0; status == 0 && i < count; i++) {
		const struct hot_line *line = &lines.items[i];

		output_continues(output);
		put_line(out, &profile, line,
		         line->traced_host ? frame_of_function(frames, side, line->traced_host)
		                           : NO_FRAME,
		         settings->embeds_source);
	}
	close_page_list(out, "],\"remarks\":[");
	if (status == 0 && count)
		remark_on_hot_lines(&remarks, &profile, &lines);
	put_page_remarks(out, &remarks);
	close_page_list(out, "]},");
	free(lines.items);
	line_profile_free(&profile);
	return status;
}

int put_page_lines(struct output *output, struct frames *frames,
                   const struct dump_settings *settings, struct error *error)
{
	int status = 0;

	buffer_put_text(&output->text, "\"lines\":[");
	for (unsigned side = 0; status == 0 && side < SIDES && frames->sides[side].grouping.view;
	     side++)
		status = put_side(output, frames, side, settings, error);
	close_page_list(&output->text, "],\n");
	return status;
}
