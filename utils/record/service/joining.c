#include "record/service/joining.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/helper_process.h"
#include "record/recorder.h"

#define PATIENCE_WITH_HOOKS (10 * SECOND)
#define PATIENCE_WITH_OTHERS SECOND
#define DELAY_PER_TRY (2 * MILLISECOND)

enum {
	MAX_TRIES = 16,
	MAX_WAITS_FOR_SEIZURE = 100,
};

struct joining *joining_of_image(const struct attachment *attachment, uint32_t token)
{
	FOR_EACH(joining, &attachment->joinings)
		if ((*joining)->token == token && has_helper(*joining))
			return *joining;
	return NULL;
}

struct attached_image *attached_image(const struct attachment *attachment, uint32_t token)
{
	return token - 1 < attachment->images.count ? &attachment->images.items[token - 1] : NULL;
}

bool is_held_by_helper(const struct attachment *attachment, pid_t pid)
{
	FOR_EACH(joining, &attachment->joinings)
		if ((*joining)->pid == pid && has_helper(*joining))
			return true;
	return false;
}

struct joining *joining_add(struct recorder *recorder, pid_t pid)
{
	struct joining *joining = calloc(1, sizeof(*joining));

	if (!joining || !ARRAY_PUSH(&recorder->attachment.joinings, joining)) {
		recorder->diagnostics.is_out_of_memory = true;
		free(joining);
		return NULL;
	}
	*joining = (struct joining){ pid, .channel = -1 };
	return joining;
}

void joining_finish(struct joining *joining)
{
	if (joining->image && joining->has_ring)
		joining->image->is_joining = false;
	else if (joining->image)
		image_free(joining->image);
	close_descriptor_at(&joining->channel);
	target_close(&joining->target);
	*joining = (struct joining){ joining->pid, JOINING_IS_OVER, .helper = joining->helper,
		                     .channel = -1 };
}

static void tell_of_failure(struct recorder *recorder, pid_t pid, const char *reason)
{
	struct attachment *attachment = &recorder->attachment;

	if (attachment->joined_count || attachment->has_failure) {
		diagnostics_warn(&recorder->diagnostics, "process %d is not traced: %s", pid,
		                 reason);
		return;
	}
	attachment->has_failure = true;
	recorder->result->pid = pid;
	fail(recorder->error, "%s", reason);
}

void joining_fail(struct recorder *recorder, struct joining *joining, const char *reason,
                  bool may_pass)
{
	unsigned try_count = joining->try_count + 1;
	bool follows_exec = joining->follows_exec;
	pid_t pid = joining->pid;

	joining_finish(joining);
	control_drop_name(&recorder->control, pid);
	if (may_pass && try_count < MAX_TRIES && (joining = joining_add(recorder, pid))) {
		joining->try_count = try_count;
		joining->not_before = monotonic_time() + try_count * DELAY_PER_TRY;
	} else if (living_thread_of(pid) ||
	           (is_listed(&recorder->settings->pids, pid) && !follows_exec)) {
		tell_of_failure(recorder, pid, reason);
	}
}

/* Its own planner hooks nothing, so it reads no more of a module than it must. */
static void run_exec_helper(const struct recorder *recorder, pid_t pid, pid_t tid,
                            const struct invitation *invitation)
{
	struct filter filter;
	struct planner planner = { .settings = { &filter, .is_attached = true } };

	filter_init(&filter);
	inject_after_exec(&(struct announced_exec){ pid, tid, recorder->settings->runtime_path,
	                                            &planner, recorder->settings->takes_risks },
	                  invitation);
}

/* `tid` is the thread that will call exec, or else any living one. */
static int start_helper(struct recorder *recorder, struct joining *joining, pid_t tid,
                        struct error *error)
{
	struct attachment *attachment = &recorder->attachment;
	int ends[2];

	if ((!joining->image && !(joining->image = calloc(1, sizeof(*joining->image)))) ||
	    !ARRAY_PUSH(&attachment->images,
	                (struct attached_image){ .ids = pid_namespace_of(tid) }))
		return fail_memory(error);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot attach");
	joining->token = (uint32_t)attachment->images.count;
	joining->image->is_joining = true;
	joining->stage = JOINING_GETS_RUNTIME;
	joining->channel = ends[0];
	/* A message then wakes the recorder. */
	fcntl(ends[0], F_SETOWN, getpid());
	fcntl(ends[0], F_SETSIG, SIGCHLD);
	fcntl(ends[0], F_SETFL, O_ASYNC);

