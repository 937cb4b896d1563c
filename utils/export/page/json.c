#include "export/page/json.h"

#include "base/text.h"

/* Escapes every "<", since "</script>" or "<!--" would change where the data ends. */
void put_page_string(struct buffer *out, const char *untrusted)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	put_printable(&printable, untrusted, strlen(untrusted));
	buffer_put_byte(out, '"');
	for (size_t i = 0; i < printable.size; i++)
		if (printable.data[i] == '<')
			buffer_put_text(out, "\\u003c");
		else
			put_json(out, &printable.data[i], 1);
	buffer_put_byte(out, '"');
}

void put_page_item(struct buffer *out, const char *untrusted)
{
	put_page_string(out, untrusted);
	buffer_put_byte(out, ',');
}

void put_page_remarks(struct buffer *out, struct buffer *remarks)
{
	char *rest = remarks->size ? (char *)buffer_text(remarks) : NULL;

	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		put_page_item(out, line);
	remarks->size = 0;
}

void close_page_list(struct buffer *out, const char *end)
{
	out->size -= out->size && out->data[out->size - 1] == ',';
	buffer_put_text(out, end);
}
