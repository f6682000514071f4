"""Time and memory of a search, at the usual amount of training pixels and at ten times that."""

import os
import sys
import time
from tempfile import TemporaryDirectory

for megapixels in (10, 100):
    with TemporaryDirectory() as out:
        options = f"--megapixels {megapixels} --iterations 300 --runs 1 --jobs 1".split()
        start = time.perf_counter()
        command = [sys.executable, "-m", "fastgen", "search", "--out", out, *options]
        *_, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    print(f"{megapixels} MPix: {time.perf_counter() - start:.0f} s, {usage.ru_maxrss >> 10} MB")
