import warnings

import pytest
from sklearn.utils.parallel import Parallel, delayed

from sinterwatch.training.sinter.workers import fitting_pool


def test_only_real_warnings_leave_the_fitting_threads():
    def fit():
        warnings.resetwarnings()  # as another thread's forest does for a moment
        Parallel()(delayed(abs)(n) for n in range(2))
        warnings.warn("did not converge", stacklevel=1)

    with pytest.warns(UserWarning) as heard, fitting_pool() as pool:
        pool.submit(fit).result()
    assert [str(each.message) for each in heard] == ["did not converge"]
