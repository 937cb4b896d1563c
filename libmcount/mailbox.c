#include "mailbox.h"

#include "emit.h"

enum {
	LONGEST_TEXT = 4096
};

void conversation_begin(struct conversation *talk)
{
	talk->signal_mask = block_signals();
	talk->started = read_ticks();

	struct producer *producer = current_producer();
	talk->mailbox = producer ? &producer->ring->mailbox : NULL;
}

uint64_t ask(struct conversation *talk, enum request request, uint64_t first, uint64_t second,
             const char *text)
{
	struct mailbox *mailbox = talk->mailbox;
	size_t length = text ? strlen(text) : 0;

	if (!mailbox || length > LONGEST_TEXT)
		return 0;
	mailbox->arguments[0] = first;
	mailbox->arguments[1] = second;
	mailbox->result = 0; /* a recording that ends releases us without an answer */
	memcpy(mailbox->data, text, length);
	mailbox->data[length] = '\0';
	STORE(mailbox->request, request);
	wake_recorder();
	for (;;) {
		futex_nap(&mailbox->request, request);
		if (LOAD(mailbox->request) != request)
			return mailbox->result;

		struct producer *producer = recorder_is_alive() ? current_producer() : NULL;
		if (!producer || &producer->ring->mailbox != mailbox) {
			talk->mailbox = NULL;
			return 0;
		}
	}
}

void conversation_end(struct conversation *talk)
{
	restore_signals(talk->signal_mask);
	if (talk->mailbox)
		emit_note(NOTE_WAITED, talk->started);
}
