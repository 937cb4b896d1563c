#include "record/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/units.h"
#include "process/descriptors.h"
#include "process/proc.h"

#define RELAY_NAME "signal-relay"

/* A service manager signals one process after another, and may lose its CPU in between. */
#define MIN_WAIT (50 * MILLISECOND)
#define MAX_WAIT (300 * MILLISECOND)

/* Some signal the process and then its group, as timeout does. A program sees that as one. */
#define MERGING_TIME (20 * MILLISECOND)

enum {
	TICK_MILLISECONDS = 5,
	FIRST_QUEUED_SIGNAL = 32, /* lower ones merge while they are pending */
};

enum order {
	ORDER_PASS_ON,
	ORDER_WATCH,
	ORDER_REST,
	ORDER_FORGET,
};

struct message {
	enum order order;
	int number, code;
	pid_t sender;
	uid_t user;
	void *value;
};

struct waiting_signal {
	struct message signal;
	uint64_t since;
	bool has_met_twin;
};

typedef ARRAY(struct waiting_signal) signal_list;

struct station {
	pid_t recorder, program;
	signal_list held; /* the recorder's, which may yet come here too */
	signal_list seen; /* the relay's own, which may yet come from the recorder too */
	bool is_watching;
};

/* The kernel lets only a queued signal keep its first sender. */
static void deliver(pid_t program, const struct message *signal)
{
	siginfo_t info = { .si_signo = signal->number, .si_code = signal->code };

	info.si_pid = signal->sender;
	info.si_uid = signal->user;
	info.si_value.sival_ptr = signal->value;
	if (signal->code >= 0 || syscall(SYS_rt_sigqueueinfo, program, signal->number, &info) < 0)
		kill(program, signal->number);
}

static void add_signal(signal_list *list, const struct message *signal, bool has_met_twin)
{
	(void)ARRAY_PUSH(list, (struct waiting_signal){ *signal, monotonic_time(), has_met_twin });
}

static void remove_signal(signal_list *list, struct waiting_signal *signal)
{
	list->count--;
	memmove(signal, signal + 1,
	        (list->count - (size_t)(signal - list->items)) * sizeof(*signal));
}

static struct waiting_signal *find_twin(const signal_list *list, const struct message *signal)
{
	FOR_EACH(other, list)
		if (other->signal.number == signal->number &&
		    other->signal.sender == signal->sender && other->signal.code == signal->code &&
		    (signal->code >= 0 || other->signal.value == signal->value))
			return other;
	return NULL;
}

static bool take_twin(signal_list *list, const struct message *signal)
{
	struct waiting_signal *twin = find_twin(list, signal);

	if (twin)
		remove_signal(list, twin);
	return twin;
}

static bool can_merge(const struct message *signal)
{
	return signal->number < FIRST_QUEUED_SIGNAL;
}

/* As in the kernel, SIGCONT and a stop signal each discard the other. */
static void discard_opposites(signal_list *list, int number)
{
	for (size_t i = list->count; i-- > 0;) {
		int other = list->items[i].signal.number;

		if (number == SIGCONT ? is_stop_signal(other)
		                      : is_stop_signal(number) && other == SIGCONT)
			remove_signal(list, &list->items[i]);
	}
}

static void take_own_signal(struct station *station, const struct message *signal)
{
	bool has_met_twin = take_twin(&station->held, signal);

	discard_opposites(&station->held, signal->number);
	while (can_merge(signal) &&
	       (take_twin(&station->held, signal) || take_twin(&station->seen, signal)))
		continue;
	if (!has_met_twin || can_merge(signal))
		add_signal(&station->seen, signal, has_met_twin);
}

static void take_recorders_signal(struct station *station, const struct message *signal)
{
	struct waiting_signal *twin = find_twin(&station->seen, signal);

	if (twin && can_merge(signal)) {
		twin->has_met_twin = true;
	} else if (twin) {
		remove_signal(&station->seen, twin);
	} else {
		discard_opposites(&station->held, signal->number);
		add_signal(&station->held, signal, false);
	}
}

static void take_order(struct station *station, const struct message *message)
{
	if (message->order == ORDER_PASS_ON)
		take_recorders_signal(station, message);
	else if (message->order == ORDER_FORGET)
		station->seen.count = 0;
	else
		station->is_watching = message->order == ORDER_WATCH;
}

static bool has_waited_enough(const struct waiting_signal *waiting, uint64_t now)
{
	pid_t sender = waiting->signal.sender;

	if (now < waiting->since + (waiting->has_met_twin ? MERGING_TIME : MIN_WAIT))
		return false;
	return waiting->has_met_twin || now >= waiting->since + MAX_WAIT || !sender ||
	       thread_state(sender) != 'R';
}

/* A recorder that is stopped, or waits for a CPU, gets to its copy late. */
static void prolong_seen(struct station *station, uint64_t now)
{
	AUTO_BUFFER struct buffer status = { 0 };

	if (!station->seen.count || !read_proc_file(&status, station->recorder, "status"))
		return;

	uint64_t pending = strtoull(status_field(&status, "ShdPnd"), NULL, 16);
	uint64_t blocked = strtoull(status_field(&status, "SigBlk"), NULL, 16);
	bool is_in_handler = blocked & 1ULL << (SIGHUP - 1);
	FOR_EACH(waiting, &station->seen)
		if ((is_in_handler && !waiting->has_met_twin) ||
		    (pending & 1ULL << (waiting->signal.number - 1)))
			waiting->since = now;
}

