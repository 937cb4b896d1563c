/* waits CASE: each case makes request() slow, for a cause that is known. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(1)))

enum {
	NAP = 60000, /* microseconds */
	POOL = 4,
	JOBS = 5
};

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalogue = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t parcels;
static int ends[2], is_busy, jobs;
static atomic_int *requester, second_waiter, holders;

static void await_sleep_of(atomic_int *tid)
{
	char path[64], text[256];

	while (!*tid)
		sched_yield();
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", *tid, *tid);
	do {
		int descriptor = open(path, O_RDONLY);

		memset(text, 0, sizeof(text));
		CHECK(read(descriptor, text, sizeof(text) - 1) > 0);
		close(descriptor);
	} while (strrchr(text, ')')[2] != 'S' && sched_yield() == 0);
}

static void await_holders(int count)
{
	while (holders < count)
		sched_yield();
}

static void nap(void)
{
	usleep(NAP);
}

/* It takes its time on the CPU, however often it is pre-empted. */
static void crunch(long microseconds)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (volatile int i = 0; i < 200000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
	         microseconds);
}

static pthread_t start(void *(*routine)(void *), const char *name)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
	pthread_setname_np(thread, name);
	return thread;
}

static void request(void (*step)(void))
{
	*requester = (int)syscall(SYS_gettid);
	step();
}

static void hold_up(void)
{
	await_sleep_of(requester);
	nap();
}

static void take_ledger(void)
{
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
}

static void *archivist(void *unused)
{
	pthread_mutex_lock(&journal);
	holders++;
	await_sleep_of(&second_waiter);
	await_sleep_of(requester);
	crunch(NAP);
	pthread_mutex_unlock(&journal);
	return unused;
}

static void *auditor(void *unused)
{
	pthread_mutex_lock(&ledger);
	holders++;
	await_holders(2);
	second_waiter = (int)syscall(SYS_gettid);
	pthread_mutex_lock(&journal);
	pthread_mutex_unlock(&journal);
	pthread_mutex_unlock(&ledger);
	return unused;
}

static void threads(void)
{
	pthread_t first = start(archivist, "archivist"), second = start(auditor, "auditor");

	await_holders(2);
	request(take_ledger);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

static void receive(void)
{
	uint64_t word;

	CHECK(read(ends[0], &word, sizeof(word)) == sizeof(word));
}

static void receive_after_poll(void)
{
	CHECK(poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, -1) == 1);
	receive();
}

static int watch(int descriptor)
{
	int epoll = epoll_create1(0);

	CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor,
	                &(struct epoll_event){ EPOLLIN, { .ptr = ends } }) == 0);
	return epoll;
}

static void receive_after_epoll(void)
{
	struct epoll_event event;

	CHECK(epoll_wait(watch(ends[0]), &event, 1, -1) == 1);
	receive();
}

static void send_word(void)
{
	CHECK(write(ends[1], &(uint64_t){ 1 }, sizeof(uint64_t)) == sizeof(uint64_t));
}

static void answer(void)
{
	hold_up();
	send_word();
}

static void beside_a_child(void (*work)(void), void (*step)(void))
{
	pid_t child = fork();

	if (!child) {
		work();
		_exit(0);
	}
	request(step);
	waitpid(child, NULL, 0);
}

static void over_a_pipe(void)
{
	CHECK(pipe(ends) == 0);
	beside_a_child(answer, receive);
}

static void over_a_pair(void)
{
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	beside_a_child(answer, receive_after_poll);
}

static void over_an_eventfd(void)
{
	ends[0] = ends[1] = eventfd(0, 0);
	beside_a_child(answer, receive_after_epoll);
}

static void over_a_connection(void *address, socklen_t size)
{
	int family = ((struct sockaddr *)address)->sa_family,
	    listener = socket(family, SOCK_STREAM, 0);

	CHECK(bind(listener, address, size) == 0 && listen(listener, 1) == 0 &&
	      getsockname(listener, address, &size) == 0);
	if (!fork()) {
		ends[1] = accept(listener, NULL, NULL);
		answer();
		_exit(0);
	}
	ends[0] = socket(family, SOCK_STREAM, 0);
	CHECK(connect(ends[0], address, size) == 0);
	request(receive);
	wait(NULL);
}

static void over_tcp(void)
{
	over_a_connection(&(struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } },
	                  sizeof(struct sockaddr_in));
}

static void over_a_local_socket(void)
{
	unlink("door");
	over_a_connection(&(struct sockaddr_un){ AF_UNIX, "door" }, sizeof(struct sockaddr_un));
}

static void reap(void)
{
	wait(NULL);
}

static void for_a_child(void)
{
	beside_a_child(hold_up, reap);
}

static void *dawdler(void *unused)
{
	hold_up();
	return unused;
}

static void start_and_join(void)
{
	pthread_join(start(dawdler, "dawdler"), NULL);
}

static void for_a_thread(void)
{
	request(start_and_join);
}

static void *courier(void *unused)
{
	hold_up();
	sem_post(&parcels);
	return unused;
}

static void take_parcel(void)
{
	sem_wait(&parcels);
}

static void for_a_semaphore(void)
{
	sem_init(&parcels, 0, 0);

	pthread_t thread = start(courier, "courier");
	request(take_parcel);
	pthread_join(thread, NULL);
}

static void *editor(void *unused)
{
	pthread_rwlock_wrlock(&catalogue);
	holders++;
	hold_up();
	pthread_rwlock_unlock(&catalogue);
	return unused;
}

