#include "mailbox.h"

#include "emit.h"

enum {
	MAX_TEXT_LENGTH = 4096,
	MAX_SPINS = 30000, /* about as long as it takes to sleep and be woken */
};

void conversation_begin(struct conversation *talk)
{
	talk->signal_mask = block_signals();

	struct producer *producer = current_producer();
	talk->started = read_ticks();
	talk->mailbox = producer ? &producer->ring->mailbox : NULL;
	if (talk->mailbox)
		STORE(talk->mailbox->is_open, true);
}

static bool is_own_mailbox(const struct mailbox *mailbox)
{
	struct producer *producer = current_producer();

	return producer && &producer->ring->mailbox == mailbox;
}

/* Returns whether the mailbox has come free. A request that is not yet taken is else withdrawn. */
static bool await_answer(struct mailbox *mailbox, bool is_wanted)
{
	struct vigil vigil = { 0 };

	for (uint32_t state; (state = LOAD(mailbox->request)) != REQUEST_NONE;) {
		vigil.is_for_slow_work = is_wanted && state == REQUEST_TAKEN;
		if (await_recorder(&vigil, &mailbox->request, state)) {
			if (LOAD(mailbox->request) == state && session.active &&
			    !is_own_mailbox(mailbox))
				return false;
		} else if (state == REQUEST_REFUSED) {
			SYSCALL(SYS_exit_group, 1);
		} else if (SWAP_IF(mailbox->request, state,
		                   state == REQUEST_TAKEN ? state : REQUEST_NONE)) {
			return false;
		}
	}
	return true;
}

static uint64_t give_up(struct conversation *talk)
{
	if (recorder_is_alive() && recorder_is_away())
		count_loss(LOSS_NO_ANSWER);
	STORE(talk->mailbox->is_open, false);
	talk->mailbox = NULL;
	return 0;
}

uint64_t ask(struct conversation *talk, enum request request, uint64_t first, uint64_t second,
             const char *text)
{
	struct mailbox *mailbox = talk->mailbox;
	size_t length = text ? strlen(text) : 0;

	if (!mailbox || length > MAX_TEXT_LENGTH)
		return 0;
	/* The recorder may still be working on a request that we have given up. */
	if (LOAD(mailbox->request) == REQUEST_TAKEN && !await_answer(mailbox, false))
		return give_up(talk);
	mailbox->arguments[0] = first;
	mailbox->arguments[1] = second;
	mailbox->result = 0; /* a recording that ends releases us without an answer */
	memcpy(mailbox->data, text, length);
	mailbox->data[length] = '\0';
	STORE(mailbox->request, request);
	call_recorder();

	bool is_in_series = request == REQUEST_SAMPLE || request == REQUEST_FRAME ||
	                    (request == REQUEST_PLAN && second);
	for (unsigned spins = is_in_series && session.settings.has_spare_cpu ? MAX_SPINS : 0;
	     spins && LOAD(mailbox->request) != REQUEST_NONE; spins--)
		continue;
	return await_answer(mailbox, true) ? mailbox->result : give_up(talk);
}

void conversation_end(struct conversation *talk)
{
	restore_signals(talk->signal_mask);
	if (talk->mailbox) {
		emit_note(NOTE_WAITED, talk->started);
		STORE(talk->mailbox->is_open, false);
	}
}
