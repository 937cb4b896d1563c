/* Two tellers wait while the auditor holds the ledger. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static long balance;

static void deposit(long amount)
{
	pthread_mutex_lock(&ledger);
	balance += amount;
	pthread_mutex_unlock(&ledger);
}

static void audit(void)
{
	pthread_mutex_lock(&ledger);
	usleep(20000);
	pthread_mutex_unlock(&ledger);
}

static void *teller(void *unused)
{
	for (int i = 0; i < 100; i++) {
		deposit(i);
		usleep(500);
	}
	return unused;
}

int main(void)
{
	pthread_t tellers[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&tellers[i], NULL, teller, NULL);
	for (int i = 0; i < 3; i++) {
		usleep(10000);
		audit();
	}
	for (int i = 0; i < 2; i++)
		pthread_join(tellers[i], NULL);
	return 0;
}
