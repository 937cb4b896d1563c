#include "text/story.h"

#include "analysis/call_lookup.h"
#include "analysis/trace_facts.h"
#include "base/text.h"
#include "base/units.h"
#include "text/call_text.h"
#include "text/listing.h"
#include "text/wait_text.h"

enum {
	MOST_PARTS = 10,   /* under one parent; the others are folded */
	LEAST_PERCENT = 1, /* and so is a part with less of the story's time */
	MOST_LOOPS = 20,
	NUMBERS_WIDTH = 22,
	USUAL_LINE = 120, /* off a terminal */
};

struct teller {
	struct printer *printer;
	struct buffer *out;
	struct view *view;
	const struct explanation *explanation;
	const struct part *parts;
	uint64_t whole, time; /* the length and the middle of the story at hand */
	uint32_t path;        /* that its heading shows */
	struct buffer text;
};

static void put_bars(struct teller *teller, unsigned level)
{
	for (unsigned i = 0; i < level; i++)
		print_colored(teller->printer, COLOR_GRAY, "| ", 2);
}

/* Prints `teller->text`, and empties it. */
static void print_row(struct teller *teller, uint64_t time, unsigned level, enum color color)
{
	print_next_time(teller->printer, time);
	buffer_printf(teller->out, "  %5.1f%%  ",
	              100.0 * (double)time / (double)MAX(teller->whole, 1));
	put_bars(teller, level);
	print_colored(teller->printer, color, teller->text.data, teller->text.size);
	buffer_put_byte(teller->out, '\n');
	teller->text.size = 0;
}

/* The same, for a line without numbers. A long one is broken before a call of its path. */
static void print_detail(struct teller *teller, size_t margin, unsigned level)
{
	const size_t width = teller->printer->width ? teller->printer->width : USUAL_LINE;
	const size_t room = width - MIN(width, margin + 2 * (size_t)level + 4);
	const char *rest = buffer_text(&teller->text);

	for (size_t indent = 2; *rest; indent = 3) {
		const char *end = rest + strlen(rest);

		for (const char *next = strstr(rest + 1, " > ");
		     strlen(rest) > room && next && (!*end || next <= rest + room);
		     next = strstr(next + 1, " > "))
			end = next;
		buffer_fill(teller->out, ' ', margin);
		put_bars(teller, level);
		buffer_fill(teller->out, ' ', indent);
		print_colored(teller->printer, COLOR_NONE, rest, (size_t)(end - rest));
		buffer_put_byte(teller->out, '\n');
		rest = end;
	}
	teller->text.size = 0;
}

static void put_place(struct teller *teller, const char *lead, uint32_t path)
{
	buffer_put_text(&teller->text, path ? lead : "");
	put_path_stack(&teller->text, teller->view, &teller->explanation->stories.paths, path,
	               path == teller->path ? SIZE_MAX : FEW_CALLERS);
}

static void print_kernel_place(struct teller *teller, const struct part *part, unsigned level)
{
	const char *place =
		part->wait ? kernel_place_of(&teller->explanation->causes.index.table, part->wait)
			   : "";

	buffer_put_text(&teller->text, *place ? "asleep in the kernel's " : "");
	put_printable(&teller->text, place, strlen(place));
	print_detail(teller, NUMBERS_WIDTH, level);
}

static void print_waker(struct teller *teller, const struct part *part, unsigned level)
{
	const struct waker *waker = &part->waker;
	struct buffer *text = &teller->text;

	if (waker->kind == WAKER_UNKNOWN)
		buffer_put_text(text,
		                "what ended the wait is unknown: it was no thread of this trace");
	if (is_thread(waker)) {
		buffer_put_text(text, waker->is_guess ? "a guess: " : "");
		put_thread(text, teller->view, waker->task, teller->time, part->task);
		buffer_printf(text, " %s",
		              waker->kind == WAKER_EXIT && (part->wait->flags & WAIT_UNFINISHED)
		                      ? "has not ended"
		                      : waker_action(waker, part->cause));
		put_place(teller, " in ", part->waker_path);
		buffer_put_text(text, "; meanwhile it:");
	}
	print_detail(teller, NUMBERS_WIDTH, level);
}

