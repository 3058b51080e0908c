/* Dynamic time warping of n by m values, as a plain loop. It fills the table `d`. */
#include <math.h>

static float least(float a, float b) { return a < b ? a : b; }

void warp(const float* a, const float* b, float* d, long n, long m) {
  for (long i = 0; i < n; ++i) {
    for (long j = 0; j < m; ++j) {
      float best = i + j == 0 ? 0 : INFINITY;
      if (i > 0) best = d[(i - 1) * m + j];
      if (i > 0 && j > 0) best = least(best, d[(i - 1) * m + j - 1]);
      if (j > 0) best = least(best, d[i * m + j - 1]);
      d[i * m + j] = fabsf(a[i] - b[j]) + best;
    }
  }
}
