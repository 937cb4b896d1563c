#include "descriptors.h"

#include <asm/socket.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "thread.h"

/* Descriptors that are this far apart share an entry, and are asked for again as they take turns.
 */
enum {
	ENTRY_COUNT = 1 << 14
};

static struct entry {
	uint32_t tag; /* from tag_of(), or 0 */
	uint64_t named_at;
	struct descriptor_facts facts;
} entries[ENTRY_COUNT];

static struct epoll_entry {
	uint64_t data;
	uint32_t epoll_tag;
	int descriptor;
} epoll_entries[ENTRY_COUNT];

static uint32_t entries_used;

/* Between two recordings, no hook sees what is closed. */
static uint32_t tag_of(int descriptor)
{
	return ((uint32_t)descriptor + 1) ^ (uint32_t)recording_number() << 24;
}

static struct entry *entry_of(int descriptor)
{
	return &entries[(uint32_t)descriptor % ENTRY_COUNT];
}

static bool recall(int descriptor, struct descriptor_facts *facts)
{
	const struct entry *entry = entry_of(descriptor);
	bool is_known = LOAD(entry->tag) == tag_of(descriptor);

	*facts = is_known ? entry->facts : (struct descriptor_facts){ 0 };
	return is_known;
}

static void remember(int descriptor, const struct descriptor_facts *facts)
{
	struct entry *entry = entry_of(descriptor);
	uint32_t end = (uint32_t)(entry - entries) + 1;

	for (uint32_t used; (used = LOAD(entries_used)) < end;)
		SWAP_IF(entries_used, used, end);
	STORE(entry->tag, 0);
	entry->facts = *facts;
	entry->named_at = 0;
	STORE(entry->tag, tag_of(descriptor));
}

void forget_descriptors(uint32_t first, uint32_t last)
{
	uint32_t used = LOAD(entries_used);

	if (first == last && first % ENTRY_COUNT < used)
		STORE(entry_of((int)first)->tag, 0);
	for (uint32_t i = last < ENTRY_COUNT ? first : 0; first < last && i < used && i <= last;
	     i++)
		if ((entries[i].tag ^ tag_of(-1)) > first)
			STORE(entries[i].tag, 0);
}

static bool may_ask(void)
{
	return !LOAD(session.arena->may_be_sandboxed);
}

static long read_link(int descriptor, char *text, size_t size)
{
	char path[40] = "/proc/thread-self/fd/";
	char *end = path + strlen(path);

	for (uint32_t rest = (uint32_t)descriptor; rest >= 10; rest /= 10)
		end++;
	for (uint32_t rest = (uint32_t)descriptor; !*end; rest /= 10)
		*end-- = (char)('0' + rest % 10);
	return SYSCALL(SYS_readlinkat, AT_FDCWD, path, text, size);
}

/* These all share one inode. An eventfd is known by the process that first had it. */
static void describe_anonymous(int descriptor, struct descriptor_facts *facts)
{
	char link[24] = "";

	read_link(descriptor, link, sizeof(link));
	facts->identity = (uint64_t)SYSCALL(SYS_getpid) << 32 | (uint32_t)descriptor;
	if (memcmp(link, "anon_inode:[eventfd]", sizeof("anon_inode:[eventfd]")) == 0) {
		facts->kind = OBJECT_EVENTFD;
	} else if (memcmp(link, "anon_inode:[timerfd]", sizeof("anon_inode:[timerfd]")) == 0) {
		facts->kind = OBJECT_TIMERFD;
	} else if (memcmp(link, "anon_inode:[signalfd]", sizeof("anon_inode:[signalfd]")) == 0) {
		facts->kind = OBJECT_SIGNALS;
	}
}

union socket_address {
	sa_family_t family;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
};

/* Returns its size, or 0. */
static size_t ask_for_address(long call, int descriptor, union socket_address *address)
{
	socklen_t size = sizeof(*address);

	address->family = AF_UNSPEC;
	return SYSCALL(call, descriptor, address, &size) == 0 ? lesser(size, sizeof(*address)) : 0;
}

static void take_address(const union socket_address *from, uint8_t address[16], uint16_t *port)
{
	memset(address, 0, sizeof(struct in6_addr));
	if (from->family == AF_INET) {
		address[10] = address[11] = 0xff;
		memcpy(address + 12, &from->v4.sin_addr, sizeof(from->v4.sin_addr));
		*port = from->v4.sin_port;
	} else if (from->family == AF_INET6) {
		memcpy(address, &from->v6.sin6_addr, sizeof(from->v6.sin6_addr));
		*port = from->v6.sin6_port;
	}
}

