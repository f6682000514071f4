"""The instruction sets. To add one, add a row here and its vocabulary in templates/isa/."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    condition: str  # the preprocessor's test that a compiler can build it
    header: str = ""
    features: str = ""  # what the CPU must report at run time, as GCC's attribute spells it
    shuffles: bool = True  # whether one instruction can reorder a vector's bytes


_X86 = "defined(__x86_64__) && defined(__SSE2__) && defined(__GNUC__)"

# Fastest first.
TARGETS = (
    Target("avx512", _X86, "immintrin.h", "avx512f,avx512bw,bmi,popcnt"),
    Target("avx2", _X86, "immintrin.h", "avx2,bmi,popcnt"),
    Target("sse2", _X86, "emmintrin.h", shuffles=False),
    Target("neon", "defined(__ARM_NEON) && defined(__GNUC__)", "arm_neon.h"),
    Target("wasm", "defined(__wasm_simd128__)", "wasm_simd128.h"),
    Target("plain", "1", shuffles=False),
)
