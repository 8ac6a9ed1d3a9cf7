import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import separatrix
from separatrix.native.machine_code import portable_target
from tests.servers import find_program

HEADER = "from separatrix.native.compiled import compiled\n"
INNER = HEADER + "@compiled\ndef inner(x: int):\n    return x + {}\n"
OUTER = HEADER + "from inner import inner\n@compiled\ndef outer(x: int):\n    return inner(x)\n"
SCRIPT = """
from separatrix import logs
logs.configure("info")
from outer import outer
print(outer(1), len(outer.stats.cache_misses))
"""
HOMELESS = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}


@pytest.fixture
def run(tmp_path):
    """Gives outer(1), and whether anything had to be compiled."""
    (tmp_path / "inner.py").write_text(INNER.format(1))
    (tmp_path / "outer.py").write_text(OUTER)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}

    def run_(**variables):
        command = [sys.executable, "-B", "-c", SCRIPT]
        variables = kept | HOMELESS | {"TMPDIR": str(tmp_path)} | variables
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        result, misses = map(int, done.stdout.split())
        assert ("Compiling" in done.stderr) == (misses > 0)
        return result, misses > 0

    return run_


def test_a_change_to_a_function_recompiles_its_callers_in_other_files(run, tmp_path):
    assert run() == (2, True)
    (tmp_path / "inner.py").write_text(INNER.format(2))
    assert run() == (3, True)


def test_a_caller_is_compiled_against_code_that_was_loaded(run, tmp_path):
    run()
    (tmp_path / "outer.py").write_text(OUTER.replace("inner(x)", "inner(x) + inner(2 * x)"))
    assert [run(), run()] == [(5, True), (5, False)]


def test_with_no_home_and_no_right_to_write_code_is_kept_in_a_private_folder(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # not even root can write into this
    assert run() == (2, True)
    assert run() == (2, False)
    [folder] = tmp_path.glob("separatrix-code-*")
    folder.chmod(0o777)
    assert run() == (2, True)


def test_damaged_code_is_compiled_again_once(run, tmp_path):
    run()
    empty, flipped = (next(tmp_path.glob(f"*/{name}")) for name in ("inner*.nbi", "outer*.nbc"))
    empty.write_bytes(b"")
    content = bytearray(flipped.read_bytes())
    content[len(content) // 4] ^= 1
    flipped.write_bytes(content)
    assert [run(), run()] == [(2, True), (2, False)]


def test_the_portable_target_is_the_best_that_the_processor_runs():
    v3 = ["avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"]
    v4 = [*v3, "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"]
    for features, target in [(["avx"], "v2"), (v3, "v3"), (v4[:-1], "v3"), (v4, "v4")]:
        assert portable_target("x86_64", dict.fromkeys(features, True)) == f"x86-64-{target}"
    assert portable_target("x86_64", dict.fromkeys(v4, False)) == "x86-64-v2"
    assert portable_target("aarch64", {"neon": True}) == "generic"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates an older x86-64")
def test_polars_runs_without_avx2_and_uses_it_where_it_can():
    script = """
from separatrix.native.machine_code import configure_polars
configure_polars()
import polars, sys
print(polars.read_csv(b"a\\n1\\n2")["a"].sum(), "_polars_runtime_compat" in sys.modules)
"""
    pinning = ("POLARS_", "OPENBLAS_")  # these may name this machine's processor
    variables = {name: value for name, value in os.environ.items() if not name.startswith(pinning)}

    def run_on(*emulator):
        command = [*emulator, sys.executable, "-c", script]
        return subprocess.check_output(command, env=variables, text=True).split()

    assert run_on(find_program("qemu-x86_64"), "-cpu", "Nehalem") == ["3", "True"]
    assert run_on() == ["3", str(" avx2 " not in Path("/proc/cpuinfo").read_text())]


def test_starting_loads_all_compiled_code_so_that_no_request_waits_for_the_compiler():
    script = "import sys, separatrix.api.app; print(*sys.modules)"
    for _ in range(2):  # the first may have to compile, which loads more
        loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    root = Path(separatrix.__file__).parent
    compiling = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in root.rglob("*.py")
        if b"@compiled" in path.read_bytes()
    }
    assert compiling
    assert not {"scipy.linalg", "polars", "matplotlib", "alembic"} & set(loaded)
    assert compiling - set(loaded) == set()
