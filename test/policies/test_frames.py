import cv2
import numpy as np
import pytest

from support.blocks import block_snapshot
from understudy.config import load_settings
from understudy.encoders.image import ImageEncoder

ENCODER = ImageEncoder(load_settings("pick"), colour="colour", height=96, width=128)


@pytest.mark.parametrize("shape", [(96, 128), (240, 320), (480, 640), (721, 1283)])
def test_shrinking_steps_over_no_pixel_and_moves_nothing(shape):
    for column in range(shape[1] // 2, shape[1] // 2 + 10):
        picture = np.zeros((*shape, 3), np.uint8)
        picture[:, column] = 255
        ours = ENCODER.encode(block_snapshot(picture))[0, :, 0]
        exact = cv2.resize(picture, (128, 96), interpolation=cv2.INTER_AREA)[0, :, 0]
        assert 0.4 < ours.sum() / exact.sum() < 1.6
        middles = [np.average(np.arange(128), weights=each) for each in (ours, exact)]
        assert middles[0] == pytest.approx(middles[1], abs=0.5)
