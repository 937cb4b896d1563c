/*
 * Marks for tracery: zones, instants and counters, named by the program. See doc/marks.md.
 *
 * Copy this file into your project; there is nothing to link. It works from C89 and C++98, with gcc
 * and clang. Untraced, each use costs a load and a branch that is never taken. With TRACERY_DISABLE
 * defined it costs nothing.
 */
#ifndef TRACERY_H
#define TRACERY_H

#define TRACERY_INLINE_                                                                            \
	static __inline__ __attribute__((__always_inline__, __no_instrument_function__))

/*
 * What every release of tracery keeps to: it stores its hook in each word of the sections
 * tracery_marks and tracery_switches, and the hook understands these numbers.
 */
enum {
	TRACERY_BEGIN_ = 1, /* the value tells this zone from the others that are open, or is 0 */
	TRACERY_END_ = 2,   /* with the same value */
	TRACERY_MARK_ = 3,
	TRACERY_COUNTER_ = 4,
	TRACERY_ON_ = 5,
	TRACERY_OFF_ = 6,
	TRACERY_SNAPSHOT_ = 7
};

#ifdef TRACERY_DISABLE
#define TRACERY_SEND_(place, what, name, value) ((void)(what), (void)(name), (void)(value))
#else
/* The empty statement keeps the call from becoming a jump, which would end its caller first. */
#define TRACERY_SEND_(place, what, name, value)                                                    \
	do {                                                                                       \
		static void (*volatile slot_)(int, const char *, long)                             \
			__attribute__((__section__(place)));                                       \
		void (*hook_)(int, const char *, long) = slot_;                                    \
		if (__builtin_expect(!!hook_, 0)) {                                                \
			hook_(what, name, value);                                                  \
			__asm__ __volatile__("");                                                  \
		}                                                                                  \
	} while (0)
#endif

TRACERY_INLINE_ void tracery_send_(int what, const char *name, long value)
{
	TRACERY_SEND_("tracery_marks", what, name, value);
}

/* A zone lasts until tracery_end(), or until the traced function around it returns. */
TRACERY_INLINE_ void tracery_begin(const char *name)
{
	tracery_send_(TRACERY_BEGIN_, name, 0);
}

TRACERY_INLINE_ void tracery_end(void)
{
	tracery_send_(TRACERY_END_, "", 0);
}

TRACERY_INLINE_ void tracery_mark(const char *name)
{
	tracery_send_(TRACERY_MARK_, name, 0);
}

TRACERY_INLINE_ void tracery_counter(const char *name, long value)
{
	tracery_send_(TRACERY_COUNTER_, name, value);
}

/* These two switch tracing for all threads. */
TRACERY_INLINE_ void tracery_on(void)
{
	TRACERY_SEND_("tracery_switches", TRACERY_ON_, "", 0);
}

TRACERY_INLINE_ void tracery_off(void)
{
	TRACERY_SEND_("tracery_switches", TRACERY_OFF_, "", 0);
}

/* Under --flight, saves the latest calls. */
TRACERY_INLINE_ void tracery_snapshot(void)
{
	tracery_send_(TRACERY_SNAPSHOT_, "", 0);
}

/* A declaration: a zone from here to the end of the block. */
#define TRACERY_ZONE(name) TRACERY_NUMBERED_ZONE_(name, __LINE__)
#define TRACERY_NUMBERED_ZONE_(name, number) TRACERY_GUARD_(name, number)
#define TRACERY_GUARD_(name, number)                                                               \
	const long tracery_zone_##number                                                           \
		__attribute__((__cleanup__(tracery_leave_), __unused__)) =                         \
			tracery_enter_(name, number)

#if defined(__cpp_impl_coroutine) || defined(__cpp_coroutines)
/*
 * Coroutines that take turns have the zone of one line open many times, so each gets a number of
 * its own. The counter's address keeps those of different files apart.
 */
TRACERY_INLINE_ long tracery_key_(long)
{
	static unsigned long count_;

	return static_cast<long>((reinterpret_cast<__UINTPTR_TYPE__>(&count_) << sizeof(long) * 4) +
	                         __atomic_add_fetch(&count_, 1, __ATOMIC_RELAXED));
}
#else
TRACERY_INLINE_ long tracery_key_(long line)
{
	return line;
}
#endif

/* The key is made only if the zone is traced. */
TRACERY_INLINE_ long tracery_enter_(const char *name, long number)
{
#ifdef TRACERY_DISABLE
	(void)name;
#else
	TRACERY_SEND_("tracery_marks", TRACERY_BEGIN_, name, number = tracery_key_(number));
#endif
	return number;
}

TRACERY_INLINE_ void tracery_leave_(const long *number)
{
	tracery_send_(TRACERY_END_, "", *number);
}

#endif
