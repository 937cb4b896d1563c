/* The common functions of libc, POSIX and the C++ runtime. */
#include "filter/trigger.h"
#include "plan/values/known_constants.h"
#include "plan/values/prototype.h"

/* Formats are those of -A, separated by spaces. Variable arguments are left out. */
static const struct known_function {
	const char *result, *arguments, *names;
} functions[] = {
	/* Memory. A buffer that the call fills is shown by its address. */
	{ "p", "u", "malloc valloc pvalloc _Znwm _Znam" },
	{ "p", "u u", "calloc aligned_alloc memalign _ZnwmSt11align_val_t _ZnamSt11align_val_t" },
	{ "p", "u p", "_ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t" },
	{ "p", "p u", "realloc" },
	{ "p", "p u u", "reallocarray" },
	{ "i32", "p u u", "posix_memalign" },
	{ "", "p", "free _ZdlPv _ZdaPv freeaddrinfo rewind clearerr" },
	{ "", "p u", "_ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t bzero" },
	{ "", "p u", "explicit_bzero" },
	{ "", "p u u", "_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t" },
	{ "p", "p u e:mmap_protection e:mmap_flags i32 i", "mmap mmap64" },
	{ "p", "p u u e:mremap_flags", "mremap" },
	{ "i32", "p u", "munmap mlock munlock gethostname" },
	{ "i32", "p u e:mmap_protection", "mprotect" },
	{ "i32", "p u e:madvise_advice", "madvise posix_madvise" },
	{ "i32", "p u e:msync_flags", "msync" },
	{ "p", "i", "sbrk" },
	{ "p", "p p u", "memcpy memmove mempcpy __memcpy_chk __memmove_chk" },
	{ "p", "p i32 u", "memset memchr memrchr __memset_chk" },
	{ "i32", "p p u", "memcmp bcmp" },
	{ "p", "p u p u", "memmem" },

	/* Strings */
	{ "u", "s", "strlen" },
	{ "u", "s u", "strnlen" },
	{ "u", "s s", "strspn strcspn" },
	{ "i32", "s s", "strcmp strcasecmp strcoll strverscmp rename link symlink" },
	{ "i32", "s s u", "strncmp strncasecmp" },
	{ "s", "p s", "strcpy strcat __strcpy_chk __strcat_chk strsep" },
	{ "p", "p s", "stpcpy __stpcpy_chk dlsym" },
	{ "p", "p s u", "strncpy stpncpy __strncpy_chk" },
	{ "s", "p s u", "strncat __strncat_chk" },
	{ "s", "s", "strdup getenv secure_getenv basename __xpg_basename dirname mkdtemp gettext" },
	{ "s", "s u", "strndup" },
	{ "s", "s c", "strchr strrchr strchrnul index rindex" },
	{ "s", "s s", "strstr strcasestr strpbrk strtok" },
	{ "s", "s s p", "strtok_r" },
	{ "s", "i32", "strerror gai_strerror ttyname" },
	{ "s", "e:signal_number", "strsignal" },
	{ "i32", "s", "atoi puts system unlink remove rmdir chdir chroot unsetenv putenv mkstemp" },
	{ "i32", "s", "mkstemp64 shm_unlink" },
	{ "i", "s", "atol atoll" },
	{ "f", "s", "atof" },
	{ "i", "s p i32", "strtol strtoll strtoimax __isoc23_strtol __isoc23_strtoll" },
	{ "u", "s p i32", "strtoul strtoull strtoumax __isoc23_strtoul __isoc23_strtoull" },
	{ "f32", "s p", "strtof" },
	{ "f", "s p", "strtod" },
	{ "f80", "s p", "strtold" },
	{ "i32", "s s i32", "setenv fnmatch" },
	{ "s", "e:locale_category s", "setlocale" },
	{ "i32", "p s x32", "regcomp" },
	{ "i32", "p s u p x32", "regexec" },
	{ "i32", "i32 p s", "getopt getopt_long getopt_long_only" },
	{ "", "p u u p", "qsort" },
	{ "p", "p p u u p", "bsearch" },

	/* Streams */
	{ "i32", "s", "printf vprintf scanf __isoc99_scanf __isoc23_scanf" },
	{ "i32", "p s", "fprintf vfprintf sprintf vsprintf asprintf vasprintf fscanf" },
	{ "i32", "p s", "__isoc99_fscanf __isoc23_fscanf" },
	{ "i32", "s s", "sscanf __isoc99_sscanf __isoc23_sscanf" },
	{ "i32", "i32 s", "dprintf vdprintf __printf_chk __vprintf_chk" },
	{ "i32", "p u s", "snprintf vsnprintf" },
	{ "i32", "p i32 s", "__fprintf_chk __vfprintf_chk __asprintf_chk" },
	{ "i32", "p i32 u s", "__sprintf_chk __vsprintf_chk" },
	{ "i32", "p u i32 u s", "__snprintf_chk __vsnprintf_chk" },
	{ "", "s", "perror" },
	{ "", "i32 s", "syslog" },
	{ "p", "s s", "fopen fopen64 popen" },
	{ "p", "s s p", "freopen freopen64" },
	{ "p", "i32 s", "fdopen" },
	{ "i32", "p", "fclose pclose fflush fileno feof ferror fgetc getc getc_unlocked" },
	{ "u", "p u u p", "fread fwrite fread_unlocked fwrite_unlocked" },
	{ "s", "p i32 p", "fgets fgets_unlocked" },
	{ "i32", "s p", "fputs fputs_unlocked" },
	{ "i32", "c p", "fputc putc ungetc fputc_unlocked putc_unlocked" },
	{ "i32", "c", "putchar" },
	{ "i", "p p p", "getline" },
	{ "i", "p p c p", "getdelim __getdelim" },
	{ "i32", "p i e:seek_whence", "fseek fseeko fseeko64" },
	{ "i", "p", "ftell ftello ftello64 time mktime timegm" },
	{ "i32", "p p e:buffer_mode u", "setvbuf" },

	/* Files */
	{ "i32", "s e:open_flags", "open open64 __open_2 __open64_2 shm_open" },
	{ "i32", "e:at_directory s e:open_flags", "openat openat64 __openat_2 __openat64_2" },
	{ "i32", "s o32", "creat creat64 mkdir mkfifo chmod" },
	{ "i32", "e:at_directory s o32", "mkdirat fchmodat" },
	{ "i32", "i32 o32", "fchmod" },
	{ "o32", "o32", "umask" },
	{ "i32", "i32", "close dup fsync fdatasync isatty fchdir abs toupper tolower getpgid" },
	{ "i32", "i32 i32", "dup2 listen setpgid" },
	{ "i32", "i32 i32 e:descriptor_flags", "dup3" },
	{ "i32", "p e:descriptor_flags", "pipe2" },
	{ "i", "i32 p u", "read write __read_chk" },
	{ "i", "i32 p u i", "pread pread64 pwrite pwrite64" },
	{ "i", "i32 p i32", "readv writev" },
	{ "i", "i32 i32 p u", "sendfile sendfile64" },
	{ "i", "i32 i e:seek_whence", "lseek lseek64" },
	{ "i32", "i32 e:fcntl_command", "fcntl fcntl64" },
	{ "i32", "i32 x p", "ioctl" },
	{ "i32", "i32 e:lock_operation", "flock" },
	{ "i32", "i32 i i e:fadvise_advice", "posix_fadvise posix_fadvise64" },
	{ "i32", "s i", "truncate truncate64" },
	{ "i32", "i32 i", "ftruncate ftruncate64" },
	{ "i32", "s e:access_mode", "access euidaccess" },
	{ "i32", "e:at_directory s e:access_mode x32", "faccessat" },
	{ "i32", "s p", "stat stat64 lstat lstat64 statfs statvfs utimes execv execvp" },
	{ "i32", "i32 p", "fstat fstat64 fstatfs fstatvfs getrusage tcgetattr" },
	{ "i32", "e:at_directory s p e:at_flags", "fstatat fstatat64 utimensat" },
	{ "i32", "e:at_directory s e:at_flags", "unlinkat" },
	{ "i32", "e:at_directory s e:at_directory s", "renameat" },
	{ "i32", "s i32 i32", "chown lchown" },
	{ "i32", "i32 i32 i32", "fchown" },
	{ "i", "s p u", "readlink" },
	{ "s", "s p", "realpath" },
	{ "s", "p u", "getcwd" },
	{ "p", "s", "opendir getpwnam getgrnam gethostbyname" },
	{ "p", "i32", "fdopendir getpwuid getgrgid" },
	{ "p", "p", "readdir readdir64 localtime gmtime __cxa_begin_catch" },
	{ "i32", "p", "closedir pipe uname dlclose atexit" },
	{ "i32", "s x32", "memfd_create" },

	/* Sockets and polling */
	{ "i32", "e:socket_family e:socket_type i32", "socket" },
	{ "i32", "e:socket_family e:socket_type i32 p", "socketpair" },
	{ "i32", "i32 p u32", "bind connect" },
	{ "i32", "i32 p p", "accept getsockname getpeername" },
	{ "i32", "i32 p p e:socket_type", "accept4" },
	{ "i32", "i32 e:shutdown_how", "shutdown" },
	{ "i", "i32 p u e:message_flags", "send recv" },
	{ "i", "i32 p u e:message_flags p u32", "sendto" },
	{ "i", "i32 p u e:message_flags p p", "recvfrom" },
	{ "i", "i32 p e:message_flags", "sendmsg recvmsg" },
	{ "i32", "i32 e:socket_level i32 p u32", "setsockopt" },
	{ "i32", "i32 e:socket_level i32 p p", "getsockopt" },
	{ "i32", "s s p p", "getaddrinfo" },
	{ "i32", "e:socket_family s p", "inet_pton" },
	{ "s", "e:socket_family p p u32", "inet_ntop" },
	{ "i32", "p u i32", "poll" },
	{ "i32", "p u p p", "ppoll" },
	{ "i32", "i32 p p p p", "select" },
	{ "i32", "e:descriptor_flags", "epoll_create1" },
	{ "i32", "i32 e:epoll_operation i32 p", "epoll_ctl" },
	{ "i32", "i32 p i32 i32", "epoll_wait" },

	/* Processes, signals and time */
	{ "i32", "", "fork vfork getpid getppid gettid getuid geteuid getgid getegid setsid" },
	{ "i32", "", "pause sched_yield getchar rand getpagesize" },
	{ "", "i32", "exit _exit _Exit quick_exit" },
	{ "", "s s u32 s", "__assert_fail" },
	{ "i32", "s s", "execl execlp execle" },
	{ "i32", "s p p", "execve execvpe" },
	{ "i32", "p s p p p p", "posix_spawn posix_spawnp" },
	{ "i32", "p", "wait sigemptyset sigfillset sigsuspend" },
	{ "i32", "i32 p e:wait_options", "waitpid" },
	{ "i32", "i32 e:signal_number", "kill killpg" },
	{ "i32", "e:signal_number", "raise" },
	{ "p", "e:signal_number p", "signal __sysv_signal" },
	{ "i32", "e:signal_number p p", "sigaction" },
	{ "i32", "p e:signal_number", "sigaddset sigdelset sigismember" },
	{ "i32", "e:sigmask_how p p", "sigprocmask pthread_sigmask" },
	{ "", "p i32", "longjmp _longjmp siglongjmp __longjmp_chk" },
	{ "i32", "e:resource_limit p", "getrlimit getrlimit64 setrlimit setrlimit64" },
	{ "i32", "e:prctl_option", "prctl" },
	{ "i", "e:sysconf_name", "sysconf" },
	{ "i", "i", "syscall labs llabs" },
	{ "u32", "u32", "sleep alarm" },
	{ "i32", "u32", "usleep setuid setgid" },
	{ "i32", "p p", "nanosleep gettimeofday" },
	{ "i32", "e:clock_id p", "clock_gettime clock_getres" },
	{ "i32", "e:clock_id i32 p p", "clock_nanosleep" },
	{ "p", "p p", "localtime_r gmtime_r" },
	{ "u", "p u s p", "strftime" },
	{ "i", "", "clock random" },
	{ "", "u32", "srand srandom" },
	{ "i", "p u x32", "getrandom" },
	{ "p", "s e:dlopen_flags", "dlopen" },
	{ "p", "i s e:dlopen_flags", "dlmopen" },
	{ "s", "", "dlerror" },

	/* Threads */
	{ "i32", "p p p p", "pthread_create" },
	{ "i32", "x p", "pthread_join" },
	{ "i32", "x", "pthread_detach pthread_cancel" },
	{ "i32", "x e:signal_number", "pthread_kill" },
	{ "i32", "x s", "pthread_setname_np" },
	{ "x", "", "pthread_self" },
	{ "", "p", "pthread_exit" },
	{ "i32", "p", "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock" },
	{ "i32", "p", "pthread_mutex_destroy pthread_cond_signal pthread_cond_broadcast" },
	{ "i32", "p", "pthread_cond_destroy pthread_rwlock_rdlock pthread_rwlock_wrlock" },
	{ "i32", "p", "pthread_rwlock_unlock pthread_spin_lock pthread_spin_unlock" },
	{ "i32", "p", "pthread_barrier_wait sem_wait sem_trywait sem_post sem_destroy" },
	{ "i32", "p p", "pthread_mutex_init pthread_cond_init pthread_cond_wait pthread_once" },
	{ "i32", "p p", "pthread_rwlock_init pthread_key_create sem_timedwait" },
	{ "i32", "p p p", "pthread_cond_timedwait" },
	{ "i32", "p i32 u32", "sem_init" },
	{ "p", "u32", "pthread_getspecific" },
	{ "i32", "u32 p", "pthread_setspecific" },

	/* Mathematics and exceptions */
	{ "f", "f", "sqrt cbrt sin cos tan asin acos atan sinh cosh tanh exp exp2 log log2 log10" },
	{ "f", "f", "floor ceil round trunc fabs" },
	{ "f", "f f", "pow atan2 fmod hypot fmin fmax" },
	{ "f", "f i32", "ldexp" },
	{ "f32", "f32", "sqrtf sinf cosf tanf expf logf floorf ceilf roundf fabsf" },
	{ "f32", "f32 f32", "powf atan2f fmodf" },
	{ "f80", "f80", "sqrtl sinl cosl expl logl" },
	{ "f80", "f80 f80", "powl" },
	{ "p", "u", "__cxa_allocate_exception" },
	{ "", "p p p", "__cxa_throw" },
};

