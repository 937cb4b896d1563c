/* A failure's message, carried up to the command that prints it. */
#pragma once

struct error {
	char text[1024];
};

/*
 * fail() and its variants return -1, so that a caller can write `return fail(...)`. The arguments
 * may include error->text itself.
 */
int fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends the description of errno to the message. */
int fail_errno(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

int fail_memory(struct error *error);