/* `now` is from before the last look for twins. */
static void act_on_time(struct station *station, uint64_t now)
{
	while (station->held.count && has_waited_enough(station->held.items, now)) {
		deliver(station->program, &station->held.items->signal);
		remove_signal(&station->held, station->held.items);
	}
	for (size_t i = station->seen.count; i-- > 0;)
		if (has_waited_enough(&station->seen.items[i], now))
			remove_signal(&station->seen, &station->seen.items[i]);
	if (station->is_watching && !is_stopped(station->program))
		kill(station->recorder, SIGCONT);
}

/* Returns when the recorder has gone. */
static void serve(struct station *station, int channel, int signals)
{
	for (;;) {
		struct pollfd sources[] = { { channel, POLLIN, 0 }, { signals, POLLIN, 0 } };
		bool is_idle =
			!station->held.count && !station->seen.count && !station->is_watching;
		struct signalfd_siginfo own;
		struct message message;
		ssize_t size;

		poll(sources, COUNT_OF(sources), is_idle ? -1 : TICK_MILLISECONDS);

		uint64_t now = monotonic_time();
		prolong_seen(station, now);
		while ((size = read(channel, &message, sizeof(message))) > 0)
			take_order(station, &message);
		if (size == 0)
			return;
		while (read(signals, &own, sizeof(own)) > 0)
			if ((pid_t)own.ssi_pid != station->recorder)
				take_own_signal(station,
				                &(struct message){ .number = (int)own.ssi_signo,
				                                   .code = own.ssi_code,
				                                   .sender = (pid_t)own.ssi_pid,
				                                   .value = (void *)own.ssi_ptr });
		act_on_time(station, now);
	}
}

/* What picks processes by name, as pkill does, must not pick the relay with the recorder alone. */
static void take_own_name(char *const *argv)
{
	AUTO_BUFFER struct buffer old = { 0 };
	AUTO_BUFFER struct buffer title = { 0 };

	prctl(PR_SET_NAME, RELAY_NAME);
	buffer_put_text(&title, RELAY_NAME);
	for (; *argv; argv++)
		buffer_printf(&title, " %s", *argv);
	if (read_proc_file(&old, getpid(), "cmdline") && old.size)
		strncpy(program_invocation_name, buffer_text(&title), old.size - 1);
	/* This hides the path of the executable, which pidof goes by. */
	prctl(PR_SET_DUMPABLE, 0L);
}

void relay_start(struct relay *relay, pid_t program, char *const *argv)
{
	struct station station = { .recorder = getpid(), .program = program };
	int ends[2];
	sigset_t all;

	*relay = (struct relay){ .pid = -1, .program = program, .channel = -1 };
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	relay->pid = fork();
	if (relay->pid == 0) {
		close_all_but(&ends[0], 1);
		take_own_name(argv);
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
		sigfillset(&all);
		serve(&station, ends[0], signalfd(-1, &all, SFD_NONBLOCK));
		_exit(0);
	}
	close(ends[0]);
	relay->channel = ends[1];
}

void relay_end(struct relay *relay)
{
	if (relay->pid > 0 && kill(relay->pid, SIGKILL) == 0)
		waitpid(relay->pid, NULL, 0);
	close_descriptor_at(&relay->channel);
	*relay = NO_RELAY;
}

static bool send_order(const struct relay *relay, struct message message)
{
	return write(relay->channel, &message, sizeof(message)) > 0;
}

void relay_signal(const struct relay *relay, const siginfo_t *info)
{
	struct message signal = { ORDER_PASS_ON, info->si_signo, info->si_code,
		                  info->si_pid,  info->si_uid,   info->si_value.sival_ptr };

	/* A SIGSTOP for the whole group has stopped the relay too. This merges with no SIGCONT that
	 * the relay is yet to read, since it goes to the thread. */
	if (info->si_signo == SIGCONT && relay->pid > 0)
		syscall(SYS_tgkill, relay->pid, relay->pid, SIGCONT);
	if (!send_order(relay, signal))
		deliver(relay->program, &signal);
}

void relay_watch_program(const struct relay *relay, bool is_watching)
{
	send_order(relay, (struct message){ .order = is_watching ? ORDER_WATCH : ORDER_REST });
}

/*
 * Untraced, the program would lead the group in the recorder's place, and could not leave it. So
 * what is sent to that group is still meant for it.
 */
void relay_follow_program(struct relay *relay)
{
	pid_t group = getpgrp();

	if (relay->pid <= 0 || relay->has_left_group || group != getpid() ||
	    getpgid(relay->program) == group)
		return;
	setpgid(relay->pid, relay->pid);
	relay->has_left_group = true;
	send_order(relay, (struct message){ .order = ORDER_FORGET });
}
