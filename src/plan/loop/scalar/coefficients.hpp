// Written by scripts/fit_polynomials.py. Beside each fit stands its largest weighted error.
#pragma once

#include <array>

#include "plan/loop/scalar/floats.hpp"

namespace ricci::plan::scalar {

// ln(2) as a sum
inline constexpr std::array kLn2PartsSingle = {0x1.62e4p-1, 0x1.7f7d1cp-20};
inline constexpr std::array kLn2PartsWide = {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43};
inline constexpr Polynomial kLn2Parts = {kLn2PartsSingle, kLn2PartsWide};

// pi as a sum
inline constexpr std::array kPiPartsSingle = {0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee59dap-49};
inline constexpr std::array kPiPartsWide = {0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53,
                                            -0x1.f1976b7ed8fbcp-109};
inline constexpr Polynomial kPiParts = {kPiPartsSingle, kPiPartsWide};

// pi in parts whose products are exact
inline constexpr std::array kShortPiPartsWide = {0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2ep-68,
                                                 0x1.b839a252049c1p-103};
inline constexpr Polynomial kShortPiParts = {{}, kShortPiPartsWide};

// e^x = 1 + x P(x): 2^-23.4 and 2^-57.9
inline constexpr std::array kExpSingle = {0x1.fffff6p-1, 0x1.fffdc4p-2, 0x1.555a7cp-3,
                                          0x1.573acep-5, 0x1.0fa26p-7};
inline constexpr std::array kExpWide = {0x1p+0,
                                        0x1.000000000000ap-1,
                                        0x1.555555555550ap-3,
                                        0x1.5555555550781p-5,
                                        0x1.1111111124dc3p-7,
                                        0x1.6c16c18442b55p-10,
                                        0x1.a01a01362ff41p-13,
                                        0x1.a01999ed8405ep-16,
                                        0x1.71df104f03a1bp-19,
                                        0x1.28ad7f5d77063p-22,
                                        0x1.ad9ac413adcabp-26};
inline constexpr Polynomial kExp = {kExpSingle, kExpWide};

// 2^x = 1 + x P(x): 2^-23.4 and 2^-57.8
inline constexpr std::array kExp2Single = {0x1.62e42ap-1, 0x1.ebf9c2p-3, 0x1.c6b6dcp-5,
                                           0x1.3ce8cp-7, 0x1.5bd898p-10};
inline constexpr std::array kExp2Wide = {
    0x1.62e42fefa39efp-1,  0x1.ebfbdff82c59cp-3,  0x1.c6b08d704a0d4p-5,  0x1.3b2ab6fba11e6p-7,
    0x1.5d87fe78b3bedp-10, 0x1.4309130c05e44p-13, 0x1.ffcbfbf8a620fp-17, 0x1.62bfcdcf7536ap-20,
    0x1.b5260de07a414p-24, 0x1.e611be3b070a6p-28, 0x1.e80ea110e68e1p-32};
inline constexpr Polynomial kExp2 = {kExp2Single, kExp2Wide};

// e^x - 1 = x + x² P(x): 2^-26.1 and 2^-55.6
inline constexpr std::array kExpm1Single = {0x1.fffffep-2, 0x1.5554b4p-3, 0x1.5556f2p-5,
                                            0x1.122544p-7, 0x1.6b9c54p-10};
inline constexpr std::array kExpm1Wide = {
    0x1.0000000000005p-1,  0x1.555555555554ep-3,  0x1.555555555225cp-5,  0x1.111111111514cp-7,
    0x1.6c16c17ecf585p-10, 0x1.a01a0185ed391p-13, 0x1.a019a7b57a2edp-16, 0x1.71de68ef5dc87p-19,
    0x1.28a1908956b3fp-22, 0x1.ae955fd5a48a3p-26};
inline constexpr Polynomial kExpm1 = {kExpm1Single, kExpm1Wide};

// (e^2x - 1) / 2 = x + x² P(x): 2^-26.1 and 2^-55.6
inline constexpr std::array kTanhSingle = {0x1.fffffep-1, 0x1.5554b4p-1, 0x1.5556f2p-2,
                                           0x1.122544p-3, 0x1.6b9c54p-5};
inline constexpr std::array kTanhWide = {
    0x1.0000000000005p+0,  0x1.555555555554ep-1, 0x1.555555555225cp-2, 0x1.111111111514cp-3,
    0x1.6c16c17ecf585p-5,  0x1.a01a0185ed391p-7, 0x1.a019a7b57a2edp-9, 0x1.71de68ef5dc87p-11,
    0x1.28a1908956b3fp-13, 0x1.ae955fd5a48a3p-16};
inline constexpr Polynomial kTanh = {kTanhSingle, kTanhWide};

// sinh(x) = x + x³ P(x²): 2^-25.3 and 2^-61.8
inline constexpr std::array kSinhSingle = {0x1.555598p-3, 0x1.10f768p-7, 0x1.ab3fdp-13};
inline constexpr std::array kSinhWide = {
    0x1.5555555555556p-3,  0x1.111111111101ep-7,  0x1.a01a01a0372cdp-13, 0x1.71de3a3afa95cp-19,
    0x1.ae64700568b94p-26, 0x1.6116eb6ffa757p-33, 0x1.b5cc4421aa85cp-41};
inline constexpr Polynomial kSinh = {kSinhSingle, kSinhWide};

// F32: log(1 + x) = x + x² P(x). F64: 2 atanh(s) = 2s + s³ P(s²): 2^-25.0 and 2^-59.5
inline constexpr std::array kLogSingle = {-0x1.fffffap-2, 0x1.5556f2p-2,  -0x1.0004aap-2,
                                          0x1.98d31cp-3,  -0x1.535b9cp-3, 0x1.318132p-3,
                                          -0x1.250a66p-3, 0x1.65e20ap-4};
inline constexpr std::array kLogWide = {
    0x1.5555555555592p-1, 0x1.999999997ff29p-2, 0x1.24924941e0a92p-2, 0x1.c71c52145e79fp-3,
    0x1.74663d0bb2905p-3, 0x1.39a1e21bbdf8fp-3, 0x1.2f04230a170acp-3};
inline constexpr Polynomial kLog = {kLogSingle, kLogWide};

// 2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²): 2^-73.5
inline constexpr std::array kLongLogWide = {
    0x1.9999999999996p-2, 0x1.2492492492f51p-2, 0x1.c71c71c59689ap-3, 0x1.745d18295d275p-3,
    0x1.3b1364c673536p-3, 0x1.11206fc37ee36p-3, 0x1.de3d52cbba66ep-4, 0x1.eac6e5e0acbc4p-4};
inline constexpr Polynomial kLongLog = {{}, kLongLogWide};

// log2(1 + x) = x P(x): 2^-33.2
inline constexpr std::array kLog2OfSingleWide = {
    0x1.71547652efd3ep+0, -0x1.7154767bb6022p-1, 0x1.ec709bfedc3cfp-2, -0x1.715435e2377f8p-2,
    0x1.2777337d735bep-2, -0x1.ec8d77aa6e4efp-3, 0x1.a615a393d29c1p-3, -0x1.6eafcfdeef829p-3,
    0x1.45a468730aba3p-3, -0x1.4183e2d3f223dp-3, 0x1.3d1e5dabdd16ep-3, -0x1.618b2bc542639p-4};
inline constexpr Polynomial kLog2OfSingle = {{}, kLog2OfSingleWide};

// cbrt(1 + x) = P(x): 2^-13.1 and 2^-15.7
inline constexpr std::array kCbrtSingle = {0x1.fff236p-1,  0x1.559302p-2,  -0x1.bb3c64p-4,
                                           0x1.de20cap-5,  -0x1.a5a8f4p-5, 0x1.7ae1d6p-5,
                                           -0x1.7808c6p-6, 0x1.1d29d2p-8};
inline constexpr std::array kCbrtWide = {
    0x1.0001019fa3376p+0,  0x1.55720668c93b9p-2, -0x1.c9cafe48158abp-4, 0x1.ef2e68deb8526p-5,
    -0x1.2600a5793ce95p-5, 0x1.00649a4c042fdp-5, -0x1.30393c1b802c2p-5, 0x1.e4a8201d25fd2p-6,
    -0x1.870c3e9c65ep-7,   0x1.eacad0e3522c9p-10};
inline constexpr Polynomial kCbrt = {kCbrtSingle, kCbrtWide};

// sin(x) = x + x³ P(x²): 2^-27.1 and 2^-61.3
inline constexpr std::array kSinSingle = {-0x1.55554cp-3, 0x1.110edp-7, -0x1.9f6df4p-13,
                                          0x1.5d9318p-19};
inline constexpr std::array kSinWide = {
    -0x1.5555555555555p-3,  0x1.11111111110c5p-7,  -0x1.a01a01a014927p-13, 0x1.71de3a527c2a5p-19,
    -0x1.ae6454c15603fp-26, 0x1.6123c7c22ca81p-33, -0x1.ae420c8108137p-41, 0x1.8808e921fd57fp-49};
inline constexpr Polynomial kSin = {kSinSingle, kSinWide};

// tan(x) = x + x³ P(x²): 2^-29.2 and 2^-55.6
inline constexpr std::array kTanSingle = {0x1.555562p-2, 0x1.110d06p-3, 0x1.baf64ap-5,
                                          0x1.5b8dc4p-6, 0x1.6936cp-7,  -0x1.489dfap-13,
                                          0x1.26fe74p-8};
inline constexpr std::array kTanWide = {
    0x1.55555555554c1p-2,   0x1.111111111b696p-3,  0x1.ba1ba1b2095fep-5,   0x1.664f4a1939ed9p-6,
    0x1.226e06174966ep-7,   0x1.d6dae8f38262cp-9,  0x1.7d46da032d92fp-10,  0x1.38a53375584cfp-11,
    0x1.caa93b851f0f7p-13,  0x1.2e0702dcbfdbdp-13, -0x1.351abcc21cfedp-15, 0x1.9f2711aa82e19p-14,
    -0x1.a336c1e503f8ap-15, 0x1.726a31dac07dp-16};
inline constexpr Polynomial kTan = {kTanSingle, kTanWide};

// asin(x) = x + x³ P(x²): 2^-27.6 and 2^-55.9
inline constexpr std::array kAsinSingle = {0x1.5555c8p-3, 0x1.330204p-4, 0x1.747bb8p-5,
                                           0x1.8c3e5p-6, 0x1.595c6p-5};
inline constexpr std::array kAsinWide = {
    0x1.555555555539p-3,  0x1.333333336e80ep-4, 0x1.6db6db427a60bp-5,  0x1.f1c72c38f429ep-6,
    0x1.6e89f440db34ep-6, 0x1.1c6be19a1729dp-6, 0x1.c6fdc2ae976fdp-7,  0x1.8ec2f5ba1ec93p-7,
    0x1.abcf9a394157bp-8, 0x1.3ff47ee2194e7p-6, -0x1.09d2e48cf1ac4p-6, 0x1.056d55313e3c9p-5};
inline constexpr Polynomial kAsin = {kAsinSingle, kAsinWide};

// atan(x) = x + x³ P(x²): 2^-25.8 and 2^-57.6
inline constexpr std::array kAtanSingle = {-0x1.5554dcp-2, 0x1.9978eep-3,  -0x1.230ab2p-3,
                                           0x1.b4dffep-4,  -0x1.355464p-4, 0x1.61f8bcp-5,
                                           -0x1.0c262ap-6, 0x1.7ec704p-9};
inline constexpr std::array kAtanWide = {
    -0x1.5555555555526p-2, 0x1.99999999955b2p-3,  -0x1.249249237f4f1p-3,  0x1.c71c717fcd774p-4,
    -0x1.745d11ae53af4p-4, 0x1.3b136698c830cp-4,  -0x1.110e511cba65ep-4,  0x1.e1bba5fd6418p-5,
    -0x1.ae5e710187a71p-5, 0x1.82dad237cf56dp-5,  -0x1.59a3f246b2c22p-5,  0x1.2c2e44d1f5c2bp-5,
    -0x1.e9f9c7fe972ddp-6, 0x1.683c7afd63315p-6,  -0x1.c78f4552eeea5p-7,  0x1.d7b8765e350a4p-8,
    -0x1.7a38f26e378d7p-9, 0x1.b3f9f0302cd57p-11, -0x1.3f359d7da5499p-13, 0x1.bbec9b10f55c7p-17};
inline constexpr Polynomial kAtan = {kAtanSingle, kAtanWide};

// y = x + x P(x²). F32: erf(x) = y / sqrt(1 + y²). F64: erf(x) = y: 2^-24.6 and 2^-56.0
inline constexpr std::array kErfSingle = {0x1.06ebaep-3,  0x1.5e6edap-2,   0x1.49a58ap-4,
                                          0x1.9c8d54p-7,  0x1.7eb6dcp-10,  0x1.87f6e6p-14,
                                          0x1.a515d2p-16, -0x1.aad38cp-20, 0x1.d59b0ap-23};
inline constexpr std::array kErfWide = {
    0x1.06eba8214db68p-3,  -0x1.812746b03799dp-2,  0x1.ce2f21a03f88fp-4,  -0x1.b82ce311a800bp-6,
    0x1.565bccee8aac6p-8,  -0x1.c02daea6247p-11,   0x1.f9a294a44abd1p-14, -0x1.f4c8079664a3p-17,
    0x1.b96984b0e86efp-20, -0x1.5b7f611be5f51p-23, 0x1.d37664bb42d77p-27, -0x1.a0e30b2ef2907p-31};
inline constexpr Polynomial kErf = {kErfSingle, kErfWide};

// erfcx(x) (1 + 2x) = 1 + w P(w - 1/2), with w = x / (x + 2), or x / (x + 3) in F64: 2^-25.8 and
// 2^-56.7
inline constexpr std::array kErfcxSingle = {
    0x1.1ba03ap-1, -0x1.7a9db6p+0, 0x1.a133p+0,    -0x1.44e374p-1, -0x1.dcb602p-2, 0x1.ab2648p-2,
    0x1.1aeeaep-2, -0x1.df5308p-3, -0x1.e9d808p-3, 0x1.56cec2p-4,  0x1.340f02p-3};
inline constexpr std::array kErfcxWide = {
    0x1.03148b5f9261dp-1,  -0x1.8df4cdbd61a96p+0, 0x1.5d40a2324c5c2p+1,  -0x1.b0fdddbee44f5p+1,
    0x1.79703b437ff9bp+1,  -0x1.86984b2e39968p+0, 0x1.2387225dd5b1ep-7,  0x1.426c15306fc94p-1,
    -0x1.2b789a31ecef4p-2, -0x1.b58adb483c015p-3, 0x1.b203417091f8cp-3,  0x1.6ac4b44b6daacp-4,
    -0x1.17bb35a34e199p-3, -0x1.cc02da2c5eeedp-5, 0x1.69dd8255e6965p-4,  0x1.a0d7b584cbcc7p-5,
    -0x1.c310c985fdbf2p-5, -0x1.a66c5c087c049p-5, 0x1.de5eea61478e3p-6,  0x1.8d9960cb1ef3cp-5,
    -0x1.50f9eb3c07f66p-7, -0x1.22eda71700c6p-5,  0x1.3643b4470d79fp-10, 0x1.d652e06f99c78p-7};
inline constexpr Polynomial kErfcx = {kErfcxSingle, kErfcxWide};

// erfinv(x) / x = 1 + P(w), or 1 + P(w - 2) in F64, with w = -log(1 - x²): 2^-26.0 and 2^-56.3
inline constexpr std::array kErfinvMiddleSingle = {-0x1.d203bap-4, 0x1.db2a42p-3,   0x1.7a541ap-7,
                                                   -0x1.30d57cp-9, -0x1.24ab1ap-13, 0x1.c46014p-15,
                                                   -0x1.ee95p-23,  -0x1.d9131cp-21, 0x1.268b08p-24};
inline constexpr std::array kErfinvMiddleWide = {
    0x1.8244b4540a1adp-2,   0x1.ff8666bb1460ep-3,   -0x1.01f7f04aa4062p-9,  -0x1.bb9627a1f13d8p-10,
    0x1.c4dab7c5f7d7cp-13,  0x1.fcca0b2e838aep-18,  -0x1.471ec4d5f819dp-18, 0x1.5450989b9f919p-22,
    0x1.289ea1f12fe2ap-24,  -0x1.bb1ac7f97ddf7p-27, -0x1.19d5c7fee6091p-32, 0x1.4329c3bee825ep-32,
    -0x1.7591a6cfd64b3p-36, -0x1.309b681d06298p-38, 0x1.dbe902727fe27p-41,  0x1.272e36be956b4p-46,
    -0x1.61fb7e382e352p-46, 0x1.a0bb82a6a44ap-50,   0x1.43cfe9a9344b5p-52,  -0x1.05213f7ee4286p-54,
    0x1.8c66c2db92d1fp-62,  0x1.11a7cf763b2f7p-60,  -0x1.063b91b9d79fdp-63, 0x1.4e80078c6f626p-68};
inline constexpr Polynomial kErfinvMiddle = {kErfinvMiddleSingle, kErfinvMiddleWide};

// erfinv(x) / x = P(sqrt(w) - 2.5), or P(sqrt(w) - 3.5) in F64: 2^-25.5 and 2^-56.3
inline constexpr std::array kErfinvTailSingle = {
    0x1.2b0042p+1,  0x1.f6ec78p-1,   0x1.204b52p-5, -0x1.fe7178p-6,  0x1.31debap-6,
    -0x1.53001ep-8, -0x1.e5047ep-10, 0x1.3163eap-9, -0x1.c5b11cp-11, 0x1.f6bb58p-14};
inline constexpr std::array kErfinvTailWide = {
    0x1.aaf1322b93118p+1,   0x1.01e2ec29befe3p+0,   0x1.ad81627d24b95p-9,   -0x1.0e6cab0e33111p-9,
    0x1.1ea49da12cd43p-10,  -0x1.6470b559eb875p-11, 0x1.c3b245a5d6c14p-12,  -0x1.d80be4fe99837p-13,
    0x1.48eef02e90db3p-14,  -0x1.6fe4826151798p-18, -0x1.c125201b4d9b7p-17, 0x1.3bbd213b4c884p-17,
    -0x1.80d0efceb99fbp-19, -0x1.40f826bb2d43fp-23, 0x1.3629417b3aa5fp-21,  -0x1.217fde77e8587p-22,
    0x1.757e80f814fe2p-25,  0x1.43661a0f48c8bp-26,  -0x1.05f399ab9304fp-26, 0x1.485c3d361c2bdp-28,
    -0x1.32d8d37b49681p-32, -0x1.0ca1c423c31e9p-31, 0x1.26e52ad5234eap-32,  -0x1.21a6c8d4df948p-34,
    0x1.fe0606e3ef231p-42,  0x1.8e9afeb5ecaaep-38,  -0x1.2a71ee60a852cp-39, 0x1.c76967e812bedp-42,
    -0x1.79c559dbc6f1p-45,  0x1.0f6576bde03c1p-49};
inline constexpr Polynomial kErfinvTail = {kErfinvTailSingle, kErfinvTailWide};

}  // namespace ricci::plan::scalar