static void describe_socket(int descriptor, struct descriptor_facts *facts)
{
	union socket_address address;
	int32_t credentials[3] = { 0 }; /* the pid comes first */
	socklen_t size = sizeof(credentials);

	ask_for_address(SYS_getsockname, descriptor, &address);
	if (address.family == AF_INET || address.family == AF_INET6) {
		facts->kind = OBJECT_NETWORK_SOCKET;
		take_address(&address, facts->address, &facts->port);
		ask_for_address(SYS_getpeername, descriptor, &address);
		take_address(&address, facts->peer_address, &facts->peer_port);
		return;
	}
	SYSCALL(SYS_getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, credentials, &size);
	facts->kind = OBJECT_LOCAL_SOCKET;
	facts->peer_pid = credentials[0];
}

/* Returns the type of the file, or -1. */
static long ask_for_status(int descriptor, struct descriptor_facts *facts)
{
	struct stat status = { 0 };

	if (!may_ask() || SYSCALL(SYS_fstat, descriptor, &status) != 0)
		return -1;
	facts->identity = status.st_ino;
	facts->device = status.st_dev;
	facts->kind = S_ISFIFO(status.st_mode)                             ? OBJECT_PIPE
	              : S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ? OBJECT_FILE
	                                                                   : OBJECT_DEVICE;
	return status.st_mode & S_IFMT;
}

void describe_descriptor(int descriptor, struct descriptor_facts *facts)
{
	long type = recall(descriptor, facts) ? -1 : ask_for_status(descriptor, facts);

	if (type == S_IFSOCK)
		describe_socket(descriptor, facts);
	else if (type == 0)
		describe_anonymous(descriptor, facts);
	if (type >= 0)
		remember(descriptor, facts);
}

void describe_before_closing(int descriptor, struct descriptor_facts *facts)
{
	if (!recall(descriptor, facts))
		ask_for_status(descriptor, facts);
}

void describe_connection(int descriptor, const void *peer, size_t size,
                         struct descriptor_facts *facts)
{
	union socket_address address = { 0 };

	forget_descriptors((uint32_t)descriptor, (uint32_t)descriptor);
	describe_descriptor(descriptor, facts);
	if (facts->kind != OBJECT_NETWORK_SOCKET || facts->peer_port)
		return;
	memcpy(&address, peer, lesser(size, sizeof(address)));
	take_address(&address, facts->peer_address, &facts->peer_port);
	remember(descriptor, facts);
}

void describe_socket_pair(const int descriptors[2])
{
	struct descriptor_facts ends[2];

	for (int i = 0; i < 2; i++) {
		forget_descriptors((uint32_t)descriptors[i], (uint32_t)descriptors[i]);
		describe_descriptor(descriptors[i], &ends[i]);
	}
	for (int i = 0; i < 2 && ends[i].kind == OBJECT_LOCAL_SOCKET; i++) {
		ends[i].peer_identity = ends[!i].identity;
		remember(descriptors[i], &ends[i]);
	}
}

/* Data that is a small number, as most is, keeps to the first few pages of the table. */
static struct epoll_entry *epoll_entry_of(int epoll, uint64_t data)
{
	uint64_t spread = data >> 16 ? (data * 0x9e3779b97f4a7c15) >> 32 : data;

	return &epoll_entries[(spread + (uint64_t)epoll * 257) % ENTRY_COUNT];
}

void note_epoll_data(int epoll, int descriptor, uint64_t data)
{
	*epoll_entry_of(epoll, data) = (struct epoll_entry){ data, tag_of(epoll), descriptor };
}

int descriptor_with_epoll_data(int epoll, uint64_t data)
{
	struct epoll_entry entry = *epoll_entry_of(epoll, data);

	return entry.epoll_tag == tag_of(epoll) && entry.data == data ? entry.descriptor : -1;
}

bool is_name_due(int descriptor, uint64_t interval)
{
	struct entry *entry = entry_of(descriptor);
	uint64_t now = read_ticks();

	if (entry->named_at && now - entry->named_at < interval)
		return false;
	entry->named_at = now;
	return true;
}

static size_t name_socket(int descriptor, char *name)
{
	const size_t start = offsetof(struct sockaddr_un, sun_path);
	union socket_address address;
	size_t size = ask_for_address(SYS_getpeername, descriptor, &address);

	if (size <= start)
		size = ask_for_address(SYS_getsockname, descriptor, &address);
	if (size <= start || address.family != AF_UNIX)
		return 0;
	memcpy(name, address.local.sun_path, size - start);
	/* As the kernel lists a name in the abstract namespace. */
	*name = *name ? *name : '@';
	return size - start;
}

size_t name_descriptor(int descriptor, char name[MAX_FILE_NAME])
{
	struct descriptor_facts facts;

	describe_descriptor(descriptor, &facts);
	if (facts.kind == OBJECT_LOCAL_SOCKET && may_ask())
		return name_socket(descriptor, name);
	if ((facts.kind != OBJECT_FILE && facts.kind != OBJECT_PIPE &&
	     facts.kind != OBJECT_DEVICE) ||
	    !may_ask())
		return 0;

	long length = read_link(descriptor, name, MAX_FILE_NAME);
	return length > 0 ? (size_t)length : 0;
}
