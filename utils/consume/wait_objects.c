#include "consume/wait_objects.h"

#include <arpa/inet.h>

static uint64_t endpoint_of(const uint8_t address[16], uint16_t port)
{
	uint64_t halves[2];

	memcpy(halves, address, sizeof(halves));
	return mixed_hash(mixed_hash(port, halves[0]), halves[1]);
}

static void identify_descriptor(const struct consumer *consumer,
                                const struct descriptor_facts *facts, struct wait_object *object)
{
	enum object_kind kind = object->kind = facts->kind;

	if (kind == OBJECT_NETWORK_SOCKET) {
		uint64_t own = endpoint_of(facts->address, facts->port);
		uint64_t peer = endpoint_of(facts->peer_address, facts->peer_port);

		object->identity = identity_of(kind, own, peer);
		object->peer = facts->peer_port ? identity_of(kind, peer, own) : 0;
	} else if (kind == OBJECT_LOCAL_SOCKET) {
		object->identity = identity_of(kind, 0, facts->identity);
		object->peer =
			facts->peer_identity ? identity_of(kind, 0, facts->peer_identity) : 0;
		object->number = (uint32_t)facts->peer_pid;
	} else if (kind == OBJECT_SIGNALS) {
		/* The ring has the pid by which the process's own namespace knows it. */
		object->number = (uint32_t)consumer->ring->owner.pid;
		object->identity = signals_identity((uint32_t)object->number);
	} else {
		object->identity = identity_of(kind, facts->device, facts->identity);
		object->peer = kind == OBJECT_PIPE || kind == OBJECT_EVENTFD ? object->identity : 0;
	}
}

/* The interpreter has its other locks on the heap, or sleeps for them on its stack. */
static bool is_of_gil(struct consumer *consumer, const struct call_words *words)
{
	return consumer->shared->planner->settings.filter->may_match_python &&
	       words->object_kind == OBJECT_FUTEX &&
	       starts_with(address_name(&consumer->names, ADDRESS_OF_MUTEX, words->subject),
	                   "_PyRuntime+");
}

/* Processes that have forked from each other have their shared memory at the same addresses. */
bool identify_object(struct consumer *consumer, const struct call_words *words,
                     struct wait_object *object)
{
	const struct task_record *task = &consumer->record;
	enum object_kind kind = words->object_kind;

	*object = (struct wait_object){ .number = words->subject, .name = "", .kind = kind };
	if (words->facts.kind) {
		identify_descriptor(consumer, &words->facts, object);
	} else if (words->operation == OPERATION_OTHER) {
		object->identity = identity_of(OBJECT_UNKNOWN, 0, object->number = words->value);
	} else if (kind) {
		uint64_t scope = kind == OBJECT_SIGNALS ? 0
		                 : kind == OBJECT_FUTEX
		                         ? (uint64_t)task->image << 32 | (uint32_t)task->pid
		                         : task->image;

		object->identity = object->peer =
			identity_of(kind, scope, is_of_gil(consumer, words) ? 0 : words->subject);
	}
	return object->identity != 0;
}

static void put_endpoint(struct buffer *out, const uint8_t bytes[16], uint16_t port)
{
	struct in6_addr address;
	char text[INET6_ADDRSTRLEN];

	memcpy(&address, bytes, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		buffer_put_text(out, inet_ntop(AF_INET, bytes + 12, text, sizeof(text)));
	else
		buffer_printf(out, "[%s]", inet_ntop(AF_INET6, bytes, text, sizeof(text)));
	buffer_printf(out, ":%d", ntohs(port));
}

const char *name_object(struct consumer *consumer, const struct call_words *words,
                        struct buffer *name)
{
	const struct descriptor_facts *facts = &words->facts;
	char call[SYSTEM_CALL_NAME_SIZE];

	if (is_of_gil(consumer, words)) {
		buffer_put_text(name, GIL_NAME);
	} else if (words->object_kind == OBJECT_FUTEX ||
	           words->object_kind == OBJECT_SHARED_FUTEX) {
		const char *variable =
			address_name(&consumer->names, ADDRESS_OF_MUTEX, words->subject);

		buffer_put(name, variable, strnlen(variable, MAX_FILE_NAME));
	} else if (facts->kind == OBJECT_NETWORK_SOCKET && facts->peer_port) {
		put_endpoint(name, facts->peer_address, facts->peer_port);
	} else if (facts->kind == OBJECT_NETWORK_SOCKET) {
		put_endpoint(name, facts->address, facts->port);
	} else if (words->operation == OPERATION_OTHER) {
		name_system_call(call, words->value);
		buffer_put_text(name, call);
	}
	return buffer_text(name);
}