/* Returns the next word of a list as a string in the pool, or NULL at the end. */
static char *take_word(struct type_store *types, const char **list)
{
	int length = (int)strcspn(*list, " ");
	char *word = length ? pool_printf(&types->pool, "%.*s", length, *list) : NULL;

	types->failed |= length && !word;
	*list += length + ((*list)[length] == ' ');
	return word;
}

static const struct known_function *find_function(struct prototype_store *store, const char *name)
{
	if (!store->known_functions.table.count) {
		for (size_t i = 0; i < COUNT_OF(functions); i++) {
			const char *names = functions[i].names;

			for (const char *word; (word = take_word(&store->types, &names));)
				store->types.failed |=
					!string_map_set(&store->known_functions, word, i + 1);
		}
	}

	uint64_t position = string_map_get(&store->known_functions, name);
	return position ? &functions[position - 1] : NULL;
}

static struct value_type *type_of_format(struct prototype_store *store, const char *format)
{
	struct value_type *type =
		(struct value_type *)string_map_get(&store->known_formats, format);
	struct value_spec spec;
	struct error error;

	if (type)
		return type;

	char *token = pool_printf(&store->types.pool, "retval/%s", format);
	if (token && value_spec_parse(&spec, token, &error) == 0 &&
	    (spec.type.format != VALUE_ENUM || find_known_constants(&spec.type)))
		type = spec.type.format == VALUE_FLOAT
		               ? plain_type(&store->types, VALUE_FLOAT, spec.type.size)
		               : keep_type(&store->types, spec.type);
	store->types.failed |=
		!type || !string_map_set(&store->known_formats, format, (uintptr_t)type);
	return type;
}

bool known_prototype(struct prototype_store *store, const char *symbol, struct prototype *prototype)
{
	const struct known_function *function = find_function(store, symbol);
	struct argument_cursor cursor = { 0 };

	if (!function)
		return false;
	*prototype = (struct prototype){ 0 };

	const char *formats = function->arguments;
	for (const char *format; (format = take_word(&store->types, &formats));) {
		struct placed_value *argument = &prototype->arguments[prototype->count++];

		if (!(argument->type = type_of_format(store, format)))
			return false;

		struct passing passing = passing_of_format(argument->type);
		argument->place_count =
			(uint8_t)place_argument(&cursor, &passing, argument->places);
	}
	if (*function->result && (prototype->result.type = type_of_format(store, function->result)))
		place_result_by_format(&prototype->result);
	return true;
}
