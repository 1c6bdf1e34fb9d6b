// Loops over many samples are compiled for each common kind of source, so that they hold no tests for it. A
// reader also gives the greatest sample that a pixel has `stored`, or NaN, unless those have 8 bits.
#pragma once

#include "kernels/cuda/samples.cuh"
#include "kernels/source.h"

// Samples that need no conversion.
template <SampleType TYPE> struct ReadyReader {
    static constexpr bool MAY_HAVE_GAPS = TYPE == SAMPLE_F32, IS_LIGHT = true, IS_WHOLE = TYPE != SAMPLE_F32;
    const Image &image;
    int frame;

    MEMBER float operator()(int x, int y) const {
        return gray_sample(image_row(&image, (size_t)frame, y), TYPE, x);
    }

    MEMBER float stored(int x, int y) const { return TYPE == SAMPLE_U8 ? 0 : (*this)(x, y); }
};

// Gray frames of 16 bits with --dark, --flat or --mask, and no other correction.
struct DarkFlatReader {
    static constexpr bool MAY_HAVE_GAPS = true, IS_LIGHT = true, IS_WHOLE = false;
    const Image &image;
    const float *dark, *gain;
    int frame;

    MEMBER float operator()(int x, int y) const {
        const size_t row = (size_t)y * (size_t)image.width;
        return finite_or_nan((stored(x, y) - (dark + row)[x]) * (gain + row)[x]);
    }

    MEMBER float stored(int x, int y) const {
        return sample_at(image_row(&image, (size_t)frame, y), SAMPLE_U16, x);
    }
};

// Colours of 8 bits that no option corrects.
struct ColourReader {
    static constexpr bool MAY_HAVE_GAPS = false, IS_LIGHT = true, IS_WHOLE = false;
    const Image &image;
    GraySettings mixing;
    int frame;

    MEMBER float operator()(int x, int y) const {
        GraySettings plain = mixing;
        plain.has_invalid = false;
        return mixed_sample(&plain, image_row(&image, (size_t)frame, y), SAMPLE_U8, 3, x) + 0.0F;
    }

    MEMBER float stored(int /*x*/, int /*y*/) const { return 0; }
};

// A mosaic of 16 bits that no option corrects.
struct MosaicReader {
    static constexpr bool MAY_HAVE_GAPS = false, IS_LIGHT = false, IS_WHOLE = false;
    const Image &image;
    GraySettings mixing;
    int frame;

    MEMBER float operator()(int x, int y) const {
        float around[9];
        UNROLL
        for (int i = 0; i < 9; i++)
            around[i] = sample_at(image_row(&image, (size_t)frame, mosaic_index(y + i / 3 - 1, image.height)),
                                  SAMPLE_U16, mosaic_index(x + i % 3 - 1, image.width));
        return demosaiced_whole(mosaic_weights(&mixing, x, y), around);
    }

    MEMBER float stored(int x, int y) const {
        return sample_at(image_row(&image, (size_t)frame, y), SAMPLE_U16, x);
    }
};

struct AnyReader {
    static constexpr bool MAY_HAVE_GAPS = true, IS_LIGHT = false, IS_WHOLE = false;
    const Samples &source;
    GraySettings mixing;
    int frame;

    MEMBER float operator()(int x, int y) const { return converted_pixel(&source, &mixing, frame, x, y); }
    MEMBER float stored(int x, int y) const { return stored_at(&source, frame, x, y); }
};

// Calls `use` with a reader of the signal, which takes gray values from `image` if that has data.
template <typename Use>
INLINE void with_reader(const Samples &source, const Image &image, Signal signal, int frame, Use use) {
    const Image &stored = source.stored;
    const GraySettings mixing = signal_mixing(&source, signal);
    const bool is_ready = signal == SIGNAL_GRAY && image.data;
    if (is_ready && image.type == SAMPLE_U16)
        use(ReadyReader<SAMPLE_U16>{image, frame});
    else if (is_ready && image.type == SAMPLE_U8)
        use(ReadyReader<SAMPLE_U8>{image, frame});
    else if (is_ready)
        use(ReadyReader<SAMPLE_F32>{image, frame});
    else if (stored.type == SAMPLE_U8 && stored.channels == 3 && is_uncorrected(&source))
        use(ColourReader{stored, mixing, frame});
    else if (stored.type == SAMPLE_U16 && mixing.is_mosaic && is_uncorrected(&source))
        use(MosaicReader{stored, mixing, frame});
    else if (stored.type == SAMPLE_U16 && stored.channels == 1 && mixing.dark && !mixing.is_mosaic &&
             !mixing.has_invalid && !source.unlit.data && !mixing.is_per_line && mixing.dark_shift == 0)
        use(DarkFlatReader{stored, mixing.dark, mixing.gain, frame});
    else
        use(AnyReader{source, mixing, frame});
}