static void put_part(struct teller *teller, const struct part *part)
{
	static const char *const phrases[] = {
		[PART_RUNNING] = "ran outside the traced functions",
		[PART_HOOKS] = "ran in tracery's hooks",
		[PART_PREEMPTED] = "was pre-empted, and waited for a CPU",
		[PART_ASLEEP] = "slept for an unknown cause, such as a page fault",
		[PART_WAKING_UP] = "(then the waiter took this long to wake up)",
		[PART_DEADLOCK] = "is the thread that waits above: a deadlock",
		[PART_UNFOLLOWED] = "(unknown: it had not begun, or the chain is too long)",
	};
	const struct part *parent = &teller->parts[part->parent];
	const uint32_t subject = parent->kind == PART_WHOLE ? parent->task : parent->waker.task;
	struct buffer *text = &teller->text;

	if (part->task != subject && part->kind <= PART_WAIT) {
		buffer_put_text(text, "had not begun, and ");
		put_thread(text, teller->view, part->task, teller->time, subject);
		buffer_put_byte(text, ' ');
	}
	if (part->kind == PART_WAIT)
		put_wait(text, teller->view, &teller->explanation->causes,
		         &(struct wait_phrase){ part->task, part->wait, MAX(part->count, 1),
		                                part->bytes, false });
	else if (part->function)
		buffer_printf(text, "ran %s", view_name(teller->view, part->function));
	else
		buffer_put_text(text, phrases[part->kind]);
}

struct fold {
	uint64_t time;
	size_t count;
};

static void print_folds(struct teller *teller, const struct fold folds[CAUSE_COUNT + 2],
                        unsigned level)
{
	for (unsigned slot = 0; slot < CAUSE_COUNT + 2; slot++) {
		const size_t count = folds[slot].count;

		if (!count)
			continue;
		if (slot < CAUSE_COUNT)
			buffer_printf(&teller->text, "(%zu more %s of the kind \"%s\")", count,
			              count == 1 ? "wait" : "waits", cause_names[slot]);
		else if (slot == CAUSE_COUNT)
			buffer_printf(&teller->text, "(ran %zu more %s)", count,
			              count == 1 ? "function" : "functions");
		else
			buffer_printf(&teller->text, "(%zu more short %s)", count,
			              count == 1 ? "part" : "parts");
		print_row(teller, folds[slot].time, level, COLOR_GRAY);
	}
}

static bool is_slight(const struct teller *teller, uint64_t time)
{
	return time < teller->whole / 100 * LEAST_PERCENT;
}

/* What is folded is listed by its kind, unless that is slight too. */
static void print_parts(struct teller *teller, const struct part *parent, unsigned level)
{
	struct fold folds[CAUSE_COUNT + 2] = { 0 }, *rest = &folds[CAUSE_COUNT + 1];
	size_t count = 0;

	for (uint32_t at = parent->first_child; at; at = teller->parts[at].next_sibling, count++) {
		const struct part *part = &teller->parts[at];
		struct fold *fold = part->kind == PART_WAIT ? &folds[part->cause]
		                    : part->function        ? &folds[CAUSE_COUNT]
		                                            : rest;

		if (count && (count >= MOST_PARTS || is_slight(teller, part->time))) {
			*fold = (struct fold){ fold->time + part->time, fold->count + 1 };
			continue;
		}
		put_part(teller, part);
		print_row(teller, part->time, level,
		          part->kind == PART_WAIT || part->function ? COLOR_BOLD : COLOR_NONE);
		put_place(teller, "in ", part->path == teller->path && !level ? 0 : part->path);
		print_detail(teller, NUMBERS_WIDTH, level);
		print_kernel_place(teller, part, level);
		print_waker(teller, part, level);
		print_parts(teller, part, level + 1);
	}
	for (struct fold *fold = folds; fold < rest; fold++) {
		if (is_slight(teller, fold->time)) {
			*rest = (struct fold){ rest->time + fold->time, rest->count + fold->count };
			fold->count = 0;
		}
	}
	print_folds(teller, folds, level);
}

