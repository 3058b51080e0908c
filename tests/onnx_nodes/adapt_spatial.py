"""Convolutions, pooling, padding and resizing."""

import math

from adapters import Unsupported, adapts

import ricci as rc
from ricci.nn import functional as F


def for_rank(name, x):
    return getattr(F, f"{name}{x.ndim - 2}d")


def split_padding(total, auto_pad):
    less = total // 2
    return (total - less, less) if auto_pad == "SAME_LOWER" else (less, total - less)


def pairs_of(pads):
    half = len(pads) // 2
    return list(zip(pads[:half], pads[half:], strict=True))


def last_axis_first(pairs):
    return [width for pair in reversed(pairs) for width in pair]


class Window:
    """The attributes that convolutions and pools share. `pads` has a pair for each axis."""

    def __init__(self, x, kernel_shape, strides=None, dilations=None, pads=None, auto_pad="NOTSET"):
        rank = x.ndim - 2
        self.kernel = list(kernel_shape)
        self.strides = strides or [1] * rank
        self.dilations = dilations or [1] * rank
        self.spans = [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]
        self.pads = pairs_of(pads or [0] * 2 * rank)
        if auto_pad.startswith("SAME"):
            self.pads = [
                split_padding(max((math.ceil(size / step) - 1) * step + span - size, 0), auto_pad)
                for size, step, span in zip(x.shape[2:], self.strides, self.spans, strict=True)
            ]

    def pool_padding(self):
        """The padding as a pool's argument, if it is even and at most half of the kernel."""
        fits = all(a == b <= k // 2 for (a, b), k in zip(self.pads, self.kernel, strict=True))
        return [before for before, _ in self.pads] if fits else None

    def padded(self, x, value=0):
        return F.pad(x, last_axis_first(self.pads), value=value)

    def require_no_dilation(self):
        if set(self.dilations) != {1}:
            raise Unsupported("average and Lp pools have no dilation")


@adapts("Conv")
def conv(x, w, b=None, *, group=1, kernel_shape=None, **attributes):
    window = Window(x, w.shape[2:], **attributes)
    return for_rank("conv", x)(x, w, b, window.strides, window.pads, window.dilations, group)


@adapts("ConvTranspose")
def conv_transpose(
    x, w, b=None, *, group=1, kernel_shape=None, output_padding=0, output_shape=None, **attributes
):
    auto_pad = attributes.pop("auto_pad", "NOTSET")
    window = Window(x, w.shape[2:], **attributes)
    sizes = list(zip(x.shape[2:], window.strides, window.spans, strict=True))
    if auto_pad.startswith("SAME"):
        output_shape = [size * step for size, step, _ in sizes]
    if output_shape:
        excess = [
            (size - 1) * step + span - wanted
            for (size, step, span), wanted in zip(sizes, output_shape, strict=True)
        ]
        window.pads = [split_padding(max(total, 0), auto_pad) for total in excess]
        output_padding = [max(-total, 0) for total in excess]
    transposed = for_rank("conv_transpose", x)
    return transposed(x, w, b, window.strides, window.pads, output_padding, group, window.dilations)


@adapts("CausalConvWithState")
def causal_conv(x, w, b=None, past=None, *, activation="none", dilation=1):
    reach = (w.shape[2] - 1) * dilation
    whole = F.pad(x, (reach, 0)) if past is None else rc.concatenate([past, x], 2)
    y = F.conv1d(whole, w, b, dilation=dilation, groups=x.shape[1]) if x.shape[2] else x
    return y if activation == "none" else F.silu(y), whole[..., whole.shape[2] - reach :]


@adapts("MaxPool")
def max_pool(x, *, ceil_mode=0, storage_order=0, **attributes):
    window = Window(x, **attributes)
    pool = for_rank("max_pool", x)
    options = {"stride": window.strides, "dilation": window.dilations, "ceil_mode": bool(ceil_mode)}
    if (padding := window.pool_padding()) is None:
        return pool(window.padded(x, -math.inf), window.kernel, **options)
    _, at = pool(x, window.kernel, padding=padding, return_indices=True, **options)
    if storage_order:
        height, width = x.shape[2:]
        at = at % width * height + at // width
    # ONNX counts positions through the whole tensor, and not within one channel.
    planes = rc.arange(math.prod(x.shape[:2]), device=x.device)
    at = at + planes.reshape(x.shape[:2] + (1,) * (x.ndim - 2)) * math.prod(x.shape[2:])
    return pool(x, window.kernel, padding=padding, **options), at


@adapts("AveragePool")
def average_pool(x, *, ceil_mode=0, count_include_pad=0, **attributes):
    window = Window(x, **attributes)
    window.require_no_dilation()

    def pool(t, padding=0):
        options = bool(ceil_mode), bool(count_include_pad)
        return for_rank("avg_pool", x)(t, window.kernel, window.strides, padding, *options)

    if (padding := window.pool_padding()) is not None:
        return pool(x, padding)
    y = pool(window.padded(x))
    return y if count_include_pad else y / pool(window.padded(rc.ones_like(x)))


@adapts("LpPool")
def lp_pool(x, *, p=2, **attributes):
    window = Window(x, **attributes)
    window.require_no_dilation()
    return for_rank("lp_pool", x)(abs(window.padded(x)), p, window.kernel, window.strides)


@adapts("GlobalAveragePool")
def global_average_pool(x):
    return for_rank("adaptive_avg_pool", x)(x, 1)


@adapts("GlobalMaxPool")
def global_max_pool(x):
    return for_rank("adaptive_max_pool", x)(x, 1)


@adapts("GlobalLpPool")
def global_lp_pool(x, *, p=2):
    return for_rank("lp_pool", x)(abs(x), p, x.shape[2:])


@adapts("Col2Im")
def col2im(x, image_shape, block_shape, *, dilations=1, pads=None, strides=1):
    if image_shape.shape != (2,):
        raise Unsupported("fold makes images of two axes")
    pairs = pairs_of(pads or [0] * 4)
    assert all(before == after for before, after in pairs)
    padding = [before for before, _ in pairs]
    return F.fold(x, image_shape.tolist(), block_shape.tolist(), dilations, padding, strides)


@adapts("Pad")
def pad(x, pads, value=None, axes=None, *, mode="constant"):
    pairs = [(0, 0)] * x.ndim
    chosen = range(x.ndim) if axes is None else axes.tolist()
    for axis, pair in zip(chosen, pairs_of(pads.tolist()), strict=True):
        pairs[axis] = pair
    while len(pairs) > 1 and pairs[0] == (0, 0):
        pairs.pop(0)
    widths = last_axis_first(pairs)
    crops, gains = [min(width, 0) for width in widths], [max(width, 0) for width in widths]
    if mode == "constant":
        # ONNX may crop more than the input has, out of the padding at the other end.
        return F.pad(F.pad(x, gains, value=0 if value is None else value.item()), crops)
    mode = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
    return F.pad(F.pad(x, crops)[None, None], gains, mode)[0, 0]


def regroup_channels(x, groups):
    """Transposes the channels, seen as a matrix of `groups` rows."""
    return x.reshape(x.shape[0], groups, -1, *x.shape[2:]).permute(0, 2, 1, 3, 4).reshape(x.shape)


@adapts("DepthToSpace")
def depth_to_space(x, *, blocksize, mode="DCR"):
    return F.pixel_shuffle(regroup_channels(x, blocksize**2) if mode == "DCR" else x, blocksize)


@adapts("SpaceToDepth")
def space_to_depth(x, *, blocksize, mode="DCR"):
    y = F.pixel_unshuffle(x, blocksize)
    return regroup_channels(y, x.shape[1]) if mode == "DCR" else y


@adapts("Upsample")
def upsample(x, scales, *, mode):
    return F.interpolate(x, scale_factor=scales.tolist()[2:], mode=mode)


def resized_by(x, scales, sizes, axes, policy):
    """The argument of `interpolate` that says how large its result is."""
    given = (sizes if scales is None else scales).tolist()
    by_axis = dict(zip(axes or range(x.ndim), given, strict=True))
    wanted = [by_axis[axis] for axis in range(2, x.ndim)]
    if scales is not None:
        exact = [size * scale for size, scale in zip(x.shape[2:], wanted, strict=True)]
        is_whole = all(size.is_integer() for size in exact)
        return {"size": [int(size) for size in exact]} if is_whole else {"scale_factor": wanted}
    if policy != "stretch":
        ratios = [new / old for new, old in zip(wanted, x.shape[2:], strict=True)]
        ratio = min(ratios) if policy == "not_larger" else max(ratios)
        wanted = [math.floor(size * ratio + 0.5) for size in x.shape[2:]]
    return {"size": wanted}


@adapts("Resize")
def resize(x, roi=None, scales=None, sizes=None, *, mode, axes=None, **attributes):
    grid = attributes.pop("coordinate_transformation_mode", "half_pixel")
    extent = resized_by(
        x, scales, sizes, axes, attributes.pop("keep_aspect_ratio_policy", "stretch")
    )
    if mode == "cubic" or attributes.get("antialias"):
        raise Unsupported("interpolate has no cubic mode and no antialiasing")
    if mode == "nearest":
        if grid != "half_pixel" or attributes:
            raise Unsupported("interpolate has no such grid or rounding")
        if "size" not in extent:
            return F.interpolate(x, mode="nearest-exact", **extent)
        # ONNX takes the earlier of two equally near elements, which is the later in a mirror.
        return F.interpolate(x[..., ::-1, ::-1], mode="nearest-exact", **extent)[..., ::-1, ::-1]
    if grid == "pytorch_half_pixel":
        # On an axis of one element this grid takes the first, and not the middle.
        x = x[(..., *(slice(1 if size == 1 else None) for size in extent["size"]))]
    elif grid == "align_corners" and "size" not in extent:
        raise Unsupported("interpolate aligns the corners of the result, whose size is whole")
    elif grid not in ("half_pixel", "align_corners"):
        raise Unsupported("interpolate has no such grid or rounding")
    return F.interpolate(x, mode="bilinear", align_corners=grid == "align_corners", **extent)
