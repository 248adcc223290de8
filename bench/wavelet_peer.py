"""`wavelet_peer.py SIDE FILE` writes a random image. With no file it prints PyWavelets' time for four levels,
and the bytes a second at which one core copies memory, reads and writes counted."""
import sys
import timeit

import numpy
import pywt

image = numpy.random.default_rng(1).random((int(sys.argv[1]),) * 2, numpy.float32)
if len(sys.argv) > 2:
    numpy.save(sys.argv[2], image)
else:
    copy = image.copy()
    print(min(timeit.repeat(lambda: pywt.wavedec2(image, "bior4.4", mode="reflect", level=4), number=1, repeat=3)),
          2 * image.nbytes / min(timeit.repeat(lambda: numpy.copyto(copy, image), number=1, repeat=5)))
