// The whole of Ricci's C++ API.
#pragma once

#include "ricci/device.hpp"
#include "ricci/dtype.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/error.hpp"
#include "ricci/formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/io.hpp"
#include "ricci/nn.hpp"
#include "ricci/number.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"
#include "ricci/scans.hpp"
#include "ricci/shape.hpp"
#include "ricci/tensor.hpp"
