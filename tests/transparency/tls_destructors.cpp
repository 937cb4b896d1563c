// Traced code runs after the thread function has returned: in thread_local destructors and in a
// key destructor that re-arms itself for all four rounds.
// flags: -pthread
// calls: worker=8 drop_local=8 drop_key=32 leaf=40
#include "case.h"
#include <pthread.h>

static pthread_key_t key;
static unsigned sum;

TRACED void drop_local(unsigned value)
{
	sum = leaf(sum + value);
}

TRACED void drop_key(void *rest)
{
	char *letters = static_cast<char *>(rest);
	sum = leaf(sum + letters[0]);
	if (letters[1])
		pthread_setspecific(key, letters + 1);
}

struct Local {
	unsigned value = 0;
	~Local()
	{
		drop_local(value);
	}
};

TRACED void *worker(void *)
{
	thread_local Local local;
	local.value = 7;
	pthread_setspecific(key, "abcd");
	return nullptr;
}

int main()
{
	pthread_key_create(&key, drop_key);
	for (int i = 0; i < 8; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, nullptr, worker, nullptr) == 0);
		pthread_join(thread, nullptr);
	}
	printf("%u\n", sum);
}
