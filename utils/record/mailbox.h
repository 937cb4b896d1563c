/* Answers to what the runtime asks through a ring's mailbox. */
#pragma once

struct task;

void answer_request(struct task *task);
