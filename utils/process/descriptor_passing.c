#include "process/descriptor_passing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/units.h"

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static bool enter_namespace(pid_t tid, const char *kind)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", tid, kind);

	AUTO_CLOSE int space = open(path, O_RDONLY | O_CLOEXEC);
	return setns(space, 0) == 0;
}

/* The owner of a rootless container has the right only from inside its user namespace. */
void enter_network_of(pid_t tid)
{
	if (namespace_of(tid, "net") != namespace_of(getpid(), "net") &&
	    !enter_namespace(tid, "net") && enter_namespace(tid, "user"))
		enter_namespace(tid, "net");
}

static bool send_descriptor(struct sockaddr_un *address, int descriptor)
{
	AUTO_CLOSE int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union rights rights = { .bytes = { 0 } };

	rights.header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&rights.header), &descriptor, sizeof(descriptor));
	return sendmsg(sender,
	               &(struct msghdr){ address, sizeof(*address), .msg_control = &rights,
	                                 .msg_controllen = sizeof(rights) },
	               MSG_DONTWAIT) == 0;
}

/* The room for control data is that of one descriptor exactly, so no more can arrive. */
static long receive_descriptor(struct inferior *inferior, long receiver)
{
	union rights rights = { .bytes = { 0 } };
	uint64_t place = inferior_push(inferior, &rights, sizeof(rights));
	struct msghdr message = { .msg_control = (void *)place,
		                  .msg_controllen = CMSG_LEN(sizeof(int)) };
	int number;

	if (REMOTE(inferior, SYS_recvmsg, (uint64_t)receiver,
	           inferior_push(inferior, &message, sizeof(message)),
	           MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 ||
	    !read_memory(inferior->tid, place, &rights, sizeof(rights)))
		return -1;
	memcpy(&number, CMSG_DATA(&rights.header), sizeof(number));
	errno = EMFILE; /* the kernel drops one that it has no number for */
	return rights.header.cmsg_type == SCM_RIGHTS ? number : -1;
}

long pass_descriptor(struct inferior *inferior, int descriptor)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	long receiver = REMOTE(inferior, SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC),
	     number = -1;

	if (receiver < 0)
		return -1;
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "tracery-arena/%d/%" PRIx64,
	         inferior->tid, monotonic_time());
	if (REMOTE(inferior, SYS_bind, (uint64_t)receiver,
	           inferior_push(inferior, &address, sizeof(address)), sizeof(address)) == 0 &&
	    send_descriptor(&address, descriptor))
		number = receive_descriptor(inferior, receiver);

	int cause = errno;
	REMOTE(inferior, SYS_close, (uint64_t)receiver);
	errno = cause;
	return number;
}
