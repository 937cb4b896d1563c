/*
 * gcc may split a function into a small head, and a body named NAME.part.N. Callers that have
 * inlined the head call the body, and that is their call of the function. The head's own way into
 * the body is no second call, so it leads past the body's entry hook.
 */
#include "plan/draft.h"
#include "plan/selection.h"
#include "symbols/symbol_name.h"

/* A constructor has two names, and its body is called after one of them. */
static bool is_same_function(const struct draft *draft, const struct extent *code,
                             const struct extent *body)
{
	const struct symbol *function = draft_symbol_of(draft, code);

	for (const struct symbol *name = function; name;
	     name = next_name(draft->module, function, name))
		if (have_same_source(name->name, draft_symbol_of(draft, body)->name))
			return true;
	return false;
}

static const struct extent *function_behind(const struct draft *draft,
                                            const struct transfer *transfer)
{
	const struct extent *target =
		transfer->size && (transfer->flow == FLOW_CALL || transfer->flow == FLOW_JUMP)
			? code_map_function_at(&draft->map, transfer->target)
			: NULL;

	return target && target->start == transfer->target && !target->is_fragment ? target : NULL;
}

static bool is_body(const struct draft *draft, const struct extent *function)
{
	return draft_symbol_of(draft, function)->flags & SYMBOL_SPLIT_BODY;
}

static bool has_entry_hook(const struct draft *draft, const struct extent *function)
{
	const struct plan_function *planned =
		&draft->functions.items[draft_index_of(draft, function)];

	return planned->id && planned->entry;
}

/* gcc may have put the body back into the head. Only the recursive calls then lead to the body. */
static bool holds_recursive_body(const struct draft *draft, const struct extent *head,
                                 const struct extent *body)
{
	bool is_recursive = false;
	size_t calls = 0;

	FOR_EACH_TRANSFER(transfer, &draft->map, body)
	{
		const struct extent *callee = function_behind(draft, transfer);

		is_recursive |= callee && transfer->flow == FLOW_CALL &&
		                is_same_function(draft, callee, body);
	}
	FOR_EACH_TRANSFER(transfer, &draft->map, head)
	calls += function_behind(draft, transfer) == body;
	return is_recursive &&
	       (calls > 1 || 2 * (head->end - head->start) > body->end - body->start);
}

static void join_bodies_of(struct draft *draft, const struct extent *code)
{
	uint32_t owner = draft_choice_of(draft, code)->owner;
	const struct extent *head = owner ? &draft->map.functions.items[owner - 1] : code;

	if (!has_entry_hook(draft, head) || is_body(draft, head))
		return;
	FOR_EACH_TRANSFER(transfer, &draft->map, code)
	{
		const struct extent *body = function_behind(draft, transfer);

		if (body && is_body(draft, body) && has_entry_hook(draft, body) &&
		    is_same_function(draft, head, body) && !holds_recursive_body(draft, head, body))
			transfer->passes_no_entry = rewriter_lead_past_entry(
				&draft->rewriter, transfer->at,
				draft->functions.items[draft_index_of(draft, body)].entry);
	}
}

void draft_split_bodies(struct draft *draft)
{
	bool has_bodies = false;

	FOR_EACH(function, &draft->map.functions)
		has_bodies |= is_body(draft, function);
	FOR_EACH(function, &draft->map.functions)
		if (has_bodies && draft->module->choices)
			join_bodies_of(draft, function);
}
