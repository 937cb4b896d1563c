"""A Spark cluster of two workers on 127.0.0.1 runs the manual's queries."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from harness import run
from manual import QUERIES, SPARK_VIEWS, check_answers, export_jobs

SPARK = Path(os.environ["SPARK"])
HOME = next(SPARK.glob("lib/python*/site-packages/pyspark"))
PATIENCE = 300


def environment_in(folder):
    return os.environ | {"JAVA_HOME": str(SPARK / "lib/jvm"), "SPARK_HOME": str(HOME), "SPARK_LOCAL_IP": "127.0.0.1",
                         "SPARK_LOCAL_HOSTNAME": "127.0.0.1", "SPARK_LOCAL_DIRS": str(folder),
                         "SPARK_DAEMON_MEMORY": "256m", "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
                         "PYSPARK_PYTHON": str(SPARK / "bin/python"), "PYTHONPATH": ""}


@contextlib.contextmanager
def daemon(folder, name, kind, *words):
    """Yields its log. It takes any free ports, and has a process group for its executors."""
    log = folder / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen([HOME / "bin/spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1",
                                    "--port", "0", "--webui-port", "0", *words], cwd=folder, env=environment_in(folder),
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
    try:
        yield log
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def address_in(log):
    deadline = time.monotonic() + PATIENCE
    while not (found := re.search(r"spark://127\.0\.0\.1:[1-9]\d*", log.read_text())):
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)
    return found[0]


def test_the_manuals_queries_agree_with_report(tr, build):
    export_jobs(tr, build)
    with contextlib.ExitStack() as daemons:
        master = address_in(daemons.enter_context(daemon(tr.cwd, "master", "master.Master")))
        for name in "first", "second":
            daemons.enter_context(daemon(tr.cwd, name, "worker.Worker", "--cores", "1", "--memory", "1g",
                                         "--work-dir", tr.cwd / name, master))
        done = run(SPARK / "bin/python", Path(__file__).with_name("ask_spark.py"), master, cwd=tr.cwd,
                   env=environment_in(tr.cwd), input=json.dumps(SPARK_VIEWS + QUERIES), timeout=3 * PATIENCE)
    said = json.loads(done.stdout.splitlines()[-1])
    assert len(said["tasks"]) == 2 and all(said["tasks"])
    check_answers(tr, said["answers"][len(SPARK_VIEWS):])
