/* AVX-512 in portable C: SIMDe's, and the few instructions that it lacks. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE /* or the sanitized build takes minutes */
#include <simde/x86/avx512.h>

#define _mm512_maskz_cvtepu8_epi16(k, a) _mm512_maskz_mov_epi16(k, widen8(a))
#define _mm512_maskz_cvtepu16_epi32(k, a) _mm512_maskz_mov_epi32(k, widen16(a))
#define _mm512_maskz_slli_epi16(k, a, n) _mm512_maskz_mov_epi16(k, _mm512_slli_epi16(a, n))
#define _mm512_maskz_slli_epi32(k, a, n) _mm512_maskz_mov_epi32(k, _mm512_slli_epi32(a, n))
#define _mm512_maskz_srli_epi32(k, a, n) _mm512_maskz_mov_epi32(k, _mm512_srli_epi32(a, n))
#define _tzcnt_u64(mask) ((mask) ? __builtin_ctzll(mask) : 64)
#define __mmask16 uint16_t
#define __mmask32 uint32_t
#define __mmask64 uint64_t

#define WIDEN(half, bits)                                                     \
    static __m512i widen##half(__m256i a)                                     \
    {                                                                         \
        simde__m512i_private wide;                                            \
        for (int i = 0; i < 512 / bits; i++)                                  \
            wide.u##bits[i] = simde__m256i_to_private(a).u##half[i];          \
        return simde__m512i_from_private(wide);                               \
    }
#define ABOVE(bits)                                                           \
    static uint32_t _mm512_cmpgt_epu##bits##_mask(__m512i a, __m512i b)       \
    {                                                                         \
        simde__m512i_private x = simde__m512i_to_private(a), y = simde__m512i_to_private(b); \
        uint32_t mask = 0;                                                    \
        for (int i = 0; i < 512 / bits; i++)                                  \
            mask |= (uint32_t)(x.u##bits[i] > y.u##bits[i]) << i;             \
        return mask;                                                          \
    }
WIDEN(8, 16)
WIDEN(16, 32)
ABOVE(16)
ABOVE(32)
