/* A small program whose hot path is main, heavy, middle, rest. Some of its text is not plain. */
#include <unistd.h>

void rest(int milliseconds)
{
	usleep(milliseconds * 1000);
}

void middle(void)
{
	rest(300);
}

void heavy(void)
{
	middle();
}

int speck(int number)
{
	return number * 2;
}

void light(int count)
{
	for (int i = 0; i < count; i++)
		speck(i);
}

void 計算する関数の名前はとても長いので画面に収まらないかもしれません(const char *text)
{
	speck(text[0]);
}

void elsewhere(void);

int main(int argc, char **argv)
{
	light(50);
	heavy();
	計算する関数の名前はとても長いので画面に収まらないかもしれません("\033]0;title\a");
	elsewhere();
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}

#line 7 "-it's $(touch ran) \033[31m.c"
void elsewhere(void)
{
	light(1);
}