	AUTO_CLOSE int channel = ends[1];
	const int kept[] = { control_listener_for(&recorder->control, joining->pid), channel,
		             attachment->arena_file };
	const struct invitation invitation = { channel, attachment->arena_file,
		                               recorder->arena.seal, joining->token };
	if ((joining->helper = fork_helper(kept, COUNT_OF(kept))) != 0)
		return joining->helper < 0 ? fail_errno(error, "cannot attach") : 0;
	if (joining->follows_exec)
		run_exec_helper(recorder, joining->pid, tid, &invitation);
	else
		inject_running(&joining->target, &invitation);
	_exit(0);
}

void joining_start(struct recorder *recorder, struct joining *joining)
{
	struct error error;

	if (start_helper(recorder, joining, joining->target.tid, &error) < 0)
		joining_fail(recorder, joining, error.text, false);
}

struct message joining_receive(const struct joining *joining, struct buffer *body)
{
	struct message message;

	body->size = 0;
	if (recv(joining->channel, &message, sizeof(message), MSG_WAITALL) == sizeof(message) &&
	    buffer_reserve(body, message.size) &&
	    (!message.size || recv(joining->channel, body->data, message.size, MSG_WAITALL) ==
	                              (ssize_t)message.size)) {
		body->size = message.size;
		return message;
	}
	buffer_printf(body, HELPER_WAS_KILLED, joining->pid);
	return (struct message){ .kind = MESSAGE_FAILED };
}

bool joining_follow_exec(struct recorder *recorder, pid_t pid, pid_t tid)
{
	struct joining *joining = joining_add(recorder, pid);
	AUTO_BUFFER struct buffer body = { 0 };
	struct error error;

	if (!joining)
		return false;
	joining->follows_exec = true;
	if (start_helper(recorder, joining, tid, &error) < 0) {
		joining_fail(recorder, joining, error.text, false);
		return false;
	}
	for (unsigned waits = 0; waits < MAX_WAITS_FOR_SEIZURE; waits++) {
		arena_show_life(&recorder->arena);
		if (!is_readable(joining->channel, MAX_SLEEP / MILLISECOND))
			continue;
		if (joining_receive(joining, &body).kind == MESSAGE_SEIZED)
			return true;
		break;
	}
	joining_fail(recorder, joining,
	             body.size ? buffer_text(&body) : "its thread did not stop before the exec",
	             false);
	return false;
}

void joinings_sweep(struct attachment *attachment)
{
	size_t kept = 0;

	FOR_EACH(entry, &attachment->joinings) {
		struct joining *joining = *entry;

		if (joining->stage == JOINING_IS_OVER &&
		    (joining->helper <= 0 || waitpid(joining->helper, NULL, WNOHANG) != 0))
			free(joining);
		else
			attachment->joinings.items[kept++] = joining;
	}
	attachment->joinings.count = kept;
}

/* A helper that waits for a lock or a constructor of its process is left to end by itself. */
void joinings_end(struct recorder *recorder)
{
	uint64_t start = monotonic_time();
	char rest[4096];

	FOR_EACH(joining, &recorder->attachment.joinings)
		shutdown((*joining)->channel, SHUT_WR);
	FOR_EACH(entry, &recorder->attachment.joinings) {
		struct joining *joining = *entry;
		uint64_t deadline =
			start + (joining->stage == JOINING_GETS_HOOKS ? PATIENCE_WITH_HOOKS
		                                                      : PATIENCE_WITH_OTHERS);

		while (has_helper(joining) && monotonic_time() < deadline &&
		       (!is_readable(joining->channel, MAX_SLEEP / MILLISECOND) ||
		        recv(joining->channel, rest, sizeof(rest), 0) > 0))
			continue;
		joining_finish(joining);
	}
}

void attachment_free(struct attachment *attachment)
{
	FOR_EACH(joining, &attachment->joinings) {
		joining_finish(*joining);
		free(*joining);
	}
	FOR_EACH(image, &attachment->images)
		free(image->stacks.items);
	free(attachment->joinings.items);
	free(attachment->images.items);
	free(attachment->first_pids.items);
	free(attachment->newcomers.items);
	plan_file_clear(&attachment->plans);
	close_descriptor_at(&attachment->arena_file);
}
