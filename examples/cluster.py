"""A kernel on a Dask cluster. Each worker gets its source, and compiles it for its own processor.

It needs `pip install "dask[array]" distributed`.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from pydsl import compile


def make_softmax(temperature):
    @compile(threads=1)  # Dask already keeps every core busy
    def softmax(x):
        e = np.exp((x - x.max(axis=-1, keepdims=True)) / temperature)
        return e / e.sum(axis=-1, keepdims=True)

    return softmax


def main():
    softmax = make_softmax(0.5)
    scores = np.random.default_rng(0).normal(size=(4000, 100))
    blocks = da.from_array(scores, chunks=(500, -1))
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        # With `meta`, Dask need not call the kernel here to learn what it returns.
        result = blocks.map_blocks(softmax, meta=np.empty((0, 0))).compute()
    np.testing.assert_allclose(result, softmax.py_func(scores), rtol=1e-12)
    print(f"{blocks.npartitions} blocks on 2 workers agree with NumPy")


if __name__ == "__main__":
    main()
