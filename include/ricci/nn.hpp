// Neural-network ops, in `ricci::nn::functional`, with PyTorch's names, arguments and results.
#pragma once
