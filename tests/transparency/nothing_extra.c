// The program looks itself over for any sign of a tracer.
// flags: -lm
// calls: look=2
#include "case.h"
#include <dirent.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

TRACED void look(char **environment)
{
	sigset_t mask;
	stack_t alternate;
	struct rlimit files;
	printf("%d tasks, %d descriptors\n", count_entries("/proc/self/task"),
	       count_entries("/proc/self/fd"));
	CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigaltstack(NULL, &alternate);
	getrlimit(RLIMIT_NOFILE, &files);
	printf("%d %ld\n", alternate.ss_flags, (long)files.rlim_cur);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };
		sigaction(number, NULL, &action);
		printf("%d%d%d ", action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN,
		       sigismember(&mask, number));
	}
	for (; *environment; environment++)
		puts(*environment);
	// Language runtimes find the auxiliary vector behind the environment.
	int found = 0;
	for (Elf64_auxv_t *entry = (void *)(environment + 1); entry->a_type != AT_NULL; entry++)
		if (entry->a_type == AT_PAGESZ || entry->a_type == AT_PHDR ||
		    entry->a_type == AT_RANDOM)
			found += entry->a_un.a_val == getauxval(entry->a_type);
	CHECK(found == 3);
}

int main(int argc, char **argv, char **environment)
{
	CHECK(errno == 0 && dlerror() == NULL && fetestexcept(FE_ALL_EXCEPT) == 0);
	fesetround(FE_UPWARD);
	feraiseexcept(FE_DIVBYZERO);
	CHECK(dlopen("libdl.so.2", RTLD_NOW) && !dlopen("./no-such-library.so", RTLD_NOW));
	look(environment);
	CHECK(fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
	puts(dlerror());
	fflush(stdout);
	if (argc == 1) {
		execl(*argv, *argv, "again", NULL);
	}
}
