#include "process/partial_io.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "process/proc.h"
#include "process/registers.h"

enum {
	MAX_PIECES_LEFT = 64 /* of a writev; they go on the thread's stack */
};

struct transfer_frame {
	uint64_t done, second_argument, third_argument;
	uint64_t return_address, stack_pointer;
	struct iovec pieces[MAX_PIECES_LEFT];
};

/* Returns how many pieces are left. */
static size_t list_rest(pid_t tid, const struct partial_io *partial_io, struct iovec rest[IOV_MAX])
{
	size_t count = 1, kept = 0;
	uint64_t skipped = partial_io->done;

	rest[0] = (struct iovec){ (void *)partial_io->arguments[1], partial_io->arguments[2] };
	if (partial_io->number == SYS_writev) {
		count = MIN(partial_io->arguments[2], IOV_MAX);
		if (!read_memory(tid, partial_io->arguments[1], rest, count * sizeof(*rest)))
			return 0;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t part = MIN(skipped, rest[i].iov_len);

		skipped -= part;
		if (part < rest[i].iov_len)
			rest[kept++] = (struct iovec){ (char *)rest[i].iov_base + part,
				                       rest[i].iov_len - part };
	}
	return kept;
}

/*
 * Whether the call blocks until all its data is transferred. The program must expect a short count
 * from any other call.
 */
static bool waits_for_all(pid_t tid, const struct partial_io *partial_io)
{
	bool receives = partial_io->number == SYS_recvfrom;
	uint64_t flags =
		receives || partial_io->number == SYS_sendto ? partial_io->arguments[3] : 0;
	AUTO_BUFFER struct buffer text = { 0 };
	char path[64], protocol[32] = "";
	struct stat file;

	if ((flags & (MSG_DONTWAIT | MSG_PEEK)) || (receives && !(flags & MSG_WAITALL)))
		return false;
	snprintf(path, sizeof(path), "fdinfo/%d", (int)partial_io->arguments[0]);
	if (!read_proc_file(&text, tid, path) ||
	    (strtol(status_field(&text, "flags"), NULL, 8) & O_NONBLOCK))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)partial_io->arguments[0]);
	if (!receives)
		return stat(path, &file) == 0 && !S_ISREG(file.st_mode);
	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	return starts_with(protocol, "TCP") || equals(protocol, "UNIX-STREAM");
}

static bool take_out_of_finisher(pid_t tid, struct user_regs_struct *regs,
                                 struct partial_io *partial_io, uint64_t finisher)
{
	bool has_begun = instruction_pointer_of(regs) != finisher;
	long result = syscall_result(regs);
	struct transfer_frame frame;

	if ((has_begun &&
	     (partial_io->number < 0 || (result <= 0 && !is_waiting_in_syscall(tid, regs)))) ||
	    !read_memory(tid, stack_pointer_of(regs), &frame,
	                 offsetof(struct transfer_frame, pieces)))
		return false;
	/* Before the system call begins, the register for its result holds its number. */
	partial_io->number = has_begun ? partial_io->number : result;
	partial_io->done = frame.done + (has_begun ? (uint64_t)MAX(result, 0) : 0);
	partial_io->arguments[1] = frame.second_argument;
	partial_io->arguments[2] = frame.third_argument;
	prepare_syscall(regs, partial_io->number, partial_io->arguments);
	set_syscall_result(regs, (long)partial_io->done);
	set_instruction_pointer(regs, frame.return_address);
	set_stack_pointer(regs, frame.stack_pointer);
	return set_registers(tid, regs);
}

struct partial_io partial_io_find(pid_t tid, struct user_regs_struct *regs, uint64_t finisher)
{
	struct partial_io partial_io = { .number = interrupted_syscall(regs),
		                         .done = (uint64_t)MAX(syscall_result(regs), 0) };
	struct iovec rest[IOV_MAX];

	list_syscall_arguments(regs, partial_io.arguments);
	if (finisher && instruction_pointer_of(regs) - finisher <= SYSCALL_INSTRUCTION_SIZE &&
	    !take_out_of_finisher(tid, regs, &partial_io, finisher))
		return (struct partial_io){ 0 };

	bool is_cut_short =
		(partial_io.number == SYS_write || partial_io.number == SYS_writev ||
	         partial_io.number == SYS_sendto || partial_io.number == SYS_recvfrom) &&
		partial_io.done && list_rest(tid, &partial_io, rest) &&
		waits_for_all(tid, &partial_io);
	return is_cut_short ? partial_io : (struct partial_io){ 0 };
}

void partial_io_resume(pid_t tid, const struct partial_io *partial_io, uint64_t finisher)
{
	struct iovec rest[IOV_MAX];
	size_t count = finisher && partial_io->done ? list_rest(tid, partial_io, rest) : 0;
	struct user_regs_struct regs;

	if (!count || count > MAX_PIECES_LEFT || !get_registers(tid, &regs))
		return;

	struct transfer_frame frame = { partial_io->done, partial_io->arguments[1],
		                        partial_io->arguments[2], instruction_pointer_of(&regs),
		                        .stack_pointer = stack_pointer_of(&regs) };
	size_t size = offsetof(struct transfer_frame, pieces) + count * sizeof(*rest);
	uint64_t place = (frame.stack_pointer - RED_ZONE - size) & -(uint64_t)16;
	bool is_vector = partial_io->number == SYS_writev;
	struct partial_io next = *partial_io;

	memcpy(frame.pieces, rest, count * sizeof(*rest));
	next.arguments[1] = is_vector ? place + offsetof(struct transfer_frame, pieces)
	                              : (uintptr_t)rest->iov_base;
	next.arguments[2] = is_vector ? count : rest->iov_len;
	prepare_syscall(&regs, next.number, next.arguments);
	set_instruction_pointer(&regs, finisher);
	set_stack_pointer(&regs, place);
	if (write_memory(tid, place, &frame, size))
		set_registers(tid, &regs);
}
