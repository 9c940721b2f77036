"""An Airflow 3 DAG that retrains every night. Any failure is retried, and resumes, except a failed gate."""

import subprocess
from datetime import datetime, timedelta

from airflow.exceptions import AirflowFailException
from airflow.sdk import dag, task

FAILED_GATE = 3
# In client mode, spark-submit ends with the job's own status.
COMMAND = ["spark-submit", "--properties-file", "conf/spark-cluster.conf", "jobs/retrain.py"]


@dag(schedule="30 2 * * *", start_date=datetime(2027, 1, 1), catchup=False, max_active_runs=1)
def topicmt_retrain() -> None:
    @task(retries=2, retry_delay=timedelta(minutes=5))
    def retrain() -> None:
        run = subprocess.run([*COMMAND, "--config", "retrain.toml"], cwd="/opt/topicmt", check=False)
        if run.returncode == FAILED_GATE:
            raise AirflowFailException("The new version failed its gate. The live one is unchanged.")
        run.check_returncode()

    retrain()


topicmt_retrain()
