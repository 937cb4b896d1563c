"""ask_spark.py MASTER: runs the statements that it reads as JSON, and prints their rows. Spark's Python runs it."""

import json
import sys
import time

from pyspark.sql import SparkSession

SETTINGS = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false",
            "spark.executor.memory": "600m", "spark.sql.shuffle.partitions": "4", "spark.locality.wait": "0",
            # A table is split at its row groups, as a large one would be.
            "spark.sql.files.maxPartitionBytes": "256k"}

spark = SparkSession.builder.master(sys.argv[1]).config(map=SETTINGS).getOrCreate()
store = spark.sparkContext._jsc.sc().statusStore()
deadline = time.monotonic() + 300
while store.executorList(True).size() < 3 and time.monotonic() < deadline:  # the driver is listed too
    time.sleep(0.2)
answers = [[row.asDict() for row in spark.sql(statement).collect()] for statement in json.load(sys.stdin)]
executors = store.executorList(True)
tasks = [executors.apply(i).completedTasks() for i in range(executors.size()) if executors.apply(i).id() != "driver"]
print(json.dumps({"answers": answers, "tasks": tasks}))
spark.stop()
