"""Which libraries a fork breaks, found by trying each. `make test-forks` installs them and runs those marked here."""

import pytest

from coilpen_session import unforkable

# What sets each library up, and then what puts it to work before the fork and after it.
USES = {
    "cv2": ("import numpy; image = numpy.ones((1500, 1500), 'uint8')", "cv2.GaussianBlur(image, (9, 9), 2)"),
    "datafusion": ("", "datafusion.SessionContext().sql('select sum(value) from range(100000)').collect()"),
    "deltalake": (
        "import pyarrow; rows = pyarrow.table({'n': [1]})",
        "deltalake.write_deltalake('lake', rows, mode='append')",
    ),
    "duckdb": ("", "duckdb.sql('select range % 7, count(*) from range(3000000) group by 1').fetchall()"),
    "grpc": (
        """
        from concurrent.futures import ThreadPoolExecutor
        echo = grpc.unary_unary_rpc_method_handler(lambda request, _: request)
        def call():
            server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("s", {"m": echo})])
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            kept.extend([server, grpc.insecure_channel(f"127.0.0.1:{port}")])
            kept[-1].unary_unary("/s/m")(b"")
        kept = []
        """,
        "call()",
    ),
    "jax": ("", "(jax.numpy.ones((500, 500)) @ jax.numpy.ones((500, 500))).block_until_ready()"),
    "lightgbm": (
        "import numpy; x = numpy.random.rand(2000, 5)",
        "lightgbm.LGBMRegressor(n_estimators=1, n_jobs=2, verbose=-1).fit(x, x[:, 0])",
    ),
    "numba": (
        """
        @numba.njit(parallel=True)
        def total(count):
            found = 0
            for n in numba.prange(count):
                found += n
            return found
        """,
        "total(100000)",
    ),
    "numexpr": ("import numpy; x = numpy.ones(10**6)", "numexpr.evaluate('x * 2 + 1', {'x': x})"),
    "numpy": ("", "numpy.linalg.svd(numpy.random.rand(300, 300))"),
    "pandas": ("", "pandas.DataFrame({'n': range(10**5)}).to_parquet('t'); pandas.read_parquet('t').describe()"),
    "polars": ("", "polars.DataFrame({'n': range(10**5)}).lazy().group_by(polars.col('n') % 7).len().collect()"),
    "pyarrow": (
        "import pyarrow.csv; open('t.csv', 'w').write('n\\n' + '1\\n' * 10**6)",
        "pyarrow.csv.read_csv('t.csv').group_by('n').aggregate([('n', 'sum')])",
    ),
    "scipy": ("import numpy, scipy.fft", "scipy.fft.fft2(numpy.ones((512, 512)), workers=2)"),
    "sklearn": (
        "import numpy, sklearn.cluster, sklearn.ensemble; x = numpy.random.rand(2000, 5)",
        "sklearn.cluster.KMeans(3).fit(x); sklearn.ensemble.RandomForestRegressor(4, n_jobs=2).fit(x, x[:, 0])",
    ),
    "xgboost": (
        "import numpy; x = numpy.random.rand(2000, 5)",
        "xgboost.XGBRegressor(n_estimators=1, max_depth=2, n_jobs=2).fit(x, x[:, 0])",
    ),
    "zmq": (
        """
        def call():
            near, far = (zmq.Context.instance().socket(zmq.PAIR) for _ in range(2))
            far.connect(f"tcp://127.0.0.1:{near.bind_to_random_port('tcp://127.0.0.1')}")
            far.send(b"")
            near.recv()
        """,
        "call()",
    ),
}
_HANG_SECONDS = 10


def test_every_listed_library_has_a_trial():
    assert set(unforkable.MODULES) <= set(USES)


def test_a_cell_is_refused_a_checkpoint_once_a_listed_library_is_loaded(session):
    session("import sys; sys.modules['polars'] = sys")
    assert session("ran = True", rollback=True).report == {"frame": "unforkable", "modules": ["polars"]}
    assert session("'ran' in globals(), len(In)").result == "(False, 3)"


@pytest.mark.forks
@pytest.mark.parametrize("name", USES)
def test_a_library_is_listed_if_and_only_if_a_fork_breaks_it(session, name):
    setup, use = USES[name]
    for code in ("import coilpen_session.unforkable as listed; listed.MODULES = {}", f"import {name}", setup, use, use):
        assert session(code).report["ending"] == "completed"
    sign = unforkable.MODULES.get(name, name)
    assert session(f"{sign!r} in __import__('sys').modules").result == "True"
    session.patience = _HANG_SECONDS
    try:
        session("1 / 0", rollback=True)
        after = session(use)
    except TimeoutError as hang:
        after = hang
    works = getattr(after, "report", {}).get("ending") == "completed"
    assert works == (name not in unforkable.MODULES), after