static void look_up(void)
{
	pthread_rwlock_rdlock(&catalogue);
	pthread_rwlock_unlock(&catalogue);
}

static void for_a_writer(void)
{
	pthread_t thread = start(editor, "editor");

	await_holders(1);
	request(look_up);
	pthread_join(thread, NULL);
}

static void lock_file(void)
{
	CHECK(flock(open("shared", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0);
}

static void *owner(void *unused)
{
	int descriptor = open("shared", O_RDWR | O_CREAT, 0600);

	CHECK(flock(descriptor, LOCK_EX) == 0);
	holders++;
	hold_up();
	CHECK(flock(descriptor, LOCK_UN) == 0);
	return unused;
}

static void for_a_file_lock(void)
{
	pthread_t thread = start(owner, "owner");

	await_holders(1);
	request(lock_file);
	pthread_join(thread, NULL);
}

static void commit(void)
{
	CHECK(fsync(ends[0]) == 0);
}

static void for_the_disk(void)
{
	static char block[1 << 20];

	ends[0] = open("journal.db", O_WRONLY | O_CREAT, 0600);
	for (int i = 0; i < 16; i++)
		CHECK(write(ends[0], block, sizeof(block)) == sizeof(block));
	request(commit);
}

static void for_a_stranger(void)
{
	ends[0] = STDIN_FILENO;
	printf("%d\n", getpid());
	fflush(stdout);
	request(receive);
}

static void *rival(void *unused)
{
	pthread_mutex_lock(&journal);
	holders++;
	await_holders(2);
	second_waiter = (int)syscall(SYS_gettid);
	take_ledger();
	return unused;
}

static void take_journal(void)
{
	pthread_mutex_lock(&journal);
}

/* Answers a line once both threads are stuck, and ends the process at the end of its input. */
static void *watchdog(void *unused)
{
	await_sleep_of(&second_waiter);
	hold_up();
	for (char line[16]; fgets(line, sizeof(line), stdin); fflush(stdout))
		puts("ok");
	_exit(0);
	return unused;
}

static void deadlock(void)
{
	start(rival, "rival");
	start(watchdog, "watchdog");
	pthread_mutex_lock(&ledger);
	holders++;
	await_holders(2);
	request(take_journal);
}

static void take_turn(void)
{
	pthread_mutex_lock(&ledger);
	while (is_busy)
		pthread_cond_wait(&changed, &ledger);
	is_busy = 1;
	pthread_mutex_unlock(&ledger);
}

static void pass_turn(void)
{
	pthread_mutex_lock(&ledger);
	is_busy = 0;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&ledger);
}

static void *taker_of_turns(void *unused)
{
	for (int i = 0; i < JOBS; i++) {
		take_turn();
		crunch(NAP / 6);
		pass_turn();
	}
	return unused;
}

static void serial_pool(void)
{
	pthread_t pool[POOL];

	for (int i = 0; i < POOL; i++)
		pool[i] = start(taker_of_turns, "worker");
	for (int i = 0; i < POOL; i++)
		pthread_join(pool[i], NULL);
}

static void next_job(void)
{
	pthread_mutex_lock(&journal);
	while (!jobs)
		pthread_cond_wait(&changed, &journal);
	jobs--;
	pthread_mutex_unlock(&journal);
}

static void *idler(void *unused)
{
	second_waiter = (int)syscall(SYS_gettid);
	for (int i = 0; i < JOBS; i++) {
		next_job();
		if (i == JOBS - 1)
			request(take_ledger);
		holders++;
	}
	return unused;
}

/* The worker waits longer for each job than it does for the lock. */
static void idle_pool(void)
{
	pthread_t worker = start(idler, "idler");

	pthread_mutex_lock(&ledger);
	for (int i = 0; i < JOBS; i++) {
		await_holders(i);
		await_sleep_of(&second_waiter);
		nap();
		pthread_mutex_lock(&journal);
		jobs++;
		pthread_cond_signal(&changed);
		pthread_mutex_unlock(&journal);
	}
	await_sleep_of(requester);
	usleep(NAP / 2);
	pthread_mutex_unlock(&ledger);
	pthread_join(worker, NULL);
}

static void render(void)
{
	crunch(NAP * 2);
}

static void event_loop(void)
{
	CHECK(pipe(ends) == 0);

	struct epoll_event event;
	int epoll = watch(ends[0]);
	for (int turn = 0; turn <= 20; turn++) {
		if (epoll_wait(epoll, &event, 1, turn == 3 ? 4 * NAP / 1000 : 1) == 1)
			receive();
		if (turn == 10)
			request(render);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "threads", threads },
		{ "pipe", over_a_pipe },
		{ "pair", over_a_pair },
		{ "eventfd", over_an_eventfd },
		{ "tcp", over_tcp },
		{ "local", over_a_local_socket },
		{ "child", for_a_child },
		{ "join", for_a_thread },
		{ "semaphore", for_a_semaphore },
		{ "rwlock", for_a_writer },
		{ "flock", for_a_file_lock },
		{ "fsync", for_the_disk },
		{ "stranger", for_a_stranger },
		{ "deadlock", deadlock },
		{ "serial", serial_pool },
		{ "idle", idle_pool },
		{ "loop", event_loop },
	};

	requester = mmap(NULL, sizeof(*requester), PROT_READ | PROT_WRITE,
	                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++)
		if (strcmp(cases[i].name, argv[1]) == 0)
			cases[i].run();
	return 0;
}
