/*
 * Moves a megabyte through a socket in one blocking call, which its argument names. Each line on
 * stdin lets a little more through; "finish" lets all, and is answered with how the call went.
 */
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SIZE = 1 << 20,
	STEP = 1 << 16
};

static char sent[SIZE], received[SIZE];

__attribute__((noipa)) long transfer(int end, const char *call)
{
	struct iovec pieces[] = { { sent, 1000 },
		                  { sent, 0 },
		                  { sent + 1000, SIZE - 2000 },
		                  { sent + SIZE - 1000, 1000 } };

	if (strcmp(call, "recv") == 0)
		return recv(end, received, SIZE, MSG_WAITALL);
	if (strcmp(call, "send") == 0)
		return send(end, sent, SIZE, 0);
	return strcmp(call, "writev") == 0 ? writev(end, pieces, 4) : write(end, sent, SIZE);
}

static void be_the_other_end(int end, int sends)
{
	char line[16];

	for (long at = 0, size = STEP; at < SIZE && fgets(line, sizeof(line), stdin); at += size) {
		size = strcmp(line, "finish\n") == 0 ? SIZE - at : STEP;
		if ((sends ? write(end, sent + at, size)
		           : recv(end, received + at, size, MSG_WAITALL)) != size)
			_exit(1);
		/* What fits in the socket's buffer does not show that the call has begun. */
		for (int unread; ioctl(end, SIOCOUTQ, &unread) == 0 && unread > 0;)
			usleep(1000);
		if (at + size < SIZE)
			dprintf(1, "ok\n");
	}
	_exit(!sends && memcmp(sent, received, SIZE));
}

int main(int argc, char **argv)
{
	int ends[2], status, receives = strcmp(argv[argc - 1], "recv") == 0;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int i = 0; i < SIZE; i++)
		sent[i] = (char)(i % 251);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	if (fork() == 0) {
		close(ends[0]);
		be_the_other_end(ends[1], receives);
	}

	long count = transfer(ends[0], argv[argc - 1]);
	if (count != SIZE)
		dprintf(1, "only %ld bytes\n", count);
	close(ends[0]);
	wait(&status);
	puts(status || (receives && memcmp(sent, received, SIZE)) ? "garbled" : "whole");
}
