/* Each "=>" gives the call before it as -a shows it. ADDRESS stands for any address. */
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

const char *found;

static void handler(int number)
{
	(void)number;
}

int main(void)
{
	char buffer[16];

	open("missing", O_RDONLY | O_CLOEXEC);
	// => open("missing", O_RDONLY|O_CLOEXEC) = -1
	openat(AT_FDCWD, "missing/file", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	// => openat(AT_FDCWD, "missing/file", O_WRONLY|O_TRUNC|O_CREAT) = -1
	mkdir("missing/folder", 0755);
	// => mkdir("missing/folder", 0755) = -1
	access("missing", R_OK | X_OK);
	// => access("missing", R_OK|X_OK) = -1
	lseek(-1, -5, SEEK_END);
	// => lseek(-1, -5, SEEK_END) = -1
	mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	// => mmap(0, 4096, PROT_WRITE|PROT_READ, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = ADDRESS
	signal(SIGUSR1, handler);
	// => signal(SIGUSR1, &handler) = 0
	signal(99, handler);
	// => signal(99, &handler) = ADDRESS
	socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, (int *)buffer);
	// => socketpair(AF_UNIX, SOCK_DGRAM|SOCK_CLOEXEC, 0, ADDRESS) = 0
	dlopen("./missing.so", RTLD_NOW | RTLD_GLOBAL);
	// => dlopen("./missing.so", RTLD_NOW|RTLD_GLOBAL) = 0
	found = strchr("rice", 'c');
	// => strchr("rice", 'c') = "ce"
	getenv("NO SUCH VARIABLE");
	// => getenv("NO SUCH VARIABLE") = NULL
	snprintf(buffer, sizeof(buffer), "%d", 100);
	// => snprintf(ADDRESS, 16, "%d") = 3
	malloc(24);
	// => malloc(24) = ADDRESS
	ldexp(1.5, 2);
	// => ldexp(1.500000, 2) = 6.000000
	powl(2, 3);
	// => powl(2.000000, 3.000000) = 8.000000
	return 0;
}
