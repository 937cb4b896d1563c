#include "base/map.h"

#include "base/pool.h"
#include "unit.h"

enum {
	KEYS = 3000
};

TEST(a_map_agrees_with_an_array)
{
	for (unsigned shift = 0; shift <= 48; shift += 12) {
		uint64_t model[KEYS] = { 0 };
		struct map map = { 0 };
		size_t count = 0;

		for (int step = 0; step < 2 * KEYS; step++) {
			uint64_t key = random_number() % KEYS;

			assert_int_equal(map_get(&map, key << shift), model[key]);
			count += !model[key];
			model[key] = random_number() | 1;
			assert_true(map_set(&map, key << shift, model[key]));
		}
		for (uint64_t key = 0; key < KEYS; key++)
			assert_int_equal(map_get(&map, key << shift), model[key]);
		assert_int_equal(map.count, count);
		map_free(&map);
	}
}

TEST(a_string_map_compares_text_and_not_addresses)
{
	uint64_t model[KEYS] = { 0 };
	struct string_map map = { 0 };
	struct pool pool = { 0 };

	for (int step = 0; step < 4 * KEYS; step++) {
		unsigned number = random_number() % KEYS;
		const char *key = pool_printf(&pool, "%.0u", number);

		assert_int_equal(string_map_get(&map, key), model[number]);
		model[number] = random_number() | 1;
		assert_true(string_map_set(&map, key, model[number]));
	}
	string_map_free(&map);
	pool_free(&pool);
}

RUN_TESTS(cmocka_unit_test(a_map_agrees_with_an_array),
          cmocka_unit_test(a_string_map_compares_text_and_not_addresses))
