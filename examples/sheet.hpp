#pragma once

#include <ricci/ricci.hpp>

/// The first images of a stack, in rows and columns.
inline ricci::Tensor sheet_of(const ricci::Tensor& images) {
  constexpr std::int64_t kImagesPerSide = 12;
  const std::int64_t height = images.size(1);
  const std::int64_t width = images.size(2);
  return images.slice(0, {.stop = kImagesPerSide * kImagesPerSide})
      .reshape({kImagesPerSide, kImagesPerSide, height, width})
      .permute({0, 2, 1, 3})
      .reshape({kImagesPerSide * height, kImagesPerSide * width});
}