static void print_story(struct teller *teller, size_t position)
{
	static const char *const subjects[] = {
		[SUBJECT_CALL] = "",
		[SUBJECT_WAIT] = "The longest stall",
		[SUBJECT_TURN] = "A turn of the event loop",
		[SUBJECT_THREAD] = "Nothing stalled. The longest run",
	};
	const struct explanation *explanation = teller->explanation;
	const struct story_request *request = &explanation->requests.items[position];
	const struct part *whole = &teller->parts[position + 1];
	struct buffer *text = &teller->text;

	teller->whole = whole->time;
	teller->time = middle_of(request->from, request->to);
	buffer_put_text(text, explanation->subject == SUBJECT_CALL
	                              ? view_name(teller->view, explanation->exit.function)
	                              : subjects[explanation->subject]);
	buffer_put_text(text, " took ");
	put_short_duration(text, whole->time);
	print_colored(teller->printer, COLOR_BOLD, text->data, text->size);
	text->size = 0;
	buffer_put_text(text, " on ");
	put_thread(text, teller->view, request->task, teller->time, request->task);
	buffer_put_text(text, ", from ");
	put_short_duration(text, time_into(view_trace(teller->view), request->from));
	buffer_put_text(text, " into the run");
	if (explanation->subject == SUBJECT_CALL && *call_remark(teller->view, &explanation->exit))
		buffer_printf(text, " (%s)", call_remark(teller->view, &explanation->exit));
	buffer_put_byte(text, '\n');
	print_text(teller->printer, buffer_text(text));
	text->size = 0;
	put_place(teller, "in ", teller->path = whole->path);
	print_detail(teller, 0, 0);
	print_parts(teller, whole, 0);
}

static void print_loop(struct teller *teller, const struct event_loop *loop)
{
	const uint64_t longest = teller->parts[loop->first_request + 1].time;
	const uint64_t longest_of_all =
		teller->parts[teller->explanation->loops.items->first_request + 1].time;
	struct buffer *text = &teller->text;

	buffer_put_text(text, "The event loop of ");
	put_thread(text, teller->view, loop->task, UINT64_MAX, loop->task);
	buffer_put_text(text, " made ");
	put_grouped(text, loop->turns);
	buffer_put_text(text, loop->turns == 1 ? " turn, of " : " turns, of ");
	put_short_duration(text, loop->busy / loop->turns);
	buffer_put_text(text, " on average and ");
	put_short_duration(text, longest);
	buffer_put_text(text, " at most\n");
	print_text(teller->printer, buffer_text(text));
	text->size = 0;
	for (size_t i = 0; i < loop->request_count && longest >= longest_of_all / FAR_SHORTER;
	     i++) {
		buffer_put_byte(teller->out, '\n');
		print_story(teller, loop->first_request + i);
	}
}

void print_stories(struct printer *printer, struct view *view,
                   const struct explanation *explanation)
{
	struct teller teller = { printer, &printer->output.text, view, explanation,
		                 .parts = explanation->stories.parts.items };

	if (!explanation->loops.count && explanation->requests.count)
		print_story(&teller, 0);
	for (size_t i = 0; i < MIN(explanation->loops.count, MOST_LOOPS); i++) {
		buffer_put_text(teller.out, i ? "\n" : "");
		print_loop(&teller, &explanation->loops.items[i]);
	}
	if (explanation->loops.count > MOST_LOOPS)
		buffer_printf(
			teller.out,
			"\n(%zu more loops; --tid picks one, and --format=json lists them all)\n",
			explanation->loops.count - MOST_LOOPS);
	buffer_free(&teller.text);
}
