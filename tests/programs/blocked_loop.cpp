// An event loop of Qt, whose timer once needs a QMutex that another thread holds.
#include <QCoreApplication>
#include <QMutex>
#include <QSemaphore>
#include <QThread>
#include <QTimer>

static QMutex settings;
static QSemaphore wanted, taken;

static void save_settings()
{
	wanted.acquire();

	QMutexLocker locker(&settings);
	taken.release();
	QThread::msleep(500);
}

static void repaint()
{
	QMutexLocker locker(&settings);
}

int main(int argc, char **argv)
{
	QCoreApplication application(argc, argv);
	QThread *saver = QThread::create(save_settings);
	QTimer timer;
	int ticks = 0;

	saver->setObjectName("saver");
	saver->start();
	QObject::connect(&timer, &QTimer::timeout, [&] {
		if (++ticks == 5) {
			wanted.release();
			taken.acquire();
		}
		repaint();
		if (ticks == 10)
			application.quit();
	});
	timer.start(5);
	application.exec();
	saver->wait();
	delete saver;
}
