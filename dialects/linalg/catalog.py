"""The whole dialect. Most of its named ops are derived here, each from one line of a table."""

from __future__ import annotations

from dialects.linalg import scalars
from dialects.linalg.composite import (
    Softmax,
    WinogradFilterTransform,
    WinogradInputTransform,
    WinogradOutputTransform,
)
from dialects.linalg.families import (
    Arithmetic,
    BatchReduceMatmul,
    Contract,
    Convolution,
    Elementwise,
    FillRng2D,
    Pooling,
    QuantizedConvolution,
    QuantizedProduct,
)
from dialects.linalg.named import Named, Product
from dialects.linalg.relayout import Pack, Unpack
from dialects.linalg.signature import IndexSignature
from ir.definition import OpMeta

__all__ = [
    "BatchReduceMatmul",
    "Contract",
    "Elementwise",
    "FillRng2D",
    "Pack",
    "Softmax",
    "Unpack",
    "WinogradFilterTransform",
    "WinogradInputTransform",
    "WinogradOutputTransform",
]

PRODUCTS = {
    "batch_matvec": "bmk: b m k, b k -> b m",
    "batch_vecmat": "bnk: b k, b k n -> b n",
    "mmt4d": "MNKmnk: M K m k, N K n k -> M N m n",
    "batch_mmt4d": "bMNKmnk: b M K m k, b N K n k -> b M N m n",
    "conv_1d": "wx: w+x, x -> w",
    "conv_2d": "hwyx: h+y w+x, y x -> h w",
    "conv_3d": "dhwzyx: d+z h+y w+x, z y x -> d h w",
}

QUANTIZED_PRODUCTS = {
    "quantized_matmul": "mnk: m k, k n -> m n",
    "quantized_batch_matmul": "bmnk: b m k, b k n -> b m n",
}

# d, h and w run over the output, and z, y and x over the window.
CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nwfxc: n w+x c, x c f -> n w f",
    "conv_1d_ncw_fcw": "nfwcx: n c w+x, f c x -> n f w",
    "conv_2d_nhwc_hwcf": "nhwfyxc: n h+y w+x c, y x c f -> n h w f",
    "conv_2d_nhwc_fhwc": "nhwfyxc: n h+y w+x c, f y x c -> n h w f",
    "conv_2d_nchw_fchw": "nfhwcyx: n c h+y w+x, f c y x -> n f h w",
    "conv_2d_ngchw_fgchw": "ngfhwcyx: n g c h+y w+x, f g c y x -> n g f h w",
    "conv_2d_ngchw_gfchw": "ngfhwcyx: n g c h+y w+x, g f c y x -> n g f h w",
    "conv_2d_nhwgc_gfhwc": "nhwgfyxc: n h+y w+x g c, g f y x c -> n h w g f",
    "conv_3d_ndhwc_dhwcf": "ndhwfzyxc: n d+z h+y w+x c, z y x c f -> n d h w f",
    "conv_3d_ncdhw_fcdhw": "nfdhwczyx: n c d+z h+y w+x, f c z y x -> n f d h w",
    "depthwise_conv_1d_nwc_wc": "nwcx: n w+x c, x c -> n w c",
    "depthwise_conv_1d_ncw_cw": "nwcx: n c w+x, c x -> n c w",
    "depthwise_conv_1d_nwc_wcm": "nwcmx: n w+x c, x c m -> n w c m",
    "depthwise_conv_2d_nhwc_hwc": "nhwcyx: n h+y w+x c, y x c -> n h w c",
    "depthwise_conv_2d_nchw_chw": "nhwcyx: n c h+y w+x, c y x -> n c h w",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmyx: n h+y w+x c, y x c m -> n h w c m",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwzyxc: n d+z h+y w+x c, z y x c -> n d h w c",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwzyxc: n c d+z h+y w+x, c z y x -> n c d h w",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmzyxc: n d+z h+y w+x c, z y x c m -> n d h w c m",
}

WITH_QUANTIZED_FORM = (
    "conv_2d_nhwc_hwcf",
    "conv_2d_nhwc_fhwc",
    "conv_2d_nchw_fchw",
    "conv_2d_ngchw_gfchw",
    "conv_2d_nhwgc_gfhwc",
    "conv_3d_ndhwc_dhwcf",
    "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_2d_nhwc_hwcm",
)

# For each layout, its indices and the ways in which it is pooled.
POOLINGS = {
    "nwc": ("nwcx: n w+x c, x -> n w c", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncwx: n c w+x, x -> n c w", "sum max"),
    "nhwc": ("nhwcyx: n h+y w+x c, y x -> n h w c", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwyx: n c h+y w+x, y x -> n c h w", "sum max"),
    "ndhwc": ("ndhwczyx: n d+z h+y w+x c, z y x -> n d h w c", "sum max min"),
}

# The scalar function behind a word in an op's name, where the two differ.
FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}

ARITHMETIC = f"{scalars.UNARY} add sub mul div div_unsigned max min powf select"


def _declare(name: str, family: type[Named], detail: str, **members: object) -> None:
    class_name = name.title().replace("_", "")
    members |= {"__doc__": f"{family.__doc__} Here: `{detail}`.", "__module__": __name__}
    globals()[class_name] = OpMeta(class_name, (family,), members, name=f"linalg.{name}")


def _declare_all() -> None:
    quantized = {f"{name}_q": CONVOLUTIONS[name] for name in WITH_QUANTIZED_FORM}
    tables: dict[type[Named], dict[str, str]] = {
        Product: PRODUCTS,
        Convolution: CONVOLUTIONS,
        QuantizedProduct: QUANTIZED_PRODUCTS,
        QuantizedConvolution: quantized,
    }
    for family, table in tables.items():
        # The two zero points are scalar inputs, which have no indices.
        arrow = ", , ->" if issubclass(family, QuantizedProduct) else " ->"
        for name, text in table.items():
            _declare(name, family, text, signature=IndexSignature(text.replace(" ->", arrow)))
    for layout, (text, ways) in POOLINGS.items():
        for way in ways.split():
            members = {"signature": IndexSignature(text), "function": FUNCTIONS.get(way, way)}
            _declare(f"pooling_{layout}_{way}", Pooling, f"{way} over {text}", **members)
    for name in ARITHMETIC.split():
        _declare(name, Arithmetic, name, function=FUNCTIONS.get(name, name))


_declare_all()
