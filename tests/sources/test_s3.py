import boto3
import pandas as pd
import pytest
from moto.server import ThreadedMotoServer

from shiftmon.errors import DataError
from shiftmon.sources.reader import sources_version
from tests.sources.readers import NOW, day, hourly, monitor_in, reader_in, rows_of, write

ROWS = hourly()


@pytest.fixture(scope="module")
def storage():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="scores")
    yield (
        client,
        {
            "endpoint_url": endpoint,
            "region": "us-east-1",
            "access_key_id": "test",
            "secret_access_key": "test",
        },
    )
    server.stop()


def test_objects_read_as_files_do(tmp_path, storage):
    client, s3 = storage

    def put(key, rows):
        client.upload_file(str(write(tmp_path / key, rows)), "scores", key)

    for number in (1, 2, 3):
        put(f"live/day={number}/a.parquet", ROWS[24 * number - 24 : 24 * number].drop(columns="y"))
    put("live/_SUCCESS", "")
    put("labels/a.csv.gz", ROWS[["id", "y"]])
    for path in ("s3://scores/live", "s3://scores/live/*/*.parquet"):
        settings = {
            "live": {"path": path, "s3": s3},
            "labels": {"path": "s3://scores/labels/a.csv.gz", "s3": s3},
        }
        frame = rows_of(reader_in(tmp_path, id="id", label="y", **settings), day(2))
        pd.testing.assert_frame_equal(frame, ROWS[24:48].reset_index(drop=True))

    settings |= {"id": "id", "label": "y"}
    before = sources_version(monitor_in(tmp_path, **settings))
    put("live/day=2/b.parquet", ROWS[24:26].drop(columns="y"))
    assert sources_version(monitor_in(tmp_path, **settings)) != before
    assert reader_in(tmp_path, **settings).count_windows([day(2)], NOW)[0].labelled == 26


@pytest.mark.parametrize("path", ["s3://wrong/live/*.csv", "s3://scores/wrong.csv"])
def test_a_wrong_bucket_or_key_is_named(tmp_path, storage, path):
    with pytest.raises(DataError, match=r"s3://.*wrong.*no such file"):
        reader_in(tmp_path, live={"path": path, "s3": storage[1]}).span()
