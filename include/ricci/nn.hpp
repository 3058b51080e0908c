// Modules in `ricci::nn`, and ops in `ricci::nn::functional`, with PyTorch's names, arguments and
// results.
#pragma once

#include "ricci/nn/activations.hpp"
#include "ricci/nn/attention.hpp"
#include "ricci/nn/audio.hpp"
#include "ricci/nn/convolution.hpp"
#include "ricci/nn/indexing.hpp"
#include "ricci/nn/init.hpp"
#include "ricci/nn/layers.hpp"
#include "ricci/nn/losses.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/nn/normalization.hpp"
#include "ricci/nn/pooling.hpp"
#include "ricci/nn/recurrent.hpp"
#include "ricci/nn/resizing.hpp"
