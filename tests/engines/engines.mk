# Asks the engines that the manual names about the Parquet tables. Both come from conda-forge.

ENGINE_TESTS = PYTHONPATH=tests TRACERY='$(abspath $(BUILD)/tracery)' $(PYTEST) -q

.PHONY: test-duckdb test-spark
test-duckdb: programs
	DUCKDB=$$(tests/tools/conda-env duckdb duckdb-cli) && export DUCKDB && \
		$(ENGINE_TESTS) tests/engines/check_duckdb.py

test-spark: programs
	SPARK=$$(tests/tools/conda-env spark pyspark openjdk=17) && export SPARK && \
		$(ENGINE_TESTS) tests/engines/check_spark.py
