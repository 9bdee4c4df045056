from numba.core.caching import CacheImpl

from kosumi.base.jit import compiled, lean


def double(x):
    return 2 * x


def test_code_is_compiled_where_no_cache_folder_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert (compiled(double)(2), lean(double)(3)) == (4, 6)
