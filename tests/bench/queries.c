/* A mixed workload for SQLite, in memory: queries ROWS. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static const char script[] =
	"CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);"
	"WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
	" INSERT INTO orders SELECT i, i * 7919 %% 1000, 'item ' || (i * 31 %% 5000), i %% 97 FROM "
	"n;"
	"CREATE INDEX by_item ON orders(item);"
	"SELECT customer, sum(price) FROM orders GROUP BY customer ORDER BY 2;"
	"SELECT count(*) FROM orders a JOIN orders b ON a.item = b.item WHERE a.customer < 100;"
	"SELECT count(*) FROM orders WHERE item LIKE '%%12%%';"
	"UPDATE orders SET item = item || '!' WHERE id %% 3 = 0;"
	"DELETE FROM orders WHERE customer %% 4 = 0;";

int main(int argc, char **argv)
{
	char *statements = sqlite3_mprintf(script, argc > 1 ? atoi(argv[1]) : 50000);
	sqlite3 *database;

	if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
	    sqlite3_exec(database, statements, NULL, NULL, NULL) != SQLITE_OK) {
		fprintf(stderr, "%s\n", sqlite3_errmsg(database));
		return 1;
	}
	sqlite3_free(statements);
	return sqlite3_close(database);
}
