#include "text/timing.h"

#define JIT_NOTE                                                                                   \
	"JIT code is known from samples, so it has no call counts, and its times and callees are " \
	"estimates"

const char *timing_name(enum timing timing)
{
	static const char *const names[] = {
		[TIMING_MEASURED] = "measured",
		[TIMING_ADJUSTED] = "adjusted",
		[TIMING_ESTIMATED] = "estimated",
	};

	return names[timing];
}

void put_timing_mark(struct buffer *out, enum timing timing)
{
	if (timing != TIMING_MEASURED)
		buffer_printf(out, " (%s)", timing_name(timing));
}

void put_untimed_share(struct buffer *out, const struct trace *trace)
{
	struct call_counts counts = trace_counts(trace);
	double percent = (double)counts.untimed * 100 / (double)MAX(counts.all, 1);

	if (counts.untimed)
		buffer_printf(out, "%s %.1f%%",
		              percent < 0.1    ? "under"
		              : percent > 99.9 ? "over"
		                               : "about",
		              MIN(MAX(percent, 0.1), 99.9));
}

static bool put_untimed_note(struct buffer *out, const struct trace *trace)
{
	if (!trace_counts(trace).untimed)
		return false;
	put_untimed_share(out, trace);
	buffer_put_text(out,
	                " of the calls were counted but not timed, so their times are estimates");
	return true;
}

static bool has_jit_code(const struct trace *trace)
{
	return trace_kinds(trace) & kind_bit(KIND_SAMPLED);
}

bool has_estimates(const struct trace *trace)
{
	return trace_counts(trace).untimed || has_jit_code(trace);
}

bool put_estimates_note(struct buffer *out, const struct trace *trace)
{
	const bool has_untimed = put_untimed_note(out, trace);

	if (has_jit_code(trace))
		buffer_printf(out, "%s" JIT_NOTE, has_untimed ? "; " : "");
	return has_estimates(trace);
}

void remark_on_estimates(struct buffer *remarks, const struct trace *trace, const char *fields)
{
	if (put_untimed_note(remarks, trace)) {
		if (fields)
			buffer_printf(remarks, "; -f +%s shows which", fields);
		buffer_put_text(remarks, "; 'record --exact' times every call\n");
	}
	if (has_jit_code(trace))
		buffer_put_text(remarks, JIT_NOTE "\n");
}
